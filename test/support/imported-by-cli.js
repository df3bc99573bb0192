import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { jsonl, run, scratch } from "./cli.js";
import { readProof } from "./proofs.js";

/** Imports a log, given as a path or as records, and reads the proof as a user would. */
export function imported(log) {
  const HOME = scratch();
  const [path, out, policy] = ["log.jsonl", "proof.json", "policy.json"].map((name) => join(HOME, name));
  const runproof = (...args) => run("runproof", args, { env: { HOME }, cwd: HOME });
  if (Array.isArray(log)) writeFileSync(path, jsonl(log));
  const { status, stderr } = runproof("import", Array.isArray(log) ? path : log, "--out", out);
  expect(status, stderr).toBe(0);
  const proof = readProof(out);
  const of = (type) => proof.trace.filter((event) => event.type === type);
  return {
    ...proof,
    of,
    outcomes: of("tool_result").map(({ status, exit_code }) => `${status} ${exit_code ?? "-"}`),
    said: of("message").flatMap(({ role, content }) => (content.text ? `${role}: ${content.text}` : [])),
    summary: () => JSON.parse(runproof("verify", "--json", out).stdout).summary,
    /** What the gate says under a policy that denies this command. */
    denying(command) {
      writeFileSync(policy, JSON.stringify({ commands: { deny: [command] } }));
      return runproof("gate", "--policy", policy, out);
    },
  };
}
