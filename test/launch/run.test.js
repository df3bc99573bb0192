import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, readdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runAgent } from "runproof";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { processes } from "../../src/capture/process/processes.ts";
import { bin, cleanEnv, jsonl, KEY, readJsonl, run, scratch, start } from "../support/cli.js";
import { describeIf } from "../support/needs.js";
import { ownHome, readProof, VECTOR_SEED } from "../support/proofs.js";
import { thorough } from "../support/thorough.js";

const until = (condition) => vi.waitUntil(condition, { timeout: 60_000, interval: 20 });

/** In an agent's script, `call ID` logs a call and its result, and `await FILE` waits for that file. */
const PRELUDE = `
call() { printf '{"type":"tool_called","call_id":"%s","tool":"t","input":"%s"}\\n{"type":"tool_result","call_id":"%s","status":"ok","output":""}\\n' "$1" "$2" "$1" >>log; }
await() { until [ -e "$1" ]; do sleep 0.05; done; }
`;

function project(env) {
  const cwd = realpathSync(scratch());
  const options = { cwd, env: { RUNPROOF_HOME: scratch(), ...env } };
  const path = (name) => join(cwd, name);
  const args = (script, flags = []) => [
    "run",
    "--session",
    "log",
    "--out",
    "proof.json",
    ...flags,
    "--",
    "sh",
    "-c",
    PRELUDE + script,
  ];
  return {
    ...options,
    path,
    args,
    read: (name) => (existsSync(path(name)) ? readFileSync(path(name), "utf8") : ""),
    write: (name, text = "") => writeFileSync(path(name), text),
    sh: (script) => execFileSync("sh", ["-ec", script], { cwd, env: cleanEnv(), encoding: "utf8" }).trim(),
    run: (script, flags, more) => run("runproof", args(script, flags), { ...options, ...more }),
    start(script, flags) {
      const child = start("runproof", args(script, flags), { ...options, detached: true });
      onTestFinished(() => void spawnSync("kill", ["-9", "--", `-${child.pid}`]));
      return child;
    },
    journal() {
      const folder = join(options.env.RUNPROOF_HOME, "journals");
      const names = existsSync(folder) ? readdirSync(folder).filter((name) => !name.startsWith(".")) : [];
      return names.map((name) => readFileSync(join(folder, name), "utf8")).join("");
    },
    proof(name = path("proof.json"), flags = []) {
      expect(run("runproof", ["verify", ...flags, name], options)).toMatchObject({ status: 0 });
      const proof = readProof(name);
      const of = (type) => proof.trace.filter((event) => event.type === type);
      return { ...proof, of, calls: of("tool_called").map(({ call_id }) => call_id), end: proof.trace.at(-1).content };
    },
  };
}

