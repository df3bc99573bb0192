// A journal is sealed when its recorder has died, and only then: wherever that ran, and whoever has its id now.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, lutimesSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { bin, cleanEnv, fixture, root, scratch } from "../support/cli.js";
import { describeIf } from "../support/needs.js";
import { proofPaths } from "../support/sessions.js";

const CONTAINER = "unshare --pid --fork --kill-child --mount-proc --uts --net";
const WITHOUT_SOCKETS = "mount -t tmpfs none /proc";
const LONG_AGO = new Date(Date.now() - 11 * 60_000);

/** It blocks its event loop until a file named `end` appears. */
const RECORDER = `
  import { existsSync, writeSync } from "node:fs";
  import { startRun } from ${JSON.stringify(bin("index"))};
  const run = await startRun({});
  run.tool("add", (a, b) => a + b)(2, 3);
  writeSync(1, "recording");
  while (!existsSync("end")) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
  await run.end();`;

/** Shell commands run here with `$RECORD` and `$LIST`, on a home whose path is too long for a socket's address. */
function machine() {
  const cwd = scratch();
  const home = join(cwd, "home-".repeat(30));
  const journals = join(home, "journals");
  writeFileSync(join(cwd, "recorder.mjs"), RECORDER);
  const commands = { RECORD: `${process.execPath} recorder.mjs`, LIST: `${process.execPath} ${bin("runproof")} list` };
  const env = cleanEnv({ RUNPROOF_HOME: home, NODE: process.execPath, ...commands });
  const markers = () => readdirSync(journals).filter((name) => name.includes(".lock-"));
  function start(script) {
    const child = spawn("sh", ["-c", `exec ${script}`], { cwd, env, detached: true });
    const closed = once(child, "close");
    const signal = (name) => child.exitCode === null && child.signalCode === null && process.kill(-child.pid, name);
    onTestFinished(() => signal("SIGKILL") && closed);
    const end = () => {
      writeFileSync(join(cwd, "end"), "");
      return closed.then(() => rmSync(join(cwd, "end")));
    };
    return { child, signal, end, kill: () => signal("SIGKILL") && closed };
  }
  return {
    cwd,
    journals,
    start,
    markers: () => markers().map((name) => join(journals, name)),
    statuses: () => proofPaths(join(home, "proofs")).map((path) => JSON.parse(readFileSync(path)).header.status),
    sh: (script) => spawnSync("sh", ["-c", script], { cwd, env, encoding: "utf8", timeout: 60_000 }),
    async record(script = "$RECORD") {
      const recorder = start(script);
      await once(recorder.child.stdout, "data");
      return recorder;
    },
  };
}

describe("in one process", () => {
  const SECOND_RUN = `await (await (await import(index)).startRun({ out: "second.json" })).end();`;

  test("a worker thread keeps its run, and loses it when it is terminated", () => {
    const { cwd, sh, statuses } = machine();
    const program = (last) => `
      import { once } from "node:events";
      import { Worker } from "node:worker_threads";
      const index = ${JSON.stringify(bin("index"))};
      const worker = new Worker(\`import("\${index}").then(async ({ startRun }) => {
        const { parentPort } = require("node:worker_threads");
        const run = await startRun({});
        run.decision("wait");
        parentPort.once("message", () => run.end()).postMessage("recording");
      })\`, { eval: true });
      await once(worker, "message");
      ${last}`;
    writeFileSync(join(cwd, "lives.mjs"), program(`${SECOND_RUN} worker.postMessage("end");`));
    expect([sh("$NODE lives.mjs; rm second.json").stderr, statuses()]).toEqual(["", ["completed"]]);
    writeFileSync(join(cwd, "dies.mjs"), program(`await worker.terminate(); ${SECOND_RUN}`));
    expect([sh("$NODE dies.mjs").status, statuses().sort()]).toEqual([0, ["completed", "running"]]);
  });

  test("a second copy of the library leaves the first one's run alone", () => {
    const { cwd, sh, statuses } = machine();
    for (const name of ["dist", "package.json"])
      cpSync(join(root, name), join(cwd, name), { recursive: true, dereference: true });
    symlinkSync(join(root, "node_modules"), join(cwd, "node_modules"));
    const program = `const index = "./dist/index.js";${RECORDER.replace(/while .*/, SECOND_RUN)}`;
    writeFileSync(join(cwd, "copies.mjs"), program);
    expect([sh("$NODE copies.mjs").stderr, statuses()]).toEqual(["", ["completed"]]);
  });
});

