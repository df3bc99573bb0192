import { canonical, plain } from "../json/canonical.ts";
import { tryParse } from "../json/json.ts";
import { findMismatch } from "../json/shape.ts";
import { ENTRY, type Entry, REPORTS } from "../proof/ledger-entry.ts";

/** Undefined unless the bytes are an entry in canonical form. Its report's signature is not checked. */
export function parseEntry(bytes: Uint8Array): Entry | undefined {
  const entry = tryParse(bytes);
  if (!entry || findMismatch(entry, ENTRY)) return undefined;
  const shape = REPORTS.get(entry.get("report").get("kind").string());
  if (!shape || findMismatch(entry.get("report"), shape)) return undefined;
  try {
    return Buffer.compare(canonical(entry).bytes, bytes) === 0 ? (plain(entry) as Entry) : undefined;
  } catch {
    return undefined; // it has no canonical form
  }
}
