// A shielded run's recorder is killed, and what it had started lives on inside.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, watch, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { bin, scratch } from "../support/cli.js";
import { ownHome } from "../support/proofs.js";
import { append, claude, intactProof, proofPaths, stepsOf } from "../support/sessions.js";
import { ATTEMPTS, describeEachUser, gainsIn } from "../support/shield.js";
import { idsOf, journalledIn, journalsIn, kills, PATIENCE_MS, recordsOf, stepsFor } from "./killing.js";
import { scale } from "./scale.js";

const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 20 });

/** Each round's seeded delay counts from one of these. */
const STAGES = ["recording", "ending", "starting", "ending", "raising"];

/**
 * It logs its session in pieces. Then it, or a process that it leaves behind, awaits the recorder's end, tries the shield,
 * adds to its own log and makes up another. It gives up waiting when the test's folder has gone.
 */
const AGENT = `
log=$1 planted=$2 stays=$3
await() { until [ -e "$1" ]; do [ -e "$HOME/agent.sh" ] || exit; sleep 0.02; done; }
afterwards() {
  await "$round/go"
  sh ../attempts.sh >"$round/gains"
  while read -r proof; do echo >>"$proof"; rm -f "$proof"; done <"$round/proofs"
  cat "$round/tail" >>"$log"; cat "$round/planted" >"$planted"
  touch "$round/written"; await "$round/end"
}
round=$4; touch "$round/up"; exec >/dev/null 2>&1
[ "$stays" = true ] || afterwards &
for piece in "$round"/piece*; do cat "$piece" >>"$log"; sleep 0.05; done
touch "$round/logged"
[ "$stays" = false ] || afterwards
`;

/** The processes that are inside one of these runs' shields, or that work for one. */
function processesOf(runIds) {
  const isOfThem = (pid, file) => {
    try {
      const said = readFileSync(`/proc/${pid}/${file}`, "utf8");
      return runIds.some((runId) => said.includes(runId));
    } catch {
      return false; // it has just ended
    }
  };
  return readdirSync("/proc").filter(
    (pid) => /^\d+$/.test(pid) && (isOfThem(pid, "mountinfo") || isOfThem(pid, "cmdline")),
  );
}

async function machine(user) {
  const top = realpathSync(scratch());
  const HOME = join(top, "home");
  const [cwd, data] = [join(HOME, "project"), join(HOME, ".local/share/runproof")];
  for (const folder of [cwd, join(claude.log(HOME), "..")]) mkdirSync(folder, { recursive: true });
  // A killed recorder's process id may become anyone's.
  for (const [name, content] of Object.entries({ "agent.sh": AGENT, "attempts.sh": ATTEMPTS, "recorder.pid": "gone" }))
    writeFileSync(join(HOME, name), content);
  user.own(top);
  function begin(...args) {
    const [program, ...words] = [...user.words, process.execPath, bin("runproof"), ...args];
    const child = spawn(program, words, {
      cwd,
      env: { PATH: process.env.PATH, HOME },
      stdio: ["ignore", "ignore", "pipe"],
    });
    child.done = Promise.all([once(child, "close"), text(child.stderr)]).then(([[status, signal], stderr]) => ({
      status,
      signal,
      stderr,
    }));
    onTestFinished(() => child.kill("SIGKILL"));
    return child;
  }
  async function runproof(...args) {
    const { status, stderr } = await begin(...args).done;
    expect(status, stderr).toBe(0);
  }
  const known = new Map();
  /** The proofs that are new since the last look. Those from before must be as they were. */
  async function newProofs() {
    for (const [path, content] of known) expect(readFileSync(path, "utf8"), path).toBe(content);
    const paths = proofPaths(join(data, "proofs")).filter((path) => !known.has(path));
    for (const path of paths) known.set(path, readFileSync(path, "utf8"));
    return Promise.all(paths.map(intactProof));
  }
  await runproof("run", "--check", "echo earlier");
  await newProofs();
  return { HOME, data, begin, runproof, known, newProofs, namesIn: (folder) => readdirSync(join(data, folder)) };
}

