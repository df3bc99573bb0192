import { execFileSync, spawn, spawnSync } from "node:child_process";
import { chmodSync, copyFileSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { refusalsOf } from "../gate/support.js";
import { bin, cleanEnv, root } from "../support/cli.js";
import { describeIf } from "../support/needs.js";
import { readProof } from "../support/proofs.js";
import { AGENT, canTrace, describeTraced, project, RULES } from "./support.js";

const until = (condition) => vi.waitUntil(condition, { timeout: 60_000, interval: 10 });
const commandsOf = ({ programs }) => programs.map(({ command }) => command);
const tracerOf = (pid) => Number(/TracerPid:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]);
const numberIn = async (path) => Number(await until(() => existsSync(path) && readFileSync(path, "utf8")));
const WAITS = "echo $$ >pid; until [ -e go ]; do sleep 0.02; done; cat .env >after";

describeTraced("runproof run --trace", () => {
  test("records each call's programs, files and connections, and the rules hold inside scripts", async () => {
    const here = project({
      "build.sh": "#!/usr/bin/env sh\ncat .env\n",
      "release.sh": "./g push origin --force; exit 0\n",
      ".github/ci.yml": "",
      "sub/a": "",
      "../notes": "",
    });
    const steps = [
      "./build.sh",
      "ln -s .env innocent && ln -s $(command -v git) g && ln -s .github folder",
      "wc -c innocent",
      "sh release.sh",
      "cd folder && chmod 600 ci.yml",
      "cd sub && mkdir made && mv a made/b && ln made/b c && rm c && cat ~/notes /etc/passwd missing; exit 3",
      String.raw`touch "$(printf 'a>b"c\377')" 'é, (x' ./~`,
      "bash -c ': </dev/tcp/127.0.0.1/1'",
      "echo in the shell",
    ];
    expect(here.run(steps, ["--check", "cat sub/made/b"])).toMatchObject({ status: 0 });
    const { context, saw, of } = here.proof();
    expect(context.kernel).toBe("whole");
    expect(of("kernel_mismatch")).toEqual([]);
    expect(saw("./build.sh")).toMatchObject({ exit_code: 0, read: [".env", "build.sh"] });
    expect(commandsOf(saw("./build.sh")).sort()).toEqual(["./build.sh", "cat .env", "sh ./build.sh"]);
    expect(saw("wc")).toMatchObject({ read: [".env", "innocent"], links: [{ name: "innocent", path: ".env" }] });
    expect(saw("cd sub")).toMatchObject({
      exit_code: 3,
      changed: ["sub/a", "sub/c", "sub/made/", "sub/made/b"],
      read: ["sub/a", "sub/made/b", "~/notes"],
    });
    expect(saw("cd sub").programs.at(-1)).toMatchObject({ command: expect.stringMatching(/missing$/), exit_code: 1 });
    expect(saw("touch").changed).toEqual(["./~", String.raw`a>b"c\xff`, "é, (x"]);
    expect(saw("bash").connections).toEqual(["127.0.0.1:1"]);
    expect(saw("echo in").exit_code).toBe(0);
    expect(saw("check")).toMatchObject({ programs: [{ command: "cat sub/made/b" }], read: ["sub/made/b"] });
    // Nothing of the shield's shows.
    expect(commandsOf(saw("agent"))).toEqual([`${process.execPath} ${AGENT} ${here.log}`]);

    const refusals = await here.refusals({ ...RULES, traced: true });
    expect(refusals).toMatch(/reads: the call of event 3 read ".env", which is denied by ".env"/);
    expect(refusals).toMatch(/commands: .* ran ".\/g push origin --force", which is denied/);
    expect(refusals).toMatch(/changes: .* changed ".github\/ci.yml", which is denied/);
    expect(refusals).not.toMatch(/traced:|log:|kernel:/);
    expect(await here.refusals({ commands: { allow: ["./build.sh"] } })).toMatch(
      /ran "cat .env", which is not allowed/,
    );
    expect(here.cli("show", "--full", "--tool", "kernel", here.out).stdout).toMatch(
      /kernel +the call of event 3 ran 2 programs, read 2 files\n.*ran +.\/build.sh.*Traced +whole, \d+ programs/s,
    );
  });

  const ended = (exit_code) => ({ status: exit_code ? "error" : "ok", exit_code });
  const outcomeOf = (steps) => {
    const here = project();
    here.run(steps);
    const { of, gaps } = here.proof();
    return { here, found: [...of("kernel_mismatch").map(({ cause }) => cause), ...gaps] };
  };

  test("a wrapping that keeps the exit code is matched, and its code is held against the log", () => {
    const wrappings = ["% 2>&1", "(%) >out 2>/dev/null", "cd / && %", "exec % </dev/null", "{ %\n} 2>&1", "%\nexit $?"];
    const steps = (code) =>
      wrappings.map((form, at) => ({ runs: form.replace("%", `ls no${at}`), logs: `ls no${at}`, result: ended(code) }));
    expect(outcomeOf(steps(2)).found).toEqual([]);
    expect(outcomeOf(steps(0)).found).toEqual(wrappings.map(() => "ended_otherwise"));
  });

  test("any other wrapping leaves the trace partial, which the gate says, and is no finding", () => {
    const wrappings = ['%; echo "RC=$?"', '%\necho "RC=$?"', "% 2>&1 | cat", "{ %\n} | cat", "timeout 9 %; true"];
    const { here, found } = outcomeOf(
      wrappings.map((form, at) => ({ runs: form.replace("%", `ls no${at}`), logs: `ls no${at}`, result: ended(2) })),
    );
    expect(found).toEqual(["unmatched"]);
    writeFileSync(join(here.home, "policy.yml"), "status: completed");
    const { stdout } = here.cli("gate", "--policy", "../policy.yml", here.out);
    expect(stdout).toContain("kernel: the trace is not whole");
    expect(stdout).not.toContain("saw nothing");
  });

  test("only a lone patch needs no process, and no other command's process stands for a forged one", () => {
    const patch = "*** Begin Patch\n*** Delete File: a\n*** End Patch";
    const lone = [`apply_patch <<'EOF'\n${patch}\nEOF\n`, `cd a && apply_patch '${patch}'`];
    const forged = ["apply_patch; npm test", `${lone[0]}npm test\nEOF`, `${lone[1]} && npm test`, "npm test"];
    const claims = (texts) => texts.map((logs) => ({ logs, result: ended(0) }));
    expect(outcomeOf(claims(lone)).found).toEqual([]);
    const others = ["true || npm test", { runs: "true || npm test --help", logs: "" }];
    expect(outcomeOf([...others, ...claims(forged)]).found).toEqual(forged.map(() => "never_ran"));
  });

  test("a log that the kernel contradicts is a finding in every view", async () => {
    const forged = [
      { type: "tool_called", call_id: "f", tool: "run_command", input: { command: "npm test" } },
      { type: "tool_result", call_id: "f", status: "ok", output: "", exit_code: 0 },
    ];
    const here = project({ forged: forged.map((line) => `${JSON.stringify(line)}\n`).join("") });
    const steps = [
      "PATH= /bin/sh -c 'npm test' || true # npm test",
      "cat forged >>../log",
      { runs: "exit 1", result: { status: "ok", exit_code: 0 } },
      // None of these is one: a refusal, the same text again, a time limit, the background, and wrappings.
      { logs: "exit 2", result: { status: "error" } },
      "exit 2",
      { runs: "kill -9 $$", result: { status: "error", exit_code: 124 } },
      { runs: "exit 4", result: { status: "ok" } },
      { runs: `true && eval 'echo '"'"'a b'"'"'' < /dev/null && pwd`, logs: "echo 'a b'" },
      { runs: "echo d", logs: 'cd "/a b" && echo d' },
      { runs: "(\necho c\n)\nexit $?", logs: "echo c" },
    ];
    const { status, stderr } = here.run(steps);
    expect([status, stderr]).toEqual([0, expect.stringContaining("is in the log, but never ran")]);
    const { of, trace } = here.proof();
    const found = of("kernel_mismatch").map(({ cause, call_seq }) => [
      cause,
      trace[call_seq - 1].content.input.command,
    ]);
    expect(Object.fromEntries(found)).toEqual({
      wrote_log: "cat forged >>../log",
      never_ran: "npm test",
      ended_otherwise: "exit 1",
    });
    expect(await here.refusals({})).toMatch(/kernel: .* exited with 1, but the log says 0/);
    expect(here.cli("show", here.out).stdout).toMatch(/The kernel contradicts the log\n.*never ran: npm test/s);
    expect(JSON.parse(here.cli("show", "--json", here.out).stdout).summary.kernel).toMatchObject({ mismatches: 3 });
    expect(here.cli("export", "--format", "markdown", here.out).stdout).toContain(
      "the kernel CONTRADICTS the log 3 times",
    );
  });

  test("the agent's own reading is noted, but hides neither a link, a search nor an unlogged command", async () => {
    const here = project({ "a.pem": "", "b.pem": "", "c.pem": "" });
    const own = `fs.readFileSync(".env"); spawnSync("git", ["hash-object", ".env"]);
      fs.symlinkSync("a.pem", "notes"); fs.readFileSync("notes"); spawnSync("grep", ["x", "b.pem"])`;
    const secret = ["hunter2", "Xk9q77Zp"].join("");
    const curl = `sh -c 'true "$@"' curl -u "admin:$(echo hunter2)Xk9q77Zp"`;
    here.run([
      { does: own },
      { runs: "cat c.pem", logs: null },
      curl,
      `/bin/true --password "hunter2$(echo Xk9q77Zp)"`,
    ]);
    expect(await here.refusals()).toBe("");
    expect((await here.refusals({ reads: { deny: ["*.pem"] } })).split("\n")).toEqual([
      expect.stringContaining('the agent itself opened "a.pem" through "notes"'),
      expect.stringContaining('programs outside any logged command read "b.pem"'),
      expect.stringContaining('programs outside any logged command read "c.pem"'),
    ]);
    expect(readFileSync(here.out, "utf8")).not.toContain(secret);
    expect(commandsOf(here.proof().saw("/bin/true"))).toEqual(["/bin/true --password [masked:password]"]);

    const copy = join(here.home, "copy.json");
    expect(here.cli("redact", "--event", "3", "--out", copy, here.out).status).toBe(0);
    expect(readProof(copy).trace.filter((event) => event.call_seq === 3 && event.content)).toEqual([]);
    expect(await refusalsOf(copy, RULES)).toContain("cannot be decided: what the kernel saw is withheld");
  });

  test("a killed strace is never taken for a whole trace", async () => {
    const here = project();
    const child = here.start([WAITS]);
    process.kill(tracerOf(await numberIn(join(here.cwd, "pid"))), "SIGKILL");
    writeFileSync(join(here.cwd, "go"), "");
    await child.done;
    expect(here.proof()).toMatchObject({ context: { kernel: "partial" }, gaps: ["broke_off"] });
    expect(await here.refusals({ ...RULES, traced: true })).toMatch(
      /traced: .*not whole.*commands: cannot be decided/s,
    );
  });

  test("a killed recorder leaves the agent at work, and a trace that is not whole", async () => {
    const here = project();
    const child = here.start([WAITS]);
    await numberIn(join(here.cwd, "pid"));
    expect(readdirSync(join(here.env.RUNPROOF_HOME, "state")).filter((name) => name.includes("strace"))).toEqual([]);
    child.kill("SIGKILL");
    writeFileSync(join(here.cwd, "go"), "");
    expect((await child.done).stderr).toBe("");
    expect(readFileSync(join(here.cwd, "after"), "utf8")).toBe("A=1\n");
    here.cli("run", "--out", here.out, "--check", "true");
    const store = join(here.env.RUNPROOF_HOME, "proofs");
    const [recovered] = readdirSync(store).filter((name) => name.endsWith(".json"));
    expect(here.cli("show", join(store, recovered)).stdout).toMatch(
      /Traced +NOT whole \(it stops before the run's end\)/,
    );
  });

  test("a process that is left running goes on working, and the trace is not whole", async () => {
    const here = project({ "waits.sh": WAITS });
    const child = here.start(["setsid sh waits.sh &"]);
    await until(() => child.exitCode !== null);
    writeFileSync(join(here.cwd, "go"), "");
    expect((await child.done).stderr).toMatch(/still running, and no longer recorded: sh (?!.*strace \(process)/s);
    expect(here.proof()).toMatchObject({ context: { kernel: "partial" }, gaps: ["left_running"] });
    expect(readFileSync(join(here.cwd, "after"), "utf8")).toBe("A=1\n");
  });

  test("where ptrace is refused, it says so before the agent starts", () => {
    const { cwd } = project();
    const args = ["-f", "--seccomp-bpf", "-e", "chroot", "-o", "/dev/null", process.execPath, bin("runproof")];
    const ended = spawnSync("strace", [...args, "run", "--trace", "--check", "touch began"], { cwd, env: cleanEnv() });
    expect([ended.status, existsSync(join(cwd, "began"))]).toEqual([2, false]);
    expect(`${ended.stderr}`).toMatch(/strace cannot trace here .*--cap-add SYS_PTRACE/);
  });
});

const has = (program) => spawnSync(program, ["--version"]).status === 0;

describeIf(canTrace && has("cc"), "strace and a C compiler", "calls that no shell makes", () => {
  test("are followed, closed, or leave the trace not whole", async () => {
    const here = project({ "sub/gone": "", "sub/by-thread": "" });
    execFileSync("cc", ["-pthread", "-o", join(here.cwd, "calls"), join(root, "test/trace/calls.c")]);
    const mounted = "unshare -rm sh -c 'mount --bind sub /mnt'";
    here.run([...["threads", "descriptor", "ring", "untraced", "listener"].map((call) => `./calls ${call}`), mounted]);
    const { saw, gaps } = here.proof();
    expect(saw("./calls threads")).toMatchObject({ changed: ["sub/gone"], read: ["sub/by-thread"], exit_code: 0 });
    expect(commandsOf(saw("./calls descriptor")).at(-1)).toMatch(/bin\/cat sub\/by-thread$/);
    const ENOSYS = 38;
    expect([saw("./calls ring").exit_code, saw("./calls untraced").exit_code]).toEqual([ENOSYS, ENOSYS]);
    expect(gaps).toEqual(["escaped", "remounted"]);
  });
});

describeIf(canTrace && has("script"), "strace, and script from util-linux", "a traced agent on a terminal", () => {
  test("stops the job when it stops itself, goes on after fg, and gets Ctrl-C once", async () => {
    const { cwd, env, log } = project({
      "agent.sh": `echo '{"type":"message","role":"user","text":"Hi."}' >../log; kill -STOP $$
        trap 'echo caught >>signals' INT; echo ready-$((1+1)); read line; sleep 0.2; exit 7`,
    });
    const terminal = spawn("script", ["-qc", "bash --norc -i", "/dev/null"], { cwd, env: cleanEnv(env) });
    onTestFinished(() => terminal.kill("SIGKILL"));
    let said = "";
    terminal.stdout.on("data", (text) => {
      said += text;
    });
    const type = (keys, answer) => terminal.stdin.write(keys) && until(() => answer.test(said));
    await type(`${process.execPath} ${bin("runproof")} run --trace --session ${log} -- sh agent.sh\n`, /Stopped/);
    await type("fg; echo status $?\n", /ready-2/);
    await type("\x03", /status 7/);
    expect(readFileSync(join(cwd, "signals"), "utf8")).toBe("caught\n");
    expect(said).not.toContain("not whole");
  });
});

describeIf(canTrace && process.getuid() === 0, "strace, as root", "as root", () => {
  test("--as traces another user from out of its reach", () => {
    const here = project({ closed: "" });
    copyFileSync(AGENT, join(here.home, "agent.mjs"));
    for (const folder of [here.home, here.cwd]) chmodSync(folder, 0o777);
    chmodSync(join(here.cwd, "closed"), 0o600);
    copyFileSync(process.execPath, join(here.home, "node"));
    const kills = "id -un >who; id -G >>who; cat closed; kill $(awk '/TracerPid/ {print $2}' /proc/self/status)";
    here.run([kills], ["--as", "nobody"], [join(here.home, "node"), join(here.home, "agent.mjs"), here.log]);
    const { context, saw } = here.proof();
    expect(context).toMatchObject({ isolated: true, kernel: "whole" });
    expect(readFileSync(join(here.cwd, "who"), "utf8")).toMatch(/^nobody\n\d+\n$/);
    expect(saw("id")).toMatchObject({ refused: ["closed"], exit_code: 1 });
    expect(saw("agent").programs).toHaveLength(1);
  });

  test("without strace, it says how to get it", () => {
    const hides =
      'for file in /usr/bin/strace /usr/local/bin/strace; do mount --bind /dev/null $file; done 2>&-; exec "$@"';
    const command = [process.execPath, bin("runproof"), "run", "--trace", "--check", "true"];
    const ended = spawnSync("unshare", ["-m", "sh", "-c", hides, "sh", ...command], {
      env: cleanEnv(),
      encoding: "utf8",
    });
    expect(ended).toMatchObject({ status: 2, stderr: expect.stringContaining("apt install strace") });
  });
});
