import { ENTRY, type Heard, type LedgerEntry, REPORTS, type Report } from "../format/ledger-entry.ts";
import { canonical, plain } from "../lib/json/canonical.ts";
import { type Json, tryParse } from "../lib/json/json.ts";
import { findMismatch } from "../lib/json/shape.ts";

/** Undefined unless the bytes are an entry in canonical form. Its report's signature is not checked. */
export function parseEntry(bytes: Uint8Array): LedgerEntry | undefined {
  const entry = parseCanonical(bytes);
  return entry && !findMismatch(entry, ENTRY) && isReport(entry.get("report"))
    ? (plain(entry) as LedgerEntry)
    : undefined;
}

export function parseReport(bytes: Uint8Array): Report | undefined {
  const report = parseCanonical(bytes);
  return report && isReport(report) ? (plain(report) as Report) : undefined;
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

function isReport(report: Json): boolean {
  const shape = REPORTS.get(report.get("kind").string());
  return shape !== undefined && !findMismatch(report, shape);
}

function parseCanonical(bytes: Uint8Array): Json | undefined {
  try {
    const json = tryParse(bytes);
    return json && Buffer.compare(canonical(json).bytes, bytes) === 0 ? json : undefined;
  } catch {
    return undefined; // it has no canonical form
  }
}
