import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { expect } from "vitest";
import { bin, run, scratch } from "../cli.js";
import { readProof } from "../proofs.js";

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