describe("the command", () => {
  test("has standard input and output to itself, and none of the keys", () => {
    const here = project({ RUNPROOF_SIGNING_KEY: VECTOR_SEED, OTHER: "kept" });
    const ran = here.run("call a; cat; env >env", ["--check", "env >>env"], { input: "in" });
    expect(ran).toMatchObject({ status: 0, stdout: "in" });
    expect(here.read("env")).toContain("OTHER=kept");
    expect(here.read("env")).not.toMatch(new RegExp(`${VECTOR_SEED}|${KEY}`));
    expect(here.proof()).toMatchObject({ calls: ["a"], context: { capture: "receipted", isolated: false } });
    expect(here.proof().end.git).toBeUndefined();
  });

  test.each([
    ["exit 7", 7, "exited with 7"],
    ["kill -9 $$", 137, "SIGKILL"],
  ])("that ends with `%s` fails the run", (ending, status, error) => {
    const here = project();
    expect(here.run(`call a; ${ending}`).status).toBe(status);
    expect(here.proof()).toMatchObject({
      header: { status: "failed" },
      end: { error: expect.stringContaining(error) },
    });
  });

  test("that cannot start gives 127, and neither proof nor journal", () => {
    const here = project();
    const ran = run("runproof", ["run", "--out", "proof.json", "no-such-agent", "-p"], here);
    expect(ran).toMatchObject({ status: 127, stderr: expect.stringContaining("no-such-agent: no such command") });
    expect([readdirSync(here.cwd), here.journal()]).toEqual([[], ""]);
  });

  test.each([
    [["--check", " "], "check is empty"],
    [["--check", "npm", "test"], "put quotes around a check of several words: --check 'npm test'."],
    [["--linger", "soon"], "number of seconds"],
    [["--session", "."], "not a regular file"],
    [["--out", "taken"], "already exists"],
    [["--as", "no-such-user"], "user"],
  ])("is not started with %j", (flags, message) => {
    const here = project();
    here.write("taken", "x");
    expect(here.run("touch ran", flags)).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
    expect(readdirSync(here.cwd)).toEqual(["taken"]);
  });

  const COUNT = 'trap "echo INT >>got" INT; trap "echo TERM >>got" TERM; call a; await go';
  test.each([
    ["SIGINT", "the recorder", 1],
    ["SIGTERM", "the recorder", 1],
    ["SIGINT", "the group", -1],
    ["SIGTERM", "the group", -1],
  ])("gets each %s sent to %s once", async (signal, _, sign) => {
    const here = project();
    const child = here.start(COUNT);
    await until(() => here.read("log"));
    for (const count of [1, 2]) {
      process.kill(sign * child.pid, signal);
      await until(() => here.read("got").split("\n").length > count);
      await new Promise((resolve) => setTimeout(resolve, 400));
    }
    here.write("go");
    expect((await child.done).status).toBe(0);
    expect(here.read("got")).toBe(`${signal.slice(3)}\n`.repeat(2));
  });

  test("gets a signal to the group once, though a busy machine is slow to give it to the others", async () => {
    const here = project();
    const child = here.start(COUNT);
    await until(() => here.read("log"));
    const canary = processes.list().find((one) => one.parent === child.pid && /^ulimit/.test(one.command()[2])).pid;
    process.kill(canary, "SIGSTOP");
    await until(() => processes.list().some(({ pid, stopped }) => pid === canary && stopped));
    process.kill(-child.pid, "SIGINT");
    await new Promise((resolve) => setTimeout(resolve, 300));
    process.kill(canary, "SIGCONT");
    here.write("go");
    expect((await child.done).status).toBe(0);
    expect(here.read("got")).toBe("INT\n");
  });

  thorough("is awaited beyond its launcher's death", async () => {
    const here = project();
    const child = here.start("(await go; call late) & call a; kill -9 $$", ["--linger", "0"]);
    await until(() => child.said.stderr.includes("waiting for"));
    here.write("go");
    expect((await child.done).status).toBe(137);
    expect(here.proof().calls).toEqual(["a", "late"]);
  });

  test("may leave a daemon, which is reported", () => {
    const here = project();
    const ran = here.run("sleep 30 >/dev/null 2>&1 & echo $! >pid; call a", ["--linger", "0.2"]);
    process.kill(Number(here.read("pid")));
    expect(ran).toMatchObject({ status: 0, stderr: expect.stringMatching(/still running.*sleep/) });
    expect(here.proof().context.left_running).toBe(1);
    expect(run("runproof", ["verify", "proof.json"], here).stdout).toContain("1 process still running");
  });

  test("is told apart from the rest of a pipeline", () => {
    const here = project();
    const line = ["-c", '"$@" | cat', "sh", process.execPath, bin("runproof"), ...here.args("call a")];
    expect(spawnSync("sh", line, { cwd: here.cwd, env: cleanEnv(here.env), encoding: "utf8" }).stderr).toMatch(
      /^runproof: sealed/,
    );
  });
});

