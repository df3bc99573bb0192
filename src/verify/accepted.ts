import { RunProofError } from "../lib/errors.ts";
import type { EventListener } from "./event.ts";
import type { IntactProof, ProofResult, SignedBy } from "./result.ts";

/** Verifies one proof, and gives its events to the listener. */
export type Verification = (listener: EventListener) => Promise<ProofResult>;

/** A result that is verified or unproven. */
export type Accepted = ProofResult & { proof: IntactProof; signer: SignedBy };

export function accepted(result: ProofResult): Accepted {
  if (result.verdict !== "failed") return result as Accepted;
  throw new RunProofError(`the proof fails verification: ${result.errors.map(({ message }) => message).join("; ")}`);
}