describeIf(
  spawnSync("sh", ["-c", `${CONTAINER} true`]).status === 0,
  "the right to make namespaces",
  "containers",
  () => {
    const inContainer = (...steps) => `${CONTAINER} sh -c '${steps.join(" && ")}'`;
    const bootedAs = (name) =>
      `hostname ${name} && echo ${name} >${name} && mount --bind ${name} /proc/sys/kernel/random/boot_id`;

    test("a live run is not sealed from another, even while it is paused and its socket's queue is full", async () => {
      const { cwd, record, sh, markers, statuses } = machine();
      const recorder = await record(`${CONTAINER} $RECORD`);
      expect([sh(`${CONTAINER} $LIST`).status, statuses()]).toEqual([0, []]);

      recorder.signal("SIGSTOP");
      lutimesSync(markers()[0], LONG_AGO, LONG_AGO);
      symlinkSync(markers()[0], join(cwd, "marker"));
      const knock = () => {
        const socket = connect(join(cwd, "marker"));
        return once(socket, "connect").finally(() => socket.destroy());
      };
      await expect(async () => {
        for (let knocks = 0; knocks < 5000; knocks++) await knock();
      }).rejects.toThrow("EAGAIN");
      expect([sh(`${CONTAINER} $LIST`).stderr, statuses()]).toEqual([expect.not.stringContaining("journal"), []]);

      recorder.signal("SIGCONT");
      await recorder.end();
      expect([statuses(), markers()]).toEqual([["completed"], []]);
    });

    test.each([
      ["its host, where its id is in use", "$LIST"],
      ["the same container, restarted", `${CONTAINER} $LIST`],
      ["a new container after a reboot", inContainer(bootedAs("later"), "$LIST")],
    ])("a killed run is sealed by %s", async (_, list) => {
      const { record, sh, journals, statuses } = machine();
      await (await record(`${CONTAINER} $RECORD`)).kill();
      expect([sh(list).status, statuses(), readdirSync(journals)]).toEqual([0, ["running"], []]);
    });

    /** Starts a recorder that goes on until it is killed, with its id in `$id`. */
    const RECORDING = "mkfifo out && { $RECORD >out & id=$!; } && head -c 1 out";

    test("a killed run is sealed though another process has been given its id", () => {
      const { sh, statuses } = machine();
      const reuse = "echo $((id - 1)) >/proc/sys/kernel/ns_last_pid && { sleep 60 & test $! = $id; }";
      const { status } = sh(inContainer(RECORDING, "kill -9 $id", "! wait $id", reuse, "$LIST"));
      expect([status, statuses()]).toEqual([0, ["running"]]);
    });

    test("another host's run is never taken for dead, and once it is long silent the user is told what to do", () => {
      const { sh } = machine();
      // To us ramfs is no local disk. The other host's socket refuses us, as it would over a network while it is alive.
      const shared = "mkdir $RUNPROOF_HOME && mount -t ramfs none $RUNPROOF_HOME";
      const marker = "$RUNPROOF_HOME/journals/.*.lock-*";
      const { stdout } = sh(
        inContainer(
          ...[shared, bootedAs("there"), RECORDING, "kill -9 $id", "! wait $id", bootedAs("here"), "exec 2>&1"],
          ...["$LIST", "echo SILENT", `touch -d "11 minutes ago" ${marker}`],
          ...["$LIST", "echo REMOVED", `rm ${marker}`, "$LIST"],
        ),
      );
      const [recent, silent, removed] = stdout.split(/SILENT|REMOVED/);
      expect(recent).not.toMatch(/journal|sealed/);
      expect(silent).toMatch(/no sign of life since .* if it has ended, remove \S+\.lock-.*nothing in it is signed/);
      expect(removed).toContain("sealed, as running");
    });

    test("with no socket to be had, a process id speaks only in its own container", async () => {
      const { record, sh, statuses } = machine();
      const recorder = await record(inContainer(WITHOUT_SOCKETS, "hostname there", "exec $RECORD"));
      expect([sh(`${CONTAINER} $LIST`).status, statuses()]).toEqual([0, []]);
      await recorder.end();

      const steps = [
        WITHOUT_SOCKETS,
        RECORDING,
        "test -f $RUNPROOF_HOME/journals/.*.lock-*",
        "$LIST",
        "echo KILLED >&2",
      ];
      const { stderr } = sh(inContainer(...steps, "kill -9 $id", "! wait $id", "$LIST"));
      expect(stderr.split("KILLED").map((said) => said.includes("sealed, as running"))).toEqual([false, true]);
      expect(statuses().sort()).toEqual(["completed", "running"]);
    });

    test("a second emitter is refused while the first, in another container, has written nothing yet", async () => {
      const { cwd, start, sh } = machine();
      const emit = `${CONTAINER} $NODE ${bin("din-receipt-emit")}`;
      start(emit);
      await vi.waitUntil(() => readdirSync(cwd).some((name) => name.startsWith(".receipts.jsonl.lock-")), 60_000);
      expect(sh(`${emit} <${fixture("logs/pi.jsonl")}`)).toMatchObject({
        status: 2,
        stderr: expect.stringContaining("another emitter"),
      });
    });

    describe("a marker of version 0.1.0, which has only an id,", () => {
      async function leftBy(pid, at) {
        const here = machine();
        await (await here.record()).kill();
        const [marker] = here.markers();
        rmSync(marker);
        const old = marker.replace(/\.lock-.*/, `.lock-${pid}-0123abcd`);
        writeFileSync(old, "");
        lutimesSync(old, at, at);
        return here;
      }

      test("holds while that id runs, but not in silence for ever", async () => {
        const { sh, markers, statuses } = await leftBy(process.pid, new Date());
        expect([sh("$LIST").stderr, statuses()]).toEqual([expect.not.stringContaining("journal"), []]);
        // A clock that was set back, since this machine may have booted less than ten minutes ago.
        const ahead = new Date(Date.now() + 11 * 60_000);
        lutimesSync(markers()[0], ahead, ahead);
        expect([sh("$LIST").stderr, statuses()]).toEqual([expect.stringContaining(`remove ${markers()[0]}`), []]);
      });

      test.each([
        ["a reboot", process.pid, new Date(0), "$LIST"],
        ["its container's restart", 1, new Date(), `${CONTAINER} $LIST`],
      ])("is dropped after %s", async (_, pid, at, list) => {
        const { sh, statuses } = await leftBy(pid, at);
        expect([sh(list).status, statuses()]).toEqual([0, ["running"]]);
      });
    });
  },
);
