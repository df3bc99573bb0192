import { mkdirSync, readFileSync, watch, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { archiveSession } from "../../src/capture/archive/archive.ts";
import { LogFiles } from "../../src/capture/sessions/log-files.ts";
import { jsonl, scratch, start } from "../support/cli.js";
import { ownHome } from "../support/proofs.js";
import { append, claude, stepsOf, stretchesIn } from "../support/sessions.js";
import {
  checkReceipts,
  echoCalls,
  echoServer,
  idsOf,
  journalledIn,
  kills,
  PATIENCE_MS,
  parsed,
  recordsOf,
  recoveredIn,
  saying,
  stepsFor,
  storedIn,
} from "./killing.js";
import { scale } from "./scale.js";

describe("after a kill", { timeout: PATIENCE_MS }, () => {
  test("`run` has one proof of all that it journalled, completed only if that is the whole log", async () => {
    const ids = idsOf(100);
    await kills("run", scale(2, 100), async (kill) => {
      const [env, cwd] = [ownHome(), scratch()];
      append(join(cwd, "script"), ...recordsOf(ids));
      const agent = ["sh", "-c", "cat script >>log; echo logged"];
      const child = start("runproof", ["run", "--session", "log", "--receipts", ".", "--", ...agent], { cwd, env });
      await saying(child, "stdout", "logged");
      const { stderr } = await kill(child);

      const { steps, status } = await recoveredIn(env.RUNPROOF_HOME);
      expect(steps).toEqual(stepsFor(ids).slice(0, status === "running" ? steps.length : undefined));
      if (stderr.includes("sealed")) expect(status).toBe("completed");
      return `${status}, receipts ${await checkReceipts(cwd, ids)}`;
    });
  });

  test("the proxy has one proof of each call that the server got and each reply that the client got", async () => {
    const ids = idsOf(200);
    await kills("mcp", scale(2, 100), async (kill) => {
      const [env, cwd] = [ownHome(), scratch()];
      writeFileSync(join(cwd, "received"), "");
      const child = start("runproof", ["mcp", "--", ...echoServer], { cwd, env });
      // Each reply draws the next calls, so that several are always on their way.
      const waiting = echoCalls(ids);
      const send = () => (waiting.length > 0 ? child.stdin.write(jsonl(waiting.splice(0, 5))) : child.stdin.end());
      child.stdout.on("data", send);
      send();
      await saying(child, "stdout", "\n");
      const { stdout, stderr } = await kill(child);

      const { steps, status } = await recoveredIn(env.RUNPROOF_HOME);
      const received = parsed(readFileSync(join(cwd, "received"), "utf8")).map(({ id }) => id);
      const replied = parsed(stdout).map(({ id }) => `${id} ok`);
      expect([...received, ...replied].filter((step) => !steps.includes(step))).toEqual([]);
      if (status !== "running") expect(steps.filter((step) => ids.includes(step))).toEqual(ids);
      if (stderr.includes("sealed")) expect(status).toBe("completed");
      return status;
    });
  });

  test("`watch` puts every event in exactly one proof, each continuing the last", async () => {
    let machine;
    async function catchUp() {
      const { home, log, ids } = machine;
      await archiveSession(new LogFiles(log), { onWarning() {} });
      const steps = (await stretchesIn(join(home, "proofs"))).flatMap(stepsOf);
      // A result is an orphan if a kill parted it from its call.
      expect(steps.map((step) => step.replace("orphan", "ok"))).toEqual(stepsFor(ids));
      machine = undefined;
    }

    await kills("watch", scale(2, 100), async (kill, random) => {
      if (!machine) {
        const [HOME, { RUNPROOF_HOME: home }] = [scratch(), ownHome()];
        mkdirSync(join(home, "journals"), { mode: 0o700 });
        machine = { env: { HOME, RUNPROOF_HOME: home }, home, log: claude.log(HOME), ids: [] };
      }
      const { env, home, log, ids } = machine;
      const added = idsOf(100, `c${ids.length}-`);
      ids.push(...added);
      append(log, ...recordsOf(added));
      const journals = watch(join(home, "journals"));
      const child = start("runproof", ["watch"], { env });
      await Promise.race([new Promise((resolve) => journals.once("change", resolve)), child.done]);
      journals.close();
      // Its sealing is then within reach too.
      saying(child, "stderr", "watching").then(
        () => child.kill("SIGTERM"),
        () => {},
      );
      await kill(child);

      const [journalled, sealed] = [journalledIn(home), (await storedIn(home)).flatMap(stepsOf)];
      expect(new Set(sealed).size).toBe(sealed.length);
      // Otherwise the next watcher does the recovery, and may be killed in it.
      if (random() < 0.4) await catchUp();
      return journalled.length > 0 ? "events in a journal" : "none in a journal";
    });
    if (machine) await catchUp();
  });
});
