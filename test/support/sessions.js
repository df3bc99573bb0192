import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { verifyRunProof } from "runproof";
import { expect } from "vitest";
import { jsonl } from "./cli.js";

/** A proof that passes the four checks, parsed. */
export async function intactProof(path) {
  const bytes = readFileSync(path);
  expect((await verifyRunProof(bytes, { signers: "any", allowRunning: true })).errors).toEqual([]);
  const proof = JSON.parse(bytes);
  expectPaired(proof);
  return proof;
}

/** Each result but an orphan names an earlier call with its id and tool, which no other result names. */
export function expectPaired({ trace }) {
  const answered = new Set();
  const isPaired = ({ seq, call_seq, call_id, tool, status }) => {
    if (status === "orphan") return call_seq === undefined;
    const call = call_seq < seq && !answered.has(call_seq) && trace[call_seq - 1];
    answered.add(call_seq);
    return (
      call.type === "unreadable" || (call.type === "tool_called" && call.call_id === call_id && call.tool === tool)
    );
  };
  expect(trace.filter((event) => event.type === "tool_result" && !isPaired(event))).toEqual([]);
}

export const proofPaths = (folder) =>
  (existsSync(folder) ? readdirSync(folder) : [])
    .filter((name) => name.endsWith(".runproof.json"))
    .map((name) => join(folder, name));

/** A folder's proofs, which must be one session's, each continuing the one before. */
export async function stretchesIn(folder) {
  const proofs = await Promise.all(proofPaths(folder).map(intactProof));
  const ordered = [];
  for (const _ of proofs) {
    ordered.push(proofs.find(({ context }) => context.continues === ordered.at(-1)?.commitments.proof_hash));
  }
  expect(ordered).not.toContain(undefined);
  return ordered;
}

/** A proof's calls and results in brief: `c1`, `c1 ok`. */
export const stepsOf = ({ trace }) =>
  trace
    .filter(({ type }) => type.startsWith("tool_"))
    .map(({ call_id, status }) => (status ? `${call_id} ${status}` : call_id));

export function append(path, ...records) {
  mkdirSync(dirname(path), { recursive: true });
  appendFileSync(path, jsonl(records));
  return path;
}

const turn = (type, block, more) => ({
  type,
  parentUuid: null,
  sessionId: "s1",
  cwd: "/home/user/shop",
  timestamp: new Date().toISOString(),
  message: { content: [block] },
  ...more,
});

/** Records of a Claude Code transcript, dated now. */
export const claude = {
  log: (home, name = "s1") => join(home, ".claude/projects/-home-user-shop", `${name}.jsonl`),
  call: (id, more, name = "Read") => turn("assistant", { type: "tool_use", id, name, input: { id } }, more),
  result: (id, more, content = "done") => turn("user", { type: "tool_result", tool_use_id: id, content }, more),
  pair: (id, more) => [claude.call(id, more), claude.result(id, more)],
};