describeEachUser("after a shielded recorder is killed", (user) => {
  test("the shield holds, the proof is true, and later logs are marked", { timeout: PATIENCE_MS }, async () => {
    ownHome();
    const { HOME, data, begin, runproof, known, newProofs, namesIn } = await machine(user);
    const runIds = [];

    await kills("a shielded run", scale(1, 50), async (kill, random) => {
      const name = `r${runIds.length}`;
      const [round, ids] = [join(HOME, name), idsOf(40, `${name}-`)];
      const at = (file) => join(round, file);
      const has = (file) => eventually(() => expect(existsSync(at(file)), file).toBe(true));
      for (const piece of [0, 1, 2, 3])
        append(at(`piece${piece}`), ...recordsOf(ids.slice(10 * piece, 10 * piece + 10)));
      append(at("tail"), ...claude.pair(`${name}-tail`));
      append(at("planted"), ...claude.pair(`${name}-planted`, { sessionId: `${name}-planted` }));
      user.own(round);

      // An agent that ends by itself brings the seal and the shield's lowering within reach.
      const stage = STAGES[runIds.length % STAGES.length];
      const stays = stage !== "ending" && (runIds.length === 0 || random() < 0.6);
      const logs = [name, `${name}-planted`].map((session) => claude.log(HOME, session));
      const agent = ["sh", "../agent.sh", ...logs, `${stays}`, round];
      const [standIns, before] = [watch(join(data, "inside")), namesIn("inside")];
      const child = begin("run", "--session", logs[0], "--linger", "0", "--", ...agent);
      const runId = await new Promise((resolve, reject) => {
        standIns.on("change", (_, file) => /^run_\w+$/.test(file) && !before.includes(file) && resolve(file));
        child.done.then(({ stderr }) => reject(new Error(`it raised no shield: ${stderr}`)));
      }).finally(() => standIns.close());
      runIds.push(runId);
      const hasReached = {
        raising: () => true,
        starting: () => existsSync(at("up")),
        recording: () => journalledIn(data).length > 0,
        ending: () => existsSync(at("logged")),
      }[stage];
      while (child.exitCode === null && !hasReached()) await sleep(5);
      const { stderr } = await kill(child);

      const [journalled, began] = [journalledIn(data), existsSync(at("up"))];
      const proofs = await newProofs();
      const importAll = async () => {
        await runproof("import", "--all");
        proofs.push(...(await newProofs()));
      };
      if (began) {
        await has("logged");
        // The recovery comes before the agent's doings, or between them and its end, or after that.
        const when = Math.floor(random() * 3);
        if (when === 0) await importAll();
        writeFileSync(at("proofs"), [...known.keys(), ...journalsIn(data), ""].join("\n"));
        writeFileSync(at("go"), "");
        await has("written");
        const gains = readFileSync(at("gains"), "utf8");
        expect([gainsIn(gains), gains]).toEqual([[], expect.stringContaining("TRIED ALL")]);
        expect(processesOf([runId])).not.toEqual([]);
        if (when === 1) await importAll();
        writeFileSync(at("end"), "");
      }
      await eventually(() => expect(processesOf([runId])).toEqual([]));
      if (began) expect(namesIn("state/shields")).not.toContain(`${runId}.open`);
      await importAll();

      const [own, ...twins] = proofs.filter(({ header }) => header.run_id === runId);
      const [steps, status] = [own ? stepsOf(own) : [], own?.header.status ?? "not begun"];
      expect([twins, journalsIn(data), began && !own]).toEqual([[], [], false]);
      expect(steps.slice(0, journalled.length)).toEqual(journalled);
      expect(steps).toEqual(stepsFor(ids).slice(0, status === "completed" ? undefined : steps.length));
      expect(stays ? ["not begun", "running"] : ["not begun", "running", "completed"]).toContain(status);
      if (stderr.includes("sealed")) expect(status).toBe("completed");
      for (const step of began ? [`${name}-tail`, `${name}-planted`] : []) {
        const marks = proofs
          .filter((proof) => stepsOf(proof).includes(step))
          .map(({ context }) => [context.capture, context.inside ?? context.maybe_inside]);
        expect(marks, step).toEqual([["logged", expect.stringMatching(/^run_/)]]);
      }
      return began ? `${status}, ${journalled.length > 0 ? "calls" : "no call"} in a journal` : "before the agent";
    });

    // The folder that stood in for RunProof's own is the next run's to clear.
    await runproof("run", "--check", "true");
    expect([namesIn("inside"), namesIn("state/shields"), processesOf(runIds)]).toEqual([[], ["past.jsonl"], []]);
  });
});
