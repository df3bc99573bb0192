// Faults of the machine. Single cases stand beside each command's own tests; here each fault meets every recorder.
import { spawnSync } from "node:child_process";
import { chmodSync, cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { verifyReceiptsFile } from "runproof";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { signingKey } from "../../src/store/own-key.ts";
import { bin, cleanEnv, jsonl, KEY, readJsonl, scratch, start } from "../support/cli.js";
import { seeded } from "../support/edits.js";
import { describeIf } from "../support/needs.js";
import { ownHome } from "../support/proofs.js";
import { entriesOf, team } from "../support/reports.js";
import { append, claude, intactProof, proofPaths, stepsOf, stretchesIn } from "../support/sessions.js";
import {
  checkReceipts,
  echoCalls,
  echoServer,
  idsOf,
  journalledIn,
  journalsIn,
  PATIENCE_MS,
  parsed,
  recordsOf,
  recoveredIn,
  saying,
  stepsFor,
  storedIn,
} from "./killing.js";
import { scale, seed } from "./scale.js";

const IDS = idsOf(20);
const STEPS = stepsFor(IDS);
const until = (condition) => vi.waitUntil(condition, { timeout: 50_000, interval: 20 });

/** A user with a key, and a session of those calls that nothing has recorded yet. */
async function machine() {
  const [cwd, { RUNPROOF_HOME: home }] = [scratch(), ownHome()];
  await signingKey();
  const env = { HOME: cwd, RUNPROOF_HOME: home };
  const log = append(claude.log(cwd), ...recordsOf(IDS));
  return {
    cwd,
    home,
    log,
    store: join(home, "proofs"),
    start: (args, more) => start("runproof", args, { cwd, env: { ...env, ...more } }),
    /** Runs one of `RECORDERS` to its end, through a program that sets up the fault. */
    through([program, ...flags], recorder, ...options) {
      const { name = "runproof", args, input } = RECORDERS[recorder](log, options);
      const command = [...flags, process.execPath, bin(name), ...args];
      const limits = { timeout: 50_000, killSignal: "SIGKILL" };
      return spawnSync(program, command, { cwd, input, env: cleanEnv(env), encoding: "utf8", ...limits });
    },
  };
}

const RECORDERS = {
  emitter: (log) => ({ name: "din-receipt-emit", args: [], input: readFileSync(log) }),
  // A link, since a limit on the size of files would stop the agent too.
  run: (log, options) => ({ args: ["run", "--session", "log", ...options, "--", "ln", log, "log"] }),
  mcp: (_, options) => ({ args: ["mcp", ...options, "--", ...echoServer], input: jsonl(echoCalls(IDS)) }),
  import: (log, options) => ({ args: ["import", ...options, log] }),
  "import --all": (_, options) => ({ args: ["import", "--all", ...options] }),
};

function expectClearFailure({ status, stderr }) {
  expect([1, 2], stderr).toContain(status);
  expect(stderr).toMatch(/cannot (write|be written|be sealed)/);
  expect(stderr).not.toMatch(/unexpected error|\n\s+at /);
}

describe("a disk that fills", { timeout: PATIENCE_MS }, () => {
  test.each(Object.keys(RECORDERS))("%s fails clearly or records everything, and loses nothing", async (recorder) => {
    const [random, rounds] = [seeded(seed), scale(1, 15)];
    let failed = 0;
    for (let round = 0; round < rounds; round++) {
      const here = await machine();
      // In blocks of 512 bytes. The first is too few for any of them.
      const limit = round === 0 ? 12 : Math.floor(2 ** (random() * 7.5));
      const ended = here.through(["sh", "-c", `ulimit -f ${limit}; exec "$@"`, "sh"], recorder);
      const succeeded = ended.status === 0;
      if (!succeeded) {
        expectClearFailure(ended);
        failed++;
      }
      if (recorder === "emitter") {
        expect((await checkReceipts(here.cwd, IDS)) === "closed").toBe(succeeded);
        continue;
      }
      const { steps, status } = await recoveredIn(here.home);
      expect(status === "completed").toBe(succeeded);
      if (succeeded) expect(steps.toSorted()).toEqual(STEPS.toSorted());
      // With too little room even to begin, no server is started.
      if (recorder === "mcp" && status !== "not begun") {
        const received = parsed(readFileSync(join(here.cwd, "received"), "utf8")).map(({ id }) => id);
        expect(steps).toEqual(expect.arrayContaining(received));
      } else if (recorder === "mcp") {
        expect(existsSync(join(here.cwd, "received"))).toBe(false);
      } else if (recorder === "import --all") {
        expect(here.through(["env"], recorder).status).toBe(0);
        expect((await storedIn(here.home)).flatMap(stepsOf)).toEqual(STEPS);
      }
    }
    expect(failed).toBeGreaterThan(0);
    if (rounds > 1) console.log(`full disk, ${recorder}: ${rounds} sizes, ${failed} too small (seed ${seed})`);
  });
});

// Root may write anywhere, unless it gives that right up.
const HEEDING_MODES = process.getuid() === 0 ? ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] : ["env"];
const modesHold = spawnSync(HEEDING_MODES[0], [...HEEDING_MODES.slice(1), "true"]).status === 0;

