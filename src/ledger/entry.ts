import { canonical, plain } from "../json/canonical.ts";
import { type Json, tryParse } from "../json/json.ts";
import { findMismatch } from "../json/shape.ts";
import { ENTRY, type Entry, REPORTS, type Report } from "../proof/ledger-entry.ts";

/** Undefined unless the bytes are an entry in canonical form. Its report's signature is not checked. */
export function parseEntry(bytes: Uint8Array): Entry | undefined {
  const entry = parseCanonical(bytes);
  return entry && !findMismatch(entry, ENTRY) && isReport(entry.get("report")) ? (plain(entry) as Entry) : undefined;
}

export function parseReport(bytes: Uint8Array): Report | undefined {
  const report = parseCanonical(bytes);
  return report && isReport(report) ? (plain(report) as Report) : undefined;
}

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