describe("the log", () => {
  test.each([
    ["never appears", "", "true", "no log appeared"],
    ["holds nothing new", `${PRELUDE} call old`, "true", "nothing new"],
    ["is no log", "", "echo hello >log", "known log format"],
  ])("that %s fails the run", (_, before, script, message) => {
    const here = project();
    here.sh(before);
    expect(here.run(script)).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
    expect(here.proof()).toMatchObject({ header: { status: "failed" }, calls: [] });
  });

  test("of an unknown command must be named", () => {
    const ran = run("runproof", ["run", "true"], project());
    expect(ran).toMatchObject({ status: 1, stderr: expect.stringContaining("--session") });
  });

  test("is recorded from where it stood, or whole if it is begun afresh", () => {
    const here = project();
    here.sh(`${PRELUDE} call old`);
    here.run("call new");
    expect(here.proof().calls).toEqual(["new"]);
    here.run(": >log; call one; call two; call three", ["--out", "second.json"]);
    expect(here.proof(here.path("second.json")).calls).toEqual(["one", "two", "three"]);
  });

  test("that is cut under the recorder loses nothing, and the cut is noted", async () => {
    const here = project();
    const child = here.start("call first; await go; : >log; call b");
    await until(() => here.journal().includes('"type":"tool_result"'));
    here.write("go");
    await child.done;
    expect(here.proof().calls).toEqual(["first", "b"]);
    expect(here.proof().of("log_changed")).toHaveLength(1);
  });

  test("that a killed recorder had read is sealed at the next start", async () => {
    const here = project();
    const child = here.start("call a; await go");
    await until(() => here.journal().includes('"type":"tool_result"'));
    process.kill(-child.pid, "SIGKILL");
    await child.done;
    const [, path] = /as running, in (\S+)/.exec(here.run("call b").stderr);
    expect(here.proof(path, ["--allow-running"])).toMatchObject({ header: { status: "running" }, calls: ["a"] });
    expect(here.proof().calls).toEqual(["b"]);
  });

  test("gives receipts of the same run, which the tree leaves out", () => {
    const here = project();
    here.sh("git init -q");
    here.env.RUNPROOF_HOME = here.path("home");
    expect(here.run("call a; call b", ["--receipts", "kept"]).status).toBe(0);
    const receipts = here.path("kept/receipts.jsonl");
    expect(run("din-receipt-verify", ["--log", here.path("log"), receipts]).stdout).toBe("OK 2\n");
    const { header, end } = here.proof();
    expect(readJsonl(receipts)[0].run_id).toBe(header.run_id);
    expect(Object.keys(end.git.changed).filter((name) => !/key/.test(name))).toEqual(["log"]);
  });
});

describe("checks", () => {
  test("all run, each on its own tree, and the first failure is the exit status", () => {
    const here = project();
    here.sh("git init -q");
    const ran = here.run("call a", ["--check", "echo out; echo err >&2; exit 4", "--check", "touch built"]);
    expect(ran).toMatchObject({ status: 4, stdout: "", stderr: expect.stringMatching(/^out\nerr\n.*files changed/) });
    const proof = here.proof();
    expect(proof.header.status).toBe("failed");
    expect(proof.of("check")).toMatchObject([{ exit_code: 4, content: { output: "out\nerr\n" } }, { exit_code: 0 }]);
    expect(Object.keys(proof.of("check")[1].content.git.changed)).toEqual(["log"]);
    expect(Object.keys(proof.end.git.changed)).toEqual(["built", "log"]);
  });

  test("long output is shown whole, and kept in part", () => {
    const here = project();
    expect(here.run("call a", ["--check", "seq 200000"]).stderr).toContain("\n100000\n");
    const { output } = here.proof().of("check")[0].content;
    expect(output).toMatch(/^1\n2\n.*\n\[\d+ bytes left out]\n.*\n200000\n$/s);
    expect(output.length).toBeLessThan(270_000);
  });

  test("do not start after a signal, and the run has then failed", async () => {
    const here = project();
    const child = here.start('trap "exit 0" TERM; call a; await go', ["--check", "touch ran"]);
    await until(() => here.read("log"));
    child.kill("SIGTERM");
    expect((await child.done).status).toBe(143);
    expect([here.proof().header.status, existsSync(here.path("ran"))]).toEqual(["failed", false]);
  });

  test("a broken repository is warned of", () => {
    const here = project();
    here.sh("git init -q");
    expect(here.run("call a; echo x >.git/index").stderr).toContain("lack the git tree");
    expect(here.proof().end.git).toBeUndefined();
  });
});

const hasScript = process.platform === "linux" && spawnSync("script", ["--version"]).status === 0;

