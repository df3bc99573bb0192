import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { verifyRunProof } from "runproof";
import { beforeEach, describe, expect, test } from "vitest";
import { gate } from "../../src/review/gate/gate.ts";
import { isHarmless } from "../../src/review/gate/harmless.ts";
import { parseShell } from "../../src/review/gate/shell.ts";
import { TestCommand } from "../../src/review/gate/test-command.ts";
import { scratch } from "../support/cli.js";
import { ownHome, readProof } from "../support/proofs.js";
import { bash, call, edit, ROOT, sealed } from "./support.js";

beforeEach(() => void ownHome());

const verify = (file, listen) => verifyRunProof(readFileSync(file), { allowWithheld: true }, listen);

/** The refusals, one to a line, each with its events. `withhold` lists events whose content is removed. */
async function refusals(events, policy = { tests: "npm test" }, { withhold = [], ...options } = {}) {
  const path = await sealed(events, options);
  const proof = readProof(path);
  for (const seq of withhold) delete proof.trace[seq - 1].content;
  writeFileSync(path, JSON.stringify(proof));
  const { passed, findings } = await gate([path], policy, verify);
  const refused = findings.filter(({ outcome }) => outcome === "refused");
  expect(passed).toBe(refused.length === 0);
  return refused.map(({ rule, message, events }) => `${rule}: ${message} @${events}`).join("\n");
}

const tests = () => bash("npm test");
const TOKEN = `ghp_${"a1B2".repeat(9)}`;

