import { importLog } from "runproof";
import { expect, test } from "vitest";
import { fixture } from "../support/cli.js";
import { ownHome, proofOf } from "../support/proofs.js";
import { intactProof } from "../support/sessions.js";

const resultsOf = ({ trace }) => trace.filter(({ type }) => type === "tool_result");

test("after a restart, a reused id answers the new call and not the unfinished one", async () => {
  ownHome();
  const proof = await intactProof((await importLog(fixture("codex-exec-reused-item-id.jsonl"))).path);
  const answered = resultsOf(proof).map(({ call_seq }) => proof.trace[call_seq - 1].content.input.command);
  expect(answered).toEqual(["bash -lc 'git status'"]);
});

test("a program's own result gets a call_seq only where its id leaves no doubt, whatever it claims", async () => {
  ownHome();
  const { proof } = await proofOf(async (run) => {
    const call = (call_id) => run.record({ type: "tool_called", call_id, tool: "t", input: null, call_seq: 1 });
    const result = (call_id, status = "ok") =>
      run.record({ type: "tool_result", call_id, tool: "t", status, output: null, call_seq: 1 });
    for (const id of ["once", "twice", "twice", 1]) call(id);
    for (const id of ["once", "once", "twice", "twice", "never", "1"]) result(id);
    result(1, "orphan");
    await run.tool("t", async () => result("call_1"))();
  });
  const paired = proof.trace.filter((event) => "call_seq" in event).map(({ call_id, call_seq }) => [call_id, call_seq]);
  expect(paired).toEqual([
    ["once", 2],
    ["call_1", 13],
  ]);
  expect(proof.trace.at(-2).call_seq).toBe(13);
});