describeIf(modesHold, "setpriv, or a user other than root", "a read-only folder", () => {
  function readOnly(folder) {
    mkdirSync(folder, { recursive: true });
    chmodSync(folder, 0o500);
    onTestFinished(() => chmodSync(folder, 0o700));
    return folder;
  }

  /** The shield makes the usual folders of the key and the store, so as to cover them. */
  const madeIn = (folder) => readdirSync(folder).filter((name) => !/^(out|\.claude|\.config|\.local)$/.test(name));

  test.each(Object.keys(RECORDERS))("%s refuses it before any work", async (recorder) => {
    const here = await machine();
    const out = readOnly(recorder === "emitter" ? here.cwd : join(here.cwd, "out"));
    expectClearFailure(here.through(HEEDING_MODES, recorder, "--out", out));
    expect(madeIn(here.cwd)).toEqual([]);
    expect([journalsIn(here.home), proofPaths(here.store)]).toEqual([[], []]);
  });

  test.each(["run", "mcp"])("%s starts nothing that it could not journal", async (recorder) => {
    const here = await machine();
    readOnly(join(here.home, "journals"));
    expectClearFailure(here.through(HEEDING_MODES, recorder));
    expect(madeIn(here.cwd)).toEqual([]);
  });
});

describe("a closed pipe", () => {
  function unheard(child) {
    child.stdout.destroy();
    child.stderr.destroy();
    return child;
  }

  test("does not stop the emitter", async () => {
    const { cwd, log } = await machine();
    const emitter = unheard(start("din-receipt-emit", [], { cwd }));
    emitter.stdin.end(readFileSync(log));
    expect([(await emitter.done).status, await checkReceipts(cwd, IDS)]).toEqual([0, "closed"]);
  });

  test.each(["run", "import --all"])("does not stop %s", async (recorder) => {
    const here = await machine();
    expect((await unheard(here.start(RECORDERS[recorder](here.log, []).args)).done).status).toBe(0);
    expect(await recoveredIn(here.home)).toMatchObject({ status: "completed", steps: STEPS });
  });

  test("does not stop watch", async () => {
    const here = await machine();
    const watcher = unheard(here.start(["watch", "--idle", "0.01"]));
    await until(() => proofPaths(here.store).length === 1);
    append(here.log, ...claude.pair("later"));
    await until(() => proofPaths(here.store).length === 2);
    watcher.kill();
    expect((await watcher.done).status).toBe(0);
    expect((await stretchesIn(here.store)).flatMap(stepsOf)).toEqual(stepsFor([...IDS, "later"]));
  });

  test("ends the proxy, with a proof of what its server got", async () => {
    const here = await machine();
    const proxy = unheard(here.start(["mcp", "--", ...echoServer]));
    proxy.stdin.write(jsonl(echoCalls(["a"])));
    await proxy.done;
    expect((await storedIn(here.home)).map(stepsOf)).toEqual([["a", "a ok"]]);
  });

  test("does not stop the ledger", async () => {
    const { serve, report } = team(join(scratch(), "ledger.sqlite"));
    const ledger = await serve();
    unheard(ledger.child);
    for (const id of ["a", "b", "c"]) expect((await ledger.add(report("start", id))).status).toBe(200);
    expect([(await entriesOf(ledger)).length, await ledger.stop()]).toEqual([3, 0]);
  });
});

/** Kills a watcher once the session is in its journal. */
async function killWatcher(here, env, ...flags) {
  const watcher = here.start(["watch", "--idle", "1000000", ...flags], env);
  await saying(watcher, "stderr", "watching");
  watcher.kill("SIGKILL");
  await watcher.done;
  expect(journalledIn(here.home)).toEqual(STEPS);
}

