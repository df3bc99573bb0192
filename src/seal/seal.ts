import type { Context, Header, ProofDocument } from "../format/document.ts";
import type { UnreadCounts } from "../format/events.ts";
import { type EventRoot, outputsHash, proofHash } from "../format/hashes.ts";
import { fingerprintOf } from "../format/keys.ts";
import { type Signer, signText } from "../format/signer.ts";

export type Warn = (message: string) => void;

export interface Sealed {
  path: string;
  /** The same proof in this machine's store, if `path` is a copy for `out`. */
  stored?: string;
  /** Its address in the bucket that `out` named, unless it is still waiting to be sent there. */
  sentTo?: string;
  runId: string;
  proofHash: string;
  status: Header["status"];
  events: number;
  /** How many secrets were masked. */
  masked: number;
  /** The parts of its logs that gave no events. */
  unread: UnreadCounts;
  document: ProofDocument;
}

export const filesOf = ({ stored, path }: Sealed): string[] => (stored ? [stored, path] : [path]);

interface Unsealed extends Pick<ProofDocument, "header" | "context" | "outputs"> {
  events: EventRoot;
  outputsSalt: string;
}

/** Commits to a run and signs it. */
export async function seal(
  { header, context: said, events, outputs, outputsSalt }: Unsealed,
  signer: Signer,
  names = { key_id: fingerprintOf(signer.publicKey), issuer: "runproof" },
): Promise<ProofDocument> {
  // Only here, since a doubt about a log that is followed live may be cleared up before the seal.
  const context: Context = (said.inside ?? said.maybe_inside) ? { ...said, capture: "logged" } : said;
  const public_key = signer.publicKey;
  const identity = { signer: { ...names, public_key } };
  const committed = {
    event_root: events.root,
    event_count: events.count,
    outputs_hash: outputsHash(outputs, outputsSalt),
  };
  const proof_hash = proofHash({ header, identity, context }, committed);
  const signature = { algorithm: "ed25519", public_key, value: await signText(signer, proof_hash) } as const;
  const commitments = { ...committed, outputs_salt: outputsSalt, proof_hash, signature };
  return { header, identity, context, outputs, commitments };
}
