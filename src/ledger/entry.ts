import { ENTRY, type Heard, type LedgerEntry, REPORTS, type Report } from "../format/ledger-entry.ts";
import { canonical, plain } from "../lib/json/canonical.ts";
import { type Json, tryParse } from "../lib/json/json.ts";
import { findMismatch } from "../lib/json/shape.ts";

/** Why the value is not a report, if it is not. Its signature is not checked. */
export function faultOfReport(report: Json): string | undefined {
  const shape = REPORTS.get(report.get("kind").string());
  if (!shape) return `kind must be one of ${[...REPORTS.keys()].join(", ")}`;
  const mismatch = findMismatch(report, shape);
  return mismatch && `${mismatch.member} ${mismatch.problem}`;
}

/** Undefined unless the bytes are an entry in canonical form. */
export function parseEntry(bytes: Uint8Array): LedgerEntry | undefined {
  const entry = parseCanonical(bytes);
  if (!entry || findMismatch(entry, ENTRY) || faultOfReport(entry.get("report"))) return undefined;
  return plain(entry) as LedgerEntry;
}

export function parseReport(bytes: Uint8Array): Report | undefined {
  const report = parseCanonical(bytes);
  return report && !faultOfReport(report) ? (plain(report) as Report) : undefined;
}

/** What has been heard of a run, once one more report has come. */
export const withReport = (heard: Heard | undefined, received_at: string, { at }: Report): Heard => {
  const delay = Date.parse(received_at) - Date.parse(at);
  return {
    first_at: heard?.first_at ?? received_at,
    reports: (heard?.reports ?? 0) + 1,
    longest_delay_ms: Math.max(heard?.longest_delay_ms ?? delay, delay),
  };
};

function parseCanonical(bytes: Uint8Array): Json | undefined {
  try {
    const json = tryParse(bytes);
    return json && Buffer.compare(canonical(json).bytes, bytes) === 0 ? json : undefined;
  } catch {
    return undefined; // it has no canonical form
  }
}
