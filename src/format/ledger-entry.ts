// What a ledger holds: reports that recorders signed, each with the ledger's own time. Only hashes, never content.
import { fromBase64 } from "#platform";
import { encode } from "../lib/json/bytes.ts";
import { canonicalText } from "../lib/json/canonical.ts";
import { closed, object, type Shape, text } from "../lib/json/shape.ts";
import type { VerifyingKey } from "../lib/platform/ed25519.ts";
import type { ProofDocument } from "./document.ts";
import { hash, publicKey, signatureValue } from "./schema.ts";
import { type Signer, signText } from "./signer.ts";
import { TIME } from "./time.ts";

export const REPORT_SCHEMA = "ledger-report/1";
export const ENTRY_SCHEMA = "ledger-entry/1";

/** What a recorder says of a run. */
export type ReportBody = {
  run_id: string;
  /** The recorder's clock: when the run started, when the oldest event not yet reported came, or when it ended. */
  at: string;
} & (
  | { kind: "start" }
  | { kind: "head"; event_count: number; entry_hash: string }
  | { kind: "seal"; event_count: number; status: string; proof_hash: string; proof_signature: string }
);

/** `sig` is Ed25519 over the canonical form of the rest. */
export type Report = ReportBody & { schema: typeof REPORT_SCHEMA; signer: string; sig: string };

/** What the ledger had heard of the run before its seal. A proof's holder cannot leave the late reports out of this. */
export type Heard = { first_at: string; reports: number; longest_delay_ms: number };

/** A leaf of the log is the canonical form of this. */
export type LedgerEntry = { schema: typeof ENTRY_SCHEMA; received_at: string; report: Report; heard?: Heard };

/** In a proof's `anchors`: the entry of its seal, and that entry's place in a signed tree. Hashes are hex. */
export type LedgerAnchor = {
  kind: "ledger";
  entry: LedgerEntry;
  index: number;
  inclusion: string[];
  checkpoint: string;
};

export const signedTextOf = ({ sig, ...signed }: Omit<Report, "sig"> & { sig?: string }): string =>
  canonicalText(signed);

export const isSignedBy = (key: VerifyingKey, report: Report): Promise<boolean> =>
  key(encode(signedTextOf(report)), fromBase64(report.sig));

export async function signReport(body: ReportBody, signer: Signer): Promise<Report> {
  const signed = { ...body, schema: REPORT_SCHEMA, signer: signer.publicKey } as const;
  return { ...signed, sig: await signText(signer, signedTextOf(signed)) };
}

/** It follows from the proof alone, so reporting a seal again adds nothing. */
export const sealReportOf = ({ header, commitments }: ProofDocument): ReportBody => ({
  kind: "seal",
  run_id: header.run_id,
  at: header.ended_at ?? header.started_at,
  event_count: commitments.event_count,
  status: header.status,
  proof_hash: commitments.proof_hash,
  proof_signature: commitments.signature.value,
});

const time = text("a UTC time with milliseconds", TIME);
const count: Shape = { type: "integer" };

const reportOf = (kind: string, members: Record<string, Shape>): Shape =>
  closed(
    object({
      schema: { enum: [REPORT_SCHEMA] },
      kind: { enum: [kind] },
      signer: publicKey,
      run_id: text("up to 64 letters, digits, _ or -", /^[\w-]{1,64}$/),
      at: time,
      sig: signatureValue,
      ...members,
    }),
  );

/** By `kind`. They leave no room for content. */
export const REPORTS = new Map<string | undefined, Shape>([
  ["start", reportOf("start", {})],
  ["head", reportOf("head", { event_count: count, entry_hash: hash })],
  [
    "seal",
    reportOf("seal", {
      event_count: count,
      status: { enum: ["completed", "failed", "running"] },
      proof_hash: hash,
      proof_signature: signatureValue,
    }),
  ],
]);

/** Check its `report` against `REPORTS` too. */
export const ENTRY: Shape = closed(
  object(
    { schema: { enum: [ENTRY_SCHEMA] }, received_at: time, report: { type: "object" } },
    { heard: closed(object({ first_at: time, reports: count, longest_delay_ms: count })) },
  ),
);
