import type { Plain } from "../json/canonical.ts";
import type { Context, Header, ProofDocument } from "./document.ts";
import { type EventRoot, outputsHash, proofHash } from "./hashes.ts";
import { fingerprintOf } from "./signature.ts";

export interface SigningKey {
  readonly publicKey: string;
  /** Ed25519, in base64. A bare `sha256:…` string is signed only here, for a proof of the key's own making. */
  sign(message: string): string;
}

interface Unsealed {
  header: Header;
  context: Context;
  events: EventRoot;
  outputs: Plain;
  outputsSalt: string;
}

/** Commits to a run and signs it. */
export function seal(
  { header, context, events, outputs, outputsSalt }: Unsealed,
  key: SigningKey,
  signer = { key_id: fingerprintOf(key.publicKey), issuer: "runproof" },
): ProofDocument {
  const identity = { signer: { ...signer, public_key: key.publicKey } };
  const committed = {
    event_root: events.root,
    event_count: events.count,
    outputs_hash: outputsHash(outputs, outputsSalt),
  };
  const proof_hash = proofHash({ header, identity, context }, committed);
  const signature = { algorithm: "ed25519", public_key: key.publicKey, value: key.sign(proof_hash) } as const;
  const commitments = { ...committed, outputs_salt: outputsSalt, proof_hash, signature };
  return { header, identity, context, outputs, commitments };
}
