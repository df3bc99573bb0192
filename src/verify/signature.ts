// Check 4: the key that the proof names signed its header, its outputs and the root of its events.
import type { Commitments, ProofDocument } from "../format/document.ts";
import { outputsHash, proofHash } from "../format/hashes.ts";
import { verifySignature } from "../format/keys.ts";
import type { Checks } from "./checks.ts";

export async function checkSignature(checks: Checks, document: ProofDocument): Promise<void> {
  const { identity, outputs, commitments } = document;
  const salt = commitments.outputs_salt;
  // Withheld outputs are null, and their salt is gone.
  if (salt === undefined ? outputs !== null : outputsHash(outputs, salt) !== commitments.outputs_hash) {
    fail(checks, "outputs", "the run's outputs are not those that were sealed");
  }
  if (identity.signer.public_key !== commitments.signature.public_key) {
    fail(checks, "identity.signer.public_key", "it names one key as its signer, and another in its signature");
  }
  await checkProofHash(checks, commitments, proofHash(document, commitments));
}

/** The part that every dialect shares. They differ in what `recomputed` covers. */
export async function checkProofHash(checks: Checks, commitments: Commitments, recomputed: string): Promise<void> {
  const { proof_hash, signature } = commitments;
  if (proof_hash !== recomputed) {
    fail(checks, "commitments.proof_hash", "the run's description or its list of events is not what was signed");
  } else if (!(await verifySignature(signature.public_key, proof_hash, signature.value))) {
    fail(checks, "commitments.signature.value", "its signature was not made for this proof by the key that it names");
  }
}

const fail = (checks: Checks, member: string, problem: string): void => checks.fail("signature", { member, problem });