describe("two writers", () => {
  test("two watchers and an import seal each event once", async () => {
    const here = await machine();
    const watchers = [1, 2].map(() => here.start(["watch", "--idle", "0.01"]));
    await Promise.all([
      here.start(["import", "--all"]).done,
      ...watchers.map((one) => saying(one, "stderr", "watching")),
    ]);
    append(here.log, ...claude.pair("later"));
    await until(() => proofPaths(here.store).length >= 2);
    for (const watcher of watchers) watcher.kill();
    await Promise.all(watchers.map(({ done }) => done));
    expect((await stretchesIn(here.store)).flatMap(stepsOf)).toEqual(stepsFor([...IDS, "later"]));
  });

  test("two proxies that want one file each keep their proof", async () => {
    const here = await machine();
    const proxies = ["a", "b"].map((id) => {
      const proxy = here.start(["mcp", "--out", "one.runproof.json", "--", ...echoServer]);
      proxy.stdin.write(jsonl(echoCalls([id])));
      return proxy;
    });
    await Promise.all(proxies.map((proxy) => saying(proxy, "stdout", "\n")));
    await Promise.all(proxies.map((proxy) => proxy.stdin.end() && proxy.done));
    const proofs = await Promise.all(proofPaths(here.cwd).map(intactProof));
    expect(proofs.flatMap(stepsOf).sort()).toEqual(stepsFor(["a", "b"]));
  });
});

describe("a journal that outlives its proof", () => {
  /** Puts the journals back after `act`, as if a kill had come just before they were removed. */
  async function keepingJournals(home, act) {
    const kept = scratch();
    for (const journal of journalsIn(home)) cpSync(journal, join(kept, basename(journal)));
    await act();
    cpSync(kept, join(home, "journals"), { recursive: true });
    expect(journalsIn(home)).toHaveLength(1);
  }

  test.each(["out/", "out/named.runproof.json"])("adds nothing to a run that was sealed in %s", async (out) => {
    const here = await machine();
    const proxy = here.start(["mcp", "--out", out, "--", ...echoServer]);
    proxy.stdin.write(jsonl(echoCalls(["a"])));
    await saying(proxy, "stdout", "\n");
    await keepingJournals(here.home, () => proxy.stdin.end() && proxy.done);
    await here.start(["list"]).done;
    expect([journalsIn(here.home), proofPaths(here.store)]).toEqual([[], []]);
    expect(readdirSync(join(here.cwd, "out"))).toHaveLength(1);
  });

  test("adds nothing to a run that was recovered", async () => {
    const here = await machine();
    await killWatcher(here, {}, "--out", "team");
    await keepingJournals(here.home, () => here.start(["list"]).done);
    await here.start(["list"]).done;
    expect([journalsIn(here.home), (await storedIn(here.home)).map(stepsOf)]).toEqual([[], [STEPS]]);
    expect(await stretchesIn(join(here.cwd, "team"))).toEqual(await storedIn(here.home));
  });
});

describe("a clock that is set back", () => {
  /** The environment of a process whose clock is an hour fast until `correct` is called. */
  function fastClock() {
    const corrected = join(scratch(), "corrected");
    const preload = `import { existsSync } from "node:fs"; const { now } = Date;
      Date.now = () => now() + (existsSync(${JSON.stringify(corrected)}) ? 0 : 3600000);`;
    const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(preload)}` };
    return { env, correct: () => writeFileSync(corrected, "") };
  }

  function expectForwardFromFast(times) {
    expect(Date.parse(times[0])).toBeGreaterThan(Date.now());
    expect(times).toEqual(times.toSorted());
  }

  test("does not make receipts run backwards", async () => {
    const [cwd, { env, correct }] = [scratch(), fastClock()];
    const path = join(cwd, "receipts.jsonl");
    const emitter = start("din-receipt-emit", [], { cwd, env });
    emitter.stdin.write(jsonl(claude.pair("a")));
    await until(() => existsSync(path) && readFileSync(path).length > 0);
    correct();
    emitter.stdin.end(jsonl(claude.pair("b")));
    await emitter.done;
    const { verdict, close } = await verifyReceiptsFile(path, { key: KEY });
    expect(verdict).toBe("OK");
    expectForwardFromFast([...readJsonl(path).flatMap((one) => [one.called_at, one.returned_at]), close.closedAt]);
  });

  test("does not make a proof run backwards", async () => {
    const [here, { env, correct }] = [await machine(), fastClock()];
    const proxy = here.start(["mcp", "--", ...echoServer], env);
    proxy.stdin.write(jsonl(echoCalls(["a"])));
    await saying(proxy, "stdout", "\n");
    correct();
    proxy.stdin.end(jsonl(echoCalls(["b"])));
    await proxy.done;
    const [{ header, trace }] = await storedIn(here.home);
    expectForwardFromFast([header.started_at, ...trace.map(({ timestamp }) => timestamp), header.ended_at]);
  });

  test("after a kill, does not get a session sealed twice", async () => {
    const here = await machine();
    await killWatcher(here, fastClock().env);
    append(here.log, ...claude.pair("later"));
    await here.start(["import", "--all"]).done;
    expect((await stretchesIn(here.store)).flatMap(stepsOf)).toEqual(stepsFor([...IDS, "later"]));
  });
});
