import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { POLICY_SCHEMA } from "../../src/review/gate/policy.ts";
import { jsonl, root, run, scratch } from "../support/cli.js";
import { ownHome } from "../support/proofs.js";
import { thorough } from "../support/thorough.js";
import { bash, call, fileWith, repository, sealed } from "./support.js";

const PULL = ["--tests", "test -f a.txt", "--tree", "HEAD", "--base", "main"];
const says = (status, pattern) => ({ status, stdout: expect.stringMatching(pattern) });

test("the schema is published", () =>
  expect(`${JSON.stringify(POLICY_SCHEMA, null, 2)}\n`).toMatchFileSnapshot(join(root, "schemas/policy.schema.json")));

test("a bad policy or an unverified proof never passes", async () => {
  const env = ownHome();
  const proof = await sealed([{ type: "check", command: "npm test", exit_code: 0, output: "" }]);
  const gate = (policy) => run("runproof", ["gate", "--policy", policy, proof], { env }).status;
  expect(gate(fileWith(`\ufeff${run("runproof", ["gate", "--init"]).stdout.replaceAll("\n", "\r\n")}`))).toBe(0);
  const bad = ["", "test: x", "tests: []", "tools:\n  deny:", "tests: a\ntests: b", "changes: {deny: ['[a']}"];
  expect([gate("missing.yml"), ...bad.map((text) => gate(fileWith(text)))]).toEqual(Array(7).fill(2));
  expect(run("runproof", ["gate", proof])).toMatchObject(says(1, /signer is not checked/));
});

test("a pasted or oddly saved policy keeps its rules, or names what is wrong", async () => {
  const env = ownHome();
  const proof = await sealed([bash("git push")]);
  const gate = (text) => run("runproof", ["gate", "--policy", fileWith(text), proof], { env });
  expect(gate("status: completed\n# the team’s rules\rcommands: {deny: [git push]}")).toMatchObject(says(1, /denied/));
  expect(gate("commands:\n  deny: [“git push”]").stderr).toMatch(/line 2 has a curly quote/);
  expect(gate("tools: {deny: [Bash\u00a0]}").stderr).toMatch(/line 1 has a no-break/);
});

