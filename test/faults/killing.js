// Kills that land at seeded moments all through a command's work, and what must hold of the evidence afterwards.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { verifyReceipts, verifyReceiptsFile } from "runproof";
import { expect } from "vitest";
import { recoverJournals } from "../../src/seal/recover.ts";
import { KEY } from "../support/cli.js";
import { seeded } from "../support/edits.js";
import { claude, intactProof, proofPaths, stepsOf } from "../support/sessions.js";
import { seed } from "./scale.js";

export const PATIENCE_MS = 3_600_000;

/**
 * Plays rounds until `count` kills have landed, and prints how many left each state. A round calls `kill(child)` at
 * the first evidence of work, checks what is left, and returns a name for it.
 */
export async function kills(target, count, round) {
  const [random, started, states] = [seeded(seed), performance.now(), {}];
  // The longest delay grows while kills land and shrinks when one is late, so it spans the work on any machine.
  let reach = 40;
  let landed = 0;
  async function kill(child) {
    await sleep(random() * reach);
    child.kill("SIGKILL");
    const ended = await child.done;
    const inTime = ended.signal === "SIGKILL";
    if (inTime) landed++;
    else expect(ended.status, ended.stderr).toBe(0);
    reach *= inTime ? 1.08 : 0.6;
    return ended;
  }
  while (landed < count) {
    const before = landed;
    const state = await round(kill, random);
    if (landed > before) states[state] = (states[state] ?? 0) + 1;
  }
  const seconds = Math.round((performance.now() - started) / 1000);
  console.log(`${target}: ${landed} kills in ${seconds} s (seed ${seed}) ${JSON.stringify(states)}`);
}

/** Resolves when a command has said this, and rejects if it ends first. */
export const saying = (child, stream, text) =>
  new Promise((resolve, reject) => {
    const listen = () => child.said[stream].includes(text) && resolve();
    child[stream].on("data", listen);
    listen();
    child.done.then(({ stderr }) => reject(new Error(`it ended without saying "${text}": ${stderr}`)));
  });

export const idsOf = (count, prefix = "c") => Array.from({ length: count }, (_, index) => `${prefix}${index}`);

export const recordsOf = (ids) => ids.flatMap((id) => [claude.call(id), claude.result(id, {}, "Größe ".repeat(100))]);

export const stepsFor = (ids) => ids.flatMap((id) => [id, `${id} ok`]);

const wholeLines = (text) => text.slice(0, text.lastIndexOf("\n") + 1);

export const parsed = (text) =>
  text
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));

export function journalsIn(home) {
  const folder = join(home, "journals");
  const names = existsSync(folder) ? readdirSync(folder) : [];
  return names.filter((name) => name.endsWith(".journal")).map((name) => join(folder, name));
}

/** The calls and results that reached a home's journals. */
export function journalledIn(home) {
  const entries = journalsIn(home).flatMap((path) => parsed(readFileSync(path, "utf8")));
  return stepsOf({ trace: entries.flatMap(({ event }) => event ?? []) });
}

export const storedIn = (home) => Promise.all(proofPaths(join(home, "proofs")).map(intactProof));

/** Does what the next command's start would, in the current `ownHome()`. Gives the one run's proof, if it had begun. */
export async function recoveredIn(home) {
  const journalled = journalledIn(home);
  await recoverJournals(() => {});
  const [proof, ...others] = await storedIn(home);
  expect([journalsIn(home), others.map(({ header }) => header)]).toEqual([[], []]);
  expect(readdirSync(join(home, "proofs"))).toHaveLength(proof ? 1 : 0);
  const steps = proof ? stepsOf(proof) : [];
  expect(steps.slice(0, journalled.length)).toEqual(journalled);
  return { proof, steps, status: proof?.header.status ?? "not begun" };
}

/** The receipts in a folder are of the first of these calls, and are closed only if they are of them all. */
export async function checkReceipts(folder, ids) {
  const path = join(folder, "receipts.jsonl");
  const text = readFileSync(path, "utf8");
  const whole = wholeLines(text);
  const receipted = parsed(whole).map(({ call_id }) => call_id);
  expect(receipted).toEqual(ids.slice(0, receipted.length));
  if (existsSync(join(folder, "receipts.close"))) {
    expect(await verifyReceiptsFile(path, { key: KEY })).toMatchObject({ verdict: "OK", count: ids.length });
    return "closed";
  }
  const unclosed = { verdict: "OK-UNCLOSED", count: receipted.length };
  expect(await verifyReceipts(whole, { key: KEY, allowEmpty: true })).toMatchObject(unclosed);
  if (whole === text) return whole ? "unclosed" : "empty";
  expect((await verifyReceiptsFile(path, { key: KEY })).verdict).not.toBe("OK");
  return "torn";
}

/** An MCP server that answers each call at once, and copies it to the file `received`. */
export const echoServer = ["sh", "-c", `tee received | while IFS=, read -r id _; do echo "$id"',"result":{}}'; done`];

export const echoCalls = (ids) =>
  ids.map((id) => ({ id, jsonrpc: "2.0", method: "tools/call", params: { name: "t" } }));
