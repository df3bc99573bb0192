import type { Context, Header, ProofDocument } from "../format/document.ts";
import { type EventRoot, outputsHash, proofHash } from "../format/hashes.ts";
import { fingerprintOf } from "../format/keys.ts";
import type { SigningKey } from "../format/signer.ts";
import type { Plain } from "../lib/json/canonical.ts";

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
