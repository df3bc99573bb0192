// The members of a proof other than its trace, as they are in the file.
import type { Plain } from "../lib/json/canonical.ts";

type More = { [name: string]: Plain | undefined };

export type Header = More & {
  profile?: string;
  proof_id: string;
  run_id: string;
  agent_id: string;
  project?: string;
  runtime: string;
  started_at: string;
  ended_at: string | null;
  status: "completed" | "failed" | "running" | "interrupted";
};

export type Identity = { signer: More & { key_id: string; public_key: string; issuer: string } };

/** `receipted` only when a process outside the agent saw every event as it happened. */
export type Grade = "receipted" | "logged";

export type Context = More & {
  capture?: Grade;
  /** The agent ran as another user. */
  isolated?: boolean;
  /** The agent ran as the same user, in a shield that kept the key from it. */
  shielded?: boolean;
  /** The id of the run inside whose shield the proof, or its log, was made. That run's agent may have made it up. */
  inside?: string;
  /** In place of that: its log changed while this run's shield was up, and it is not known from which side. */
  maybe_inside?: string;
  /** The run was traced. It is `open` until it ends, and only `whole` says that every process was followed to its end. */
  kernel?: "open" | "partial" | "whole";
  /** Masking was off, so its content may hold secrets. */
  unmasked?: boolean;
  /** No agent ran: the proof holds only the recorder's checks. */
  checks_only?: boolean;
  /** The `proof_hash` of the session's earlier stretch. */
  continues?: string;
  /** It resumed a session, part of which was in no proof then. */
  lacks_start?: boolean;
  /** What ended a run that has no exit status. */
  ended_by?: string;
};

export type Commitments = {
  event_root: string;
  event_count: number;
  outputs_hash?: string;
  outputs_salt?: string;
  proof_hash: string;
  signature: { algorithm: "ed25519"; public_key: string; value: string };
};

export type Anchor = More & { kind: string };

export type ProofDocument = {
  header: Header;
  identity: Identity;
  context: Context;
  outputs: Plain;
  commitments: Commitments;
  anchors?: Anchor[];
};
