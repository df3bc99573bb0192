import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { verifyRunProof } from "runproof";
import { expect } from "vitest";
import { gate } from "../../src/review/gate/gate.ts";
import { BatchRecorder } from "../../src/seal/batch-recorder.ts";
import { run, scratch } from "../support/cli.js";
import { readProof } from "../support/proofs.js";

export const ROOT = "/home/user/project";

let calls = 0;

/** A call and its result, as two events. */
export function call(tool, input, result = {}, more = {}) {
  const call_id = more.call_id ?? `c${++calls}`;
  return [
    { type: "tool_called", call_id, tool, input, ...more },
    { type: "tool_result", call_id, tool, status: result.exit_code ? "error" : "ok", output: "", ...result },
  ];
}

export const bash = (command, exit_code = 0, more = {}) => call("Bash", { command }, { exit_code }, more);
export const edit = (path = "sum.js", more = {}) => call("Write", { file_path: path, content: "" }, {}, more);

/** Seals these events, in the current `ownHome()`, and gives the proof's path. */
export async function sealed(events, { git, finalGit = git, context, status = "completed", out, cwd = ROOT } = {}) {
  const file = out ?? join(scratch(), "a.runproof.json");
  const recorder = await BatchRecorder.start({ out: file }, { context: { capture: "receipted", ...context } });
  for (const event of [{ type: "run_started", cwd, git }, ...events.flat()]) recorder.record(event);
  return (await recorder.seal({ status, git: finalGit, outputs: null })).path;
}

const verify = (file, listen) => verifyRunProof(readFileSync(file), { allowWithheld: true }, listen);

/** The refusals, one to a line, each with its events. `withhold` lists events whose content is removed. */
export async function refusals(events, policy = { tests: "npm test" }, { withhold = [], ...options } = {}) {
  const path = await sealed(events, options);
  const proof = readProof(path);
  for (const seq of withhold) delete proof.trace[seq - 1].content;
  writeFileSync(path, JSON.stringify(proof));
  return refusalsOf(path, policy);
}

export async function refusalsOf(path, policy) {
  const { passed, findings } = await gate([path], policy, verify);
  const refused = findings.filter(({ outcome }) => outcome === "refused");
  expect(passed).toBe(refused.length === 0);
  return refused.map(({ rule, message, events }) => `${rule}: ${message} @${events}`).join("\n");
}

export function fileWith(text, name = "policy.yml") {
  const path = join(scratch(), name);
  writeFileSync(path, text);
  return path;
}

/** A repository with one commit on `main`, in which a branch is checked out. */
export function repository(folder = realpathSync(scratch())) {
  const env = { PATH: process.env.PATH, HOME: scratch() };
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  const git = (...args) =>
    execFileSync("git", [...identity, ...args], { cwd: folder, env, encoding: "utf8", stdio: "pipe" }).trim();
  const runproof = (args, options) => run("runproof", args, { cwd: folder, env, ...options });
  function commit(files = {}) {
    for (const [name, text] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), text);
    }
    git("add", "-A");
    git("commit", "--allow-empty", "-m", "Work");
  }
  git("init", "-b", "main");
  commit({ "a.txt": "a\n", "sub/b.txt": "b\n" });
  git("checkout", "-b", "work");
  return {
    folder,
    env,
    git,
    commit,
    runproof,
    gate: (...args) => runproof(["gate", ...args]),
    /** Records an agent that runs one command, and then the check. What happens `meanwhile` is in no log. */
    record(command, { check = "test -f a.txt", cwd = ".", out = ".runproof/", meanwhile = ":" } = {}) {
      const log = join(scratch(), "log.jsonl");
      const lines = call("run_command", { command }, { exit_code: 0 }).map((event) => JSON.stringify(event));
      const agent = ["sh", "-c", `${meanwhile}; ${command}; printf '%s\\n' "$@" >${log}`, "sh", ...lines];
      const args = ["run", "--out", out, "--check", check, "--session", log, "--", ...agent];
      return runproof(args, { cwd: join(folder, cwd) });
    },
  };
}
