// What says which runs there are: a ledger, or a repository's statements.
import type { AuditFinding } from "../ledger/audit/finding.ts";
import type { Period } from "../lib/period.ts";
import type { IntactProof } from "../verify/result.ts";
import type { TrustEntry } from "../verify/trust.ts";
import type { ShownProof, ShownProofs } from "./shown.ts";

export interface KnownRun {
  runId: string;
  /** The key that reported or stated it. */
  signer: string;
  /** `stopped`: sealed only as `running`, as a killed recorder's run is. `live`: stated only while it was recorded. */
  state: "sealed" | "stopped" | "running" | "unsealed" | "two histories" | "stated" | "live";
  /** When it was sealed, last heard of, or stated. */
  at: string;
  events: number;
  firstHeard?: string;
  lastHeard?: string;
  /** Its proof has one of these. */
  proofHashes: string[];
  /** For a `live` run, in place of those: its proof has this after so many `events`. */
  entryHash?: string;
}

export type FileContent = string | Uint8Array | AsyncIterable<Uint8Array>;

export interface Evidence {
  about: {
    /** `lastSize` is null in a first audit. */
    log?: {
      origin: string;
      size: number;
      root: string;
      lastSize: number | null;
      entriesRead: number;
      lastEntryAt?: string;
    };
    /** How many were signed in the period. */
    statements?: number;
  };
  /** What is wrong with the evidence itself. */
  findings: AuditFinding[];
  /** Those of the period. */
  runs: KnownRun[];
  /** What a bundle needs, to work all this out again. */
  files(): [name: string, content: FileContent][];
  /** Whether a stored proof is any business of this audit. */
  concerns(proof: IntactProof): boolean;
  /** The counts of events at which the evidence has a hash of this proof's run. */
  headsOf(proof: IntactProof): Iterable<number>;
  judge(proof: IntactProof, hashes: ShownProof["hashes"]): Iterable<AuditFinding>;
}

/** It resolves to a finding if nothing can be believed of the evidence. */
export type EvidenceReader = (
  shown: ShownProofs,
  period: Period,
  trust: readonly TrustEntry[],
) => Promise<Evidence | AuditFinding>;
