import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { expect } from "vitest";
import { bin, run, scratch } from "../cli.js";
import { readProof } from "../proofs.js";
import { PROJECT } from "./scenarios.js";

/** Starts `runproof run`. `sealed()` waits for it, and verifies the proof. */
export function record(scene, command, flags = []) {
  const out = join(scratch(), `${randomUUID()}.json`);
  const child = scene.start([process.execPath, bin("runproof"), "run", "--out", out, ...flags, "--", ...command]);
  child.sealed = async (status = 0) => {
    const ended = await child.done;
    expect(ended.status, ended.stderr).toBe(status);
    const verdict = run("runproof", ["verify", out], { env: { HOME: scene.home } });
    expect(verdict.status, verdict.stdout).toBe(0);
    const proof = readProof(out);
    const of = (type) => proof.trace.filter((event) => event.type === type);
    const calls = of("tool_called")
      .filter((call) => !call.inner)
      .map((call) => {
        const result = of("tool_result").find(({ call_id }) => call_id === call.call_id);
        return {
          ...call,
          result,
          input: JSON.stringify(call.content.input),
          output: JSON.stringify(result?.content.output),
        };
      });
    expect(of("log_changed")).toEqual([]);
    return { ...proof, ...ended, of, calls, inputs: calls.map(({ input }) => input) };
  };
  return child;
}

export const containing = (...texts) => texts.map((text) => expect.stringContaining(text));

/** Checks that `blame` credits the fix of the `basic` scenario to this proof's agent. The commit before it is made afterwards. */
export function expectFixCredited(scene, proof) {
  const options = { cwd: scene.project, env: { ...scene.env, GIT_COMMITTER_DATE: "2020-01-01T00:00Z" } };
  const before = "git update-index --add --cacheinfo 100644 $(git hash-object -w --stdin) sum.js";
  const commit = "git -c user.name=Ann -c user.email=ann@example.com commit -qm Start";
  execFileSync("sh", ["-c", `git init -q && ${before} && ${commit}`], { ...options, input: PROJECT["sum.js"] });
  const { stdout, stderr } = run("runproof", ["blame", "--json", "sum.js"], {
    cwd: scene.project,
    env: { HOME: scene.home },
  });
  expect(JSON.parse(stdout), stderr).toMatchObject([
    {
      class: "agent",
      agent: proof.header.agent_id,
      model: expect.any(String),
      prompt: expect.stringContaining("Fix sum.js."),
    },
  ]);
}