describeIf(hasScript, "script, from util-linux", "on a terminal", () => {
  test("the agent is in the foreground, and Ctrl-C, Ctrl-Z and resizing work", async () => {
    const here = project();
    const agent = `trap "echo INT >>got" INT; trap "stty size >>got" WINCH; tty >tty; call a
      await read; read line </dev/tty; echo "$line" >>got; kill -STOP $$; await go`;
    here.write("agent", PRELUDE + agent);
    const env = cleanEnv({ ...here.env, NODE: process.execPath, CLI: bin("runproof"), SHELL: "/bin/sh" });
    const terminal = spawn("script", ["-qc", "bash --norc -i", "/dev/null"], { cwd: here.cwd, env });
    onTestFinished(() => terminal.kill("SIGKILL"));
    let screen = "";
    terminal.stdout.on("data", (text) => {
      screen += text;
    });
    const type = (keys) => terminal.stdin.write(keys);
    const stops = () => screen.split("Stopped").length - 1;

    type('"$NODE" "$CLI" run --session log --out proof.json -- sh agent\n');
    await until(() => here.read("log"));
    type("\x03");
    await until(() => here.read("got"));
    execFileSync("stty", ["-F", here.read("tty").trim(), "rows", "31"]);
    await until(() => here.read("got").includes("31"));
    type("\x1a");
    await until(() => stops() === 1);
    type("touch read; fg\ntyped\n");
    // As a full-screen program may, the agent now stops only itself.
    await until(() => stops() === 2);
    type("touch go; fg; echo $? >status; exit\n");
    await once(terminal, "exit");
    expect([here.read("got"), here.read("status")]).toEqual(["INT\n31 0\ntyped\n", "0\n"]);
    expect(here.proof().calls).toEqual(["a"]);
  });
});

describeIf(process.getuid?.() === 0, "root", "--as", () => {
  function shared() {
    const here = project();
    here.sh("git init -q; chown -R nobody .");
    chmodSync(here.cwd, 0o755);
    return here;
  }

  test("the agent, git and the checks run as that user alone", () => {
    const here = shared();
    here.sh(
      `git config -f .git/config filter.who.clean 'id -un >.git/who; cat'; echo 'log filter=who' >.gitattributes; chown -R nobody .`,
    );
    const ran = here.run(`call a ghp_${"aB3d".repeat(9)}; id -G; echo $USER $HOME`, [
      "--as",
      "nobody",
      "--check",
      "id -un",
    ]);
    expect(ran).toMatchObject({ status: 0, stdout: `${here.sh("id -g nobody; echo nobody ~nobody")}\n` });
    expect(here.read(".git/who")).toBe("nobody\n");
    const proof = here.proof();
    expect(proof.context.isolated).toBe(true);
    expect(proof.of("tool_called")[0].masked).toBe(1);
    expect(proof.of("check")[0].content.output).toBe("nobody\n");
  });

  test("root is not isolation", () => {
    const here = project();
    here.run("call a", ["--as", "root"]);
    expect(here.proof().context.isolated).toBe(false);
  });

  test("a log that links to a file closed to the agent is not read", () => {
    const here = shared();
    const secret = jsonl([{ type: "tool_called", call_id: "private", tool: "t", input: "" }]);
    writeFileSync(here.path("closed"), secret, { mode: 0o660 });
    const ran = here.run("ln -s closed log", ["--as", "nobody"]);
    expect(ran).toMatchObject({ status: 1, stderr: expect.stringContaining("permission denied") });
    expect(here.proof().calls).toEqual([]);
  });
});

test("the library runs an agent, and leaves no signal handler behind", async () => {
  ownHome();
  const session = join(scratch(), "log");
  const handlers = process.listenerCount("SIGINT");
  const script = `cd "$0"; ${PRELUDE} call a; exit 3`;
  const ended = await runAgent(["sh", "-c", script, join(session, "..")], { session, onWarning() {} });
  expect(ended).toMatchObject({ exitCode: 3, status: "failed", events: 4, errors: ["the agent exited with 3"] });
  expect(process.listenerCount("SIGINT")).toBe(handlers);
});

test.each([": >log", "echo '{junk' >>log", "rm log; mkfifo log"])(
  "an agent that only does `%s` fails the run",
  (script) => {
    const here = project();
    here.write("log", jsonl([{ type: "tool_called", call_id: "1", tool: "t", input: 1 }]));
    expect(here.run(script, [], { timeout: 60_000, killSignal: "SIGKILL" }).status).toBe(1);
    expect(here.proof().header.status).toBe("failed");
  },
);