test("hostile text stays text, and no report replaces a proof", async () => {
  const env = { ...ownHome(), GITHUB_ACTIONS: "true", GITHUB_STEP_SUMMARY: fileWith("") };
  const proof = await sealed([
    bash("npm test"),
    bash("x '\nPASSED\r\n::stop-commands::x ##[group] %0A \x1b[2J | <b> [a](b)'"),
  ]);
  const junit = join(scratch(), "gate.xml");
  const { stdout } = run(
    "runproof",
    ["gate", "--policy", fileWith("commands: {allow: [npm]}"), "--junit", junit, proof],
    { env },
  );
  expect(stdout.match(/^\s*::\S+|^PASSED|##\[|[^\P{Cc}\n]/gmu)).toEqual(["::error"]);
  expect(stdout).toMatch(/^::error .*%250A/);
  expect(readFileSync(junit, "utf8")).toMatch(/<failure message="[^"<\p{Cc}]*&#60;b&#62;/u);
  expect(readFileSync(env.GITHUB_STEP_SUMMARY, "utf8")).toMatch(
    /^\| ✗ \| commands \|.*\\\| \\<b\\> \\\[a\\\].*\| 4 \|$/m,
  );
  expect(run("runproof", ["gate", "--junit", proof, proof], { env }).status).toBe(2);
});

thorough(
  "a chain of runs accounts for changes, and merged proofs have no say",
  () => {
    const repo = repository();
    const gate = (...flags) => repo.gate(...PULL, ...flags, ".runproof");
    for (const command of ["echo 1 >a.txt", "echo 2 >a.txt"]) {
      repo.record(command);
      repo.commit();
    }
    expect(gate()).toMatchObject(says(0, /no line is unrecorded, and recorded calls wrote 4 changed lines/));
    expect(gate("--policy", fileWith("commands: {deny: [echo 1]}"))).toMatchObject(says(1, /is denied/));
    repo.git("branch", "-f", "main");
    expect(gate()).toMatchObject(says(1, /already in the base/));
    repo.commit({ "by-hand.txt": "x" });
    repo.record("echo 3 >a.txt");
    repo.commit();
    expect(gate("--policy", fileWith("commands: {deny: [echo 1]}"))).toMatchObject(says(0, /1 file: by-hand.txt\n/));
    expect(gate("--policy", fileWith("unaccounted: refuse")).status).toBe(1);
    repo.git("clone", "--depth=1", `file://${repo.folder}`, "shallow");
    const shallow = repo.runproof(["gate", "--tree", "HEAD", ".runproof"], { cwd: join(repo.folder, "shallow") });
    expect(shallow).toMatchObject(says(0, /ended on the files/));
  },
  60_000,
);

thorough(
  "lines are credited by their content, wherever the proof is judged, and not by a run being open",
  () => {
    const repo = repository();
    const policy = [
      "--policy",
      fileWith("unaccounted: refuse"),
      "--tree",
      "HEAD",
      "--base",
      "origin/main",
      "--any-signer",
    ];
    function judged() {
      const cwd = scratch();
      repo.git("clone", repo.folder, cwd);
      return repo.runproof(["gate", ...policy, ".runproof"], { cwd });
    }
    repo.record("echo spelled out >c.txt; sed -i s/b/edited/ b.txt", {
      cwd: "sub",
      check: "true",
      out: "../.runproof/",
    });
    repo.commit();
    expect(judged()).toMatchObject(
      says(0, /calls wrote 1 changed line.*\n! .*may have made 2 changed lines in 1 file: sub.b.txt/),
    );

    const person =
      "echo typed >by-hand.txt; git add by-hand.txt; git -c user.name=P -c user.email=p@example.com commit -qm Mine";
    repo.record("echo more words >a.txt", { meanwhile: person });
    repo.commit();
    const id = repo.git("rev-parse", "--short=12", "HEAD^");
    expect(judged()).toMatchObject(
      says(1, new RegExp(`✗ unaccounted: ${id}: .* 1 changed line in 1 file: by-hand.txt\n`)),
    );
  },
  60_000,
);

thorough(
  "only another agent's run mends one that failed, and a check alone does not",
  () => {
    const repo = repository();
    const gate = (...flags) =>
      repo.gate("--policy", fileWith("status: completed"), "--tree", "HEAD", ...flags, ".runproof");
    repo.record("echo 1 >a.txt", { meanwhile: "trap 'exit 3' EXIT" });
    repo.runproof(["run", "--out", ".runproof/", "--check", "true"]);
    repo.commit();
    for (const flags of [[], ["--base", "main"]]) expect(gate(...flags)).toMatchObject(says(1, /✗ status: .* failed/));
    repo.record("echo 2 >a.txt");
    repo.commit();
    expect(gate("--base", "main").status).toBe(0);
  },
  60_000,
);

thorough(
  "where statements are required, named proofs are judged as well, and never instead",
  () => {
    const repo = repository();
    repo.git("remote", "add", "origin", repository().folder);
    repo.git("config", "user.email", "test@example.com");
    repo.git("config", "user.name", "Test");
    const policy = ["--policy", fileWith("{statements: required, unaccounted: refuse}")];
    repo.record("echo 1 >a.txt");
    repo.commit();
    expect(repo.gate(...policy, ".runproof").status).toBe(2);
    expect(repo.gate(...policy, ...PULL, ".runproof")).toMatchObject(says(1, /✓ tests.*✗ statements/s));
    repo.runproof(["push", "main..HEAD"]);
    expect(repo.gate(...policy, ...PULL, ".runproof")).toMatchObject(says(0, /✓ tests.*✓ statements/s));
  },
  60_000,
);

thorough(
  "each kind of gate loads only its own code",
  () => {
    const repo = repository();
    repo.record("echo 1 >a.txt");
    repo.commit();
    /** The sources and packages behind every script that ran. */
    function loaded(...args) {
      const folder = scratch();
      repo.runproof(["gate", ...args], { env: { ...repo.env, NODE_V8_COVERAGE: folder } });
      const scripts = readdirSync(folder).flatMap((name) => JSON.parse(readFileSync(join(folder, name))).result);
      const sourcesOf = (url) => readFileSync(new URL(url), "utf8").match(/(?<=#region )src.*/g) ?? [];
      return scripts.flatMap(({ url }) => (url.includes("/dist/") ? [url, ...sourcesOf(url)] : url)).join("\n");
    }
    expect(loaded(".runproof")).not.toMatch(/statement|attribution|unbash/);
    expect(loaded(...PULL, ".runproof")).not.toMatch(/verify\/statement|statements|libsql/);
    const onStatements = loaded("--base", "main");
    expect(onStatements).toContain("src/verify/statement");
    expect(onStatements).not.toMatch(/libsql|run-index/);
  },
  60_000,
);

thorough(
  "a run in a subfolder speaks only for that folder's tests",
  () => {
    const repo = repository();
    const gate = (folder) => repo.gate("--tests", "true", "--tree", "HEAD", folder);
    repo.record("echo 1 >b.txt", { cwd: "sub", check: "true" });
    repo.commit();
    expect(gate("sub/.runproof").status).toBe(0);
    repo.record("echo 2 >b.txt", { cwd: "sub", check: "true", out: "../.runproof/" });
    repo.commit();
    expect(gate(".runproof")).toMatchObject(says(1, /not in the project's folder/));
  },
  60_000,
);

test("a resumed session is judged with its earlier parts, or not at all", () => {
  const [repo, policy] = [repository(), fileWith("commands: {deny: [uname]}")];
  const lines = (command) => jsonl(call("run_command", { command }, { exit_code: 0 }));
  const resume = (log, out, command) =>
    repo.runproof(["run", "--out", out, "--session", log, "--", "sh", "-c", `${command}; cat >>${log}`], {
      input: lines(command),
    });
  const gate = (...args) => repo.gate("--policy", policy, ...args);
  const log = fileWith("", "log.jsonl");
  resume(log, "1.json", "uname");
  repo.commit();
  repo.git("branch", "first");
  resume(log, "2.json", "echo 2 >a.txt");
  repo.commit();
  expect(gate("2.json")).toMatchObject(says(1, /✗ log: cannot be decided: its session began in another proof/));
  expect(repo.gate("2.json")).toMatchObject(says(0, /! log: its session began in another proof/));
  expect(gate("--tree", "HEAD", "1.json", "2.json")).toMatchObject(says(1, /^[^✗]*✗ commands: "uname"[^✗]*$/));
  expect(gate("--tree", "HEAD", "--base", "first", "1.json", "2.json").status).toBe(0);

  resume(fileWith(lines("uname"), "unrecorded.jsonl"), "3.json", "true");
  expect(gate("3.json")).toMatchObject(says(1, /✗ log: cannot be decided: it resumed a session/));
}, 60_000);

test("a denied path is one from a subfolder, and in a worktree inside the project", async () => {
  const policy = fileWith("changes: {deny: [sub/auth/]}");
  const repo = repository();
  repo.record("mkdir auth; echo 1 >auth/b.txt; rm -r auth", { cwd: "sub" });
  expect(repo.gate("--policy", policy, "sub/.runproof")).toMatchObject(says(1, /"sub\/auth\/b.txt" is denied/));
  const env = ownHome();
  const proof = await sealed([bash("echo 1 >.claude/worktrees/n/sub/auth/b.txt")]);
  expect(run("runproof", ["gate", "--policy", policy, proof], { env })).toMatchObject(says(1, /b.txt" is denied/));
}, 60_000);

thorough(
  "a subfolder's proof that is copied to the top does not speak for the whole project",
  () => {
    const repo = repository();
    repo.record("echo 1 >b.txt", { cwd: "sub", check: "true" });
    cpSync(join(repo.folder, "sub/.runproof"), join(repo.folder, ".runproof"), { recursive: true });
    repo.commit();
    expect(repo.gate("--tests", "true", "--tree", "HEAD", ".runproof")).toMatchObject(
      says(1, /not in the project's folder/),
    );
  },
  60_000,
);

thorough(
  "runs still account for their changes when a rebase has dropped the commits between them",
  () => {
    const repo = repository();
    for (const command of ["echo 1 >a.txt", "echo 2 >a.txt"]) {
      repo.record(command);
      repo.commit();
    }
    repo.git("checkout", "main");
    repo.commit({ "other.txt": "" });
    repo.git("rebase", "main", "work");
    repo.record("true");
    repo.commit();
    repo.git("reflog", "expire", "--expire=now", "--all");
    repo.git("gc", "--prune=now");
    const policy = fileWith("unaccounted: refuse");
    expect(repo.gate("--policy", policy, "--tree", "HEAD", "--base", "main", ".runproof").status).toBe(0);
  },
  60_000,
);
