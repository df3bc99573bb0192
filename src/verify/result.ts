import type { Grade, ProofDocument } from "../format/document.ts";
import type { CheckName } from "./checks.ts";
import type { FileKind } from "./file-kind.ts";

export type ProblemCode =
  | "SCHEMA"
  | "CHAIN"
  | "MERKLE"
  | "SIGNATURE"
  | "SIGNER_REVOKED"
  | "SIGNER_DIFFERS"
  | "SIGNER_UNTRUSTED"
  | "ANCHOR"
  | "ANCHOR_MISSING"
  | "RUNNING"
  | "WITHHELD"
  | "RUN_ID_DIFFERS"
  | "LOG_DIFFERS"
  | "STATEMENT_DIFFERS"
  | "NOT_RECOMPUTED"
  | "CHILD"
  | "CHILD_MISSING"
  | "CHILD_DIFFERS";

export interface Problem {
  code: ProblemCode;
  /** What this alone would make the verdict. */
  verdict: "failed" | "unproven";
  message: string;
  /** The event's place in the trace, from 1. */
  event?: number;
  member?: string;
}

export interface SignedBy {
  publicKey: string;
  fingerprint: string;
  /** The reader's own name for the key, never the proof's. */
  name?: string;
  /** `unchecked`: the reader accepts any signer, so nothing is known of who made the proof. */
  trust: "trusted" | "untrusted" | "revoked" | "unchecked";
  /** Its holder has left, so the gate takes nothing that it signed. */
  retired?: true;
}

/** What a proof says once its four checks have passed. */
export interface IntactProof extends ProofDocument {
  dialect: "runproof" | "substr8";
  grade: Grade;
  isolated: boolean;
  shielded: boolean;
  /** The run inside whose shield it was made. Its grade is then `logged`, whatever it claims. */
  inside?: string;
  /** In place of that: its log changed while this run's shield was up, and it is not known from which side. */
  maybeInside?: string;
  withheld: { events: number; outputs: boolean };
  /** How many secrets were masked. */
  masked: number;
  /** Members that the file has but its signature does not cover. Their values are not passed on. */
  unsigned: string[];
}

/** The run whose agent may have made a proof up. Such a proof vouches for nothing, whoever signed it. */
export const runAround = ({ inside, maybeInside }: IntactProof): string | undefined => inside ?? maybeInside;

/** Of an anchor that the reader cannot check, only the kind is given. */
export type AnchorResult =
  | { kind: string; checked: false }
  | (CheckedAnchor & { kind: "rfc3161" })
  | (CheckedAnchor & {
      kind: "ledger";
      /** Absent if only the seal was reported. */
      firstHeardAt?: string;
      /** The longest that any report took to reach the ledger. */
      lateMs: number;
    });

interface CheckedAnchor {
  checked: true;
  by: string;
  existedBy: string;
  /** The proof claims to have ended after it existed, so a clock is wrong. */
  endsLater: boolean;
}

export interface ProofResult {
  verdict: "verified" | "unproven" | "failed";
  /** True exactly when `runproof verify` would exit 0. */
  valid: boolean;
  /** The four checks alone. Anyone can rewrite a proof and sign it again, so this says nothing of who made it. */
  intact: boolean;
  /** Null for a check that could not be run. */
  checks: Record<CheckName, boolean | null>;
  /** Why it is not valid. */
  errors: Problem[];
  /** Both only when it is intact. */
  signer?: SignedBy;
  proof?: IntactProof;
  /** What the anchors prove. `proof.anchors` is only what the file says. */
  anchors?: AnchorResult[];
  /** The proof was taken from a report, whose page is not checked. */
  inReport?: true;
  /** It failed because it is no proof at all, but this. Nothing then says that anything was changed. */
  wrongFile?: FileKind;
}
