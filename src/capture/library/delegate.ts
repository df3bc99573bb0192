import { basename } from "node:path";
import type { CallId, Delegation } from "../../format/events.ts";
import { RunProofError } from "../../lib/errors.ts";
import type { Input } from "../../lib/json/input.ts";
import { isPath, type VerifyRunProofOptions, verifyPathOrProof } from "../../store/verify.ts";
import type { IntactProof, ProofResult } from "../../verify/result.ts";

export interface DelegateOptions extends VerifyRunProofOptions {
  /** The call through which the other agent was asked. */
  callId?: CallId;
}

/** Another agent's proof was not valid, so its result should not be used. */
export class DelegationError extends RunProofError {
  readonly result: ProofResult;

  constructor(result: ProofResult) {
    super(`the other agent's proof is ${result.verdict}: ${result.errors.map(({ message }) => message).join("; ")}`);
    this.result = result;
  }
}

/** Verifies another run's proof, given as a path or as content, and makes the event that binds it. */
export async function verifyChild(
  child: Input | object,
  { callId, ...options }: DelegateOptions,
): Promise<{ proof: IntactProof; event: Delegation }> {
  const result = await verifyPathOrProof(child, options);
  if (!result.valid) throw new DelegationError(result);
  const proof = result.proof!;
  const event: Delegation = {
    type: "delegation",
    agent_id: proof.header.agent_id,
    child_run_id: proof.header.run_id,
    child_proof_hash: proof.commitments.proof_hash,
    call_id: callId,
    file: isPath(child) ? basename(child) : undefined,
  };
  return { proof, event };
}