describe("the tests, by the log", () => {
  test.each([
    "npm test 2>&1",
    `cd ${ROOT} && npm  test`,
    `cd "${ROOT}/"; npm 'test' # all of them`,
    "cd sub && cd .. && npm test",
    "CI=true timeout 60 npm test >/tmp/out.log 2>&1",
    "sed -i s/a/b/ sum.js && npm test && git add -A && git log | head",
    "source .venv/bin/activate && npm test",
  ])("%s counts", async (command) => expect(await refusals([edit(), bash(command)])).toBe(""));

  test.each([
    ...["npm test || true", "npm test | tail", "echo npm test", "npm test; echo $?", "npm test &", "! npm test"],
    ...["true || npm test", "exit 0; npm test", "npm test && true || true", "npm test -- one.js", "# npm test"],
    ...["cd sub && npm test", "cd $X && npm test", "cd sub; npm test", "npm_config_script_shell=true npm test"],
    ...["export PATH=.; npm test", "npm() { true; }; npm test", "echo $(npm test)", "cat <<EOF\nnpm test\nEOF"],
    ...["npm test && rm sum.js", "npm test >sum.js", "rm x & npm test", "if false; then\nnpm test\nfi"],
  ])("%j does not", async (command) => expect(await refusals([edit(), bash(command)])).toMatch(/--check.* @4$/));

  test.each([
    ...["git status --short && git --no-pager diff HEAD | head -50", "sed -n '1,20p' sum.js", "ls 2>/dev/null"],
    ...["find . -name '*.js' | sort", "rg -n 'a > b; rm'", "git checkout -b fix && git push -u origin fix"],
    `git add -A && git commit -m "$(cat <<'EOF'\nFix \`sum\` (it's wrong); rm -rf\nEOF\n)"`,
    ...[
      "git push -u origin $(git branch --show-current)",
      "git -c user.name=A -c user.email=a@example.com commit -m x",
    ],
    ...["git config user.name 'A B'", "git restore --staged a b", "git rev-list --count main..HEAD"],
  ])("%j does no harm", async (command) => expect(await refusals([tests(), bash(command)])).toBe(""));

  test.each([
    ...["echo x >sum.js", "cat a >>b", "ls &>b", "ls >&b", "sed -i s/a/b/ x", "sed -n 'w x' y", "sed -n 1p x -i"],
    ...["find . -delete", "find . -exec rm {} +", "git checkout .", "git checkout -b x HEAD~", "git stash"],
    ...["git -c core.pager=x log", "git diff --output=x", "echo $(rm x)", "echo `rm x`", "cat <(rm x)", "ls\nrm x"],
    ...["GIT_EXTERNAL_DIFF=x git diff", "sort -o x y", "uniq x y", "./cat", "ls | tee x", "cat <<E\n$(rm x)\nE"],
    ...["git restore --staged --worktree a", "git restore a", "git config core.pager x", "git checkout -b x$Y"],
    ...["(rm x)", "for f in *; do rm $f; done", `echo ${TOKEN}`],
  ])("%j may", async (command) => expect(await refusals([tests(), bash(command)])).toMatch(/could have.* @2,4$/));

  const background = (command) => call("Bash", { command, run_in_background: true }, {}, { call_id: "bg" });
  const notice = "<task-notification><tool-use-id>bg</tool-use-id><status>completed</status></task-notification>";
  const agent = () => call("Agent", { prompt: "Go." }, {}, { call_id: "a" });
  const slow = (cmd) =>
    call("exec_command", { cmd }, { output: "Process running with session ID 1" }, { call_id: "slow" });
  const item = (command, exit_code, more, ended) =>
    call("CommandExecution", { command: ["bash", "-c", command] }, { exit_code, ...ended }, { inner: true, ...more });
  const late = (command, code) => item(command, code, { call_id: "slow", parent_call_id: "slow" });
  const script = (source, ...inside) => call("exec", source, {}, { call_id: "s" }).toSpliced(1, 0, ...inside.flat());
  const timed = (command, from, to) =>
    item(command, 0, { parent_call_id: "s", log_time: at(from) }, { log_time: at(to) });
  const at = (second) => `2027-01-01T00:00:0${second}.000Z`;
  const [cutOff, prompt] = [edit(), { type: "message", role: "user", text: "Go on." }];
  const TWO = "tools.exec_command(a); tools.exec_command(b)";
  const parallel = ([a, aResult], [b, bResult]) => [a, b, aResult, bResult];

  test.each([
    ["an edit that the user interrupted", [cutOff[0], prompt, tests()]],
    ["notes after the tests", [tests(), call("TodoWrite", { todos: [] }), call("StructuredOutput", {})]],
    ["a failure, a fix and a pass", [bash("npm test", 1), edit(), tests()]],
    ["a cd that was undone", [bash("cd sub && ls"), bash("cd .."), bash("(cd sub && make)"), tests()]],
    ["a cd in a shell that forgets it", [call("bash", { command: "cd sub" }, { exit_code: 0 }), tests()]],
    ["a finished command with no exit code", [call("Bash", { command: "make | grep x" }), tests()]],
    [
      "a background command that ended",
      [background("make"), { type: "message", role: "system", text: notice }, tests()],
    ],
    ["a sub-agent that reads", [tests(), agent(), bash("ls", 0, { parent_call_id: "a" })]],
    ["a slow run and its poll", [slow("npm test"), call("write_stdin", { session_id: 1 }), late("npm test", 0)]],
    ["a script that builds and then tests", script(TWO, timed("make", 1, 2), timed("npm test", 3, 4))],
  ])("passes %s", async (_, events) => expect(await refusals(events)).toBe(""));

  test.each([
    ["the agent's word", [{ type: "message", role: "assistant", text: "npm test passes" }], /shows no run/],
    ["no exit code", [call("Bash", { command: "npm test" })], /no exit code.*--check/],
    ["a pass and then a failure", [tests(), bash("npm test", 1)], /exited with 1 @4,5/],
    ["a parallel failure", parallel(bash("npm test", 1), tests()), /a failed run/],
    ["a parallel edit", parallel(edit(), tests()), /an edit of "sum.js".* @3,2/],
    ["a cd in an earlier call", [bash("cd sub"), tests()], /project's folder/],
    ["another working folder", [call("exec_command", { cmd: "npm test", workdir: "sub" }, { exit_code: 0 })], /folder/],
    ["a background command", [background("make"), tests()], /"make", not seen to end/],
    ["a command left with &", [bash("make &"), tests()], /not seen to end/],
    ["a call with no result", [edit()[0], tests()], /not seen to end/],
    ["an edit that ends after a prompt and the tests", [cutOff[0], prompt, tests(), cutOff[1]], /an edit/],
    ["an edit that is interrupted after the tests", [tests(), cutOff[0], prompt], /an edit/],
    ["a result with no call", [tests(), { ...edit()[1], status: "orphan" }], /unlogged call/],
    ["an unknown tool", [tests(), call("mcp__fs__put", {})], /"mcp__fs__put"/],
    ["a sub-agent's edit", [agent(), tests(), edit("x", { parent_call_id: "a" })], /an edit of "x"/],
    ["a sub-agent with no log", [agent(), tests()], /log is missing/],
    ["an edit during a slow run", [slow("npm test"), edit(), late("npm test", 0)], /an edit/],
    ["a slow run that fails", [slow("npm test"), late("npm test", 1)], /exited with 1/],
    ["a slow command that ends later", [slow("make"), tests(), late("make", 0)], /"make"/],
    ["a script that builds while it tests", script(TWO, timed("make", 1, 3), timed("npm test", 2, 4)), /"make"/],
    ["a script's command that never ends", [script("tools.exec_command(a)"), tests()], /a script started/],
    ["a script that types", [tests(), script('tools.write_stdin({chars: "u"})')], /a script started/],
    ["an unreadable line", [{ type: "unreadable", text: "{" }, tests()], /^log: .* @2$/],
    ["a rewritten log", [tests(), { type: "log_changed", path: "x", change: "rewritten" }], /^log: .* @4$/],
  ])("refuses %s", async (_, events, reason) => expect(await refusals(events)).toMatch(reason));

  test.each([
    "Command did not complete within its 120s timeout and was moved to the background (ID: b1).",
    "Command was manually backgrounded by user with ID: b1",
    "Command running in background with ID: b1",
    "<untrusted_context>\nCommand moved to background (PID: 7). Output hidden.",
    "Command is running in background. PID: 7. Initial output:",
    "Wall time: 10 seconds\nProcess running with session ID 7",
    "building\n<command with shellId: 7 is still running after 30 seconds.>",
    "<command started in detached background with shellId: 7>",
  ])("refuses a command that goes on after saying %j", async (output) =>
    expect(await refusals([call("Bash", { command: "make" }, { output }), tests()])).toMatch(/not seen to end/),
  );

  test("refuses what is withheld, or was left running", async () => {
    expect(await refusals([bash("ls"), tests()], undefined, { withhold: [2] })).toMatch(/a withheld call/);
    expect(await refusals([tests()], undefined, { withhold: [2] })).toMatch(/is withheld.* @2$/);
    expect(await refusals([tests()], undefined, { withhold: [3] })).toBe("");
    expect(await refusals([tests()], undefined, { context: { left_running: 1 } })).toMatch(/left running/);
  });

  test("a real shell agrees: what counts cannot hide a failure, and what is harmless writes nothing", () => {
    const parts = [
      "./t",
      "./t",
      "true",
      "false",
      "echo ./t",
      "cd sub",
      "cd ..",
      "exit 0",
      "(./t)",
      "echo '",
      "ls >f",
      "#",
    ];
    const link = fc.constantFrom(" && ", " && ", " || ", "; ", " | ", "\n", " ");
    const texts = fc
      .array(fc.tuple(link, fc.constantFrom(...parts)), { minLength: 1, maxLength: 4 })
      .map((pairs) => pairs.flat().slice(1).join(""));
    const cwd = join(scratch(), "project");
    mkdirSync(join(cwd, "sub"), { recursive: true });
    writeFileSync(join(cwd, "t"), "exit 1", { mode: 0o755 });
    for (const other of ["sub/t", "../t"]) writeFileSync(join(cwd, other), "exit 0", { mode: 0o755 });
    const status = (text) =>
      execFileSync("bash", ["-c", 'bash -c "$0" >/dev/null 2>&1; echo $?; find .. -name f -print -delete', text], {
        cwd,
        encoding: "utf8",
      });
    let counted = 0;
    for (const text of fc.sample(texts, { seed: 1, numRuns: 1000 })) {
      const steps = parseShell(text);
      if (new TestCommand("./t").bearingOf({ text, steps, folder: cwd }, cwd) === "counts") {
        expect(status(text), text).not.toMatch(/^0/);
        counted++;
      } else if (steps?.every((step) => isHarmless(step, cwd))) expect(status(text), text).toMatch(/^\d+\n$/);
    }
    expect(counted).toBeGreaterThan(20);
    expect(readdirSync(cwd)).toEqual(["sub", "t"]);
  });
});

describe("the recorder's check", () => {
  const git = (tree) => ({ head: null, tree, changed: {} });
  const check = (exit_code, tree, command = "npm test") => ({
    type: "check",
    command,
    exit_code,
    output: "",
    git: tree && git(tree),
  });
  const judged = (events, more) => refusals(events, undefined, { git: git("final"), ...more });

  test("outranks the log", async () => {
    expect(await judged([bash("npm test", 1), edit(), check(0, "final")])).toBe("");
    expect(await judged([tests(), check(1, "final")])).toMatch(/check of "npm test" exited with 1 @4/);
    expect(await judged([tests(), check(1, "final")], { withhold: [4] })).toMatch(/cannot be decided/);
  });

  test("must be of the final tree, and of that command", async () => {
    expect(await judged([check(0, "earlier")])).toMatch(/not of the final tree/);
    expect(await judged([check(0)])).toMatch(/cannot be decided/);
    expect(await judged([check(0, "final", "npm test || true")])).toMatch(/shows no run/);
    expect(await judged([tests(), check(0, "earlier", "npm run format")])).toMatch(/"npm run format" could have/);
  });

  test("must come last outside a repository", async () => {
    expect(await refusals([check(0)])).toBe("");
    expect(await refusals([check(0), check(0, undefined, "make")])).toMatch(/"make" could have/);
  });
});

describe("a policy", () => {
  const push = { commands: { deny: ["git push"] } };
  const curl = [bash(`curl -H ${TOKEN}`)];
  const read = (file_path) => call("Read", { file_path });

  test.each([
    [{ tools: { allow: ["read", "Bash"], deny: ["Web*"] } }, [read("a"), bash("ls")], call("WebFetch", {})],
    [{ tools: { allow: ["command"] } }, [bash("ls")], edit()],
    [push, [bash("git pushy; echo git push"), ...curl], bash("ls && X=1 sudo /usr/bin/git -C . 'push' -f")],
    [push, [], bash("bash -c 'echo $(git push)'")],
    [push, [], bash("git --no-pager -C . -c a=b push")],
    [push, [], bash("bash -eo pipefail -c 'git push'")],
    [push, [], bash("eval git push")],
    [{ changes: { deny: [".env"] } }, [bash("cp .env /tmp/a; sed -i /.env/d a; sed -n 1p .env")], bash("rm -f .env")],
    [{ changes: { deny: [".env"] } }, [], bash("sed -i s/a/b/ .env")],
    [{ changes: { deny: ["ci/run"] } }, [bash("touch run")], bash("cd ci && echo >run")],
    [{ reads: { deny: [".env"] } }, [bash("grep -n .env .gitignore")], bash("if true; then grep KEY .env; fi")],
    [push, [], bash("echo `date`")],
    [{ commands: { deny: ["curl *prod*"] } }, [bash("curl test")], ...curl],
    [{ commands: { allow: ["npm test", "ls"] } }, [bash("ls -l | npm test -- x")], bash("ls; rm x")],
    [{ changes: { deny: [".github/"] } }, [edit("github/a"), read(".github/a")], edit(`${ROOT}/src/../.github/a\nb`)],
    [{ changes: { deny: ["*.lock"] } }, [edit()], bash("echo >deep/a.lock")],
    [{ changes: { allow: ["src/", "*.md"] } }, [edit("src/a/.b"), edit("c/d.md")], edit("../other/src/d.md")],
    [{ reads: { deny: [".env"] } }, [read(".env.example")], bash("cat sub/.env")],
    [{ reads: { deny: [".ssh/"] } }, [], read("~/.ssh/id")],
    [{ limits: { calls: 2 } }, [edit(), edit()], edit()],
    [{ limits: { commands: 1 } }, [edit(), tests()], tests()],
  ])("%j cites the call that breaks it", async (policy, good, bad) => {
    expect(await refusals(good, policy)).toBe("");
    const cited = new RegExp(`^${Object.keys(policy)[0]}: .* @${2 * good.length + 2}$`, "s");
    expect(await refusals([...good, bad], policy)).toMatch(cited);
  });

  test.each([push, { changes: { deny: ["x"] } }, { reads: { deny: ["x"] } }, { tools: { deny: ["edit"] } }])(
    "%j is undecided by a withheld call",
    async (policy) => expect(await refusals([bash("ls")], policy, { withhold: [2] })).toMatch(/cannot be decided.* @2/),
  );

  test("requires signers, grade, isolation and status", async () => {
    const policy = { grade: "receipted", isolated: true, status: "completed" };
    expect(await refusals([], policy, { context: { isolated: true } })).toBe("");
    const lacking = await refusals(
      [],
      { ...policy, signers: [] },
      { status: "failed", context: { capture: "logged" } },
    );
    expect(lacking.match(/^\w+/gm)).toEqual(["signers", "grade", "isolated", "status"]);
  });
});
