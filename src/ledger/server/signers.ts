// Who may add entries, and whether a request is a report that one of them signed.

import { bytesOfKey } from "../../format/keys.ts";
import { isSignedBy, REPORTS, type Report } from "../../format/ledger-entry.ts";
import { reasonOf, UsageError } from "../../lib/errors.ts";
import { HttpRefusal } from "../../lib/http.ts";
import { plain } from "../../lib/json/canonical.ts";
import { parseStrictly } from "../../lib/json/json.ts";
import { findMismatch } from "../../lib/json/shape.ts";
import { type VerifyingKey, verifyingKeyOf } from "../../lib/platform/ed25519.ts";
import type { TrustEntry } from "../../verify/trust.ts";

export class Signers {
  #keys = new Map<string, VerifyingKey>();

  get count(): number {
    return this.#keys.size;
  }

  /** Replaces the list. */
  enrol(entries: readonly TrustEntry[], ledgerKey: string): void {
    const keysOf = (wanted: string): string[] => entries.filter(({ role }) => role === wanted).map(({ key }) => key);
    const revoked = new Set(keysOf("revoked"));
    const enrolled = keysOf("signer").filter((key) => !revoked.has(key));
    if (enrolled.includes(ledgerKey))
      throw new UsageError("the ledger's key is also a signer's; give it one of its own");
    this.#keys = new Map(enrolled.map((key) => [key, this.#keys.get(key) ?? importKey(key)]));
  }

  async check(body: Uint8Array): Promise<Report> {
    const report = reportIn(body);
    const key = this.#keys.get(report.signer);
    if (!key) throw new HttpRefusal(403, `${report.signer} is not enrolled; ask the ledger's operator to add it`);
    if (await isSignedBy(key, report)) return report;
    throw new HttpRefusal(400, "the report's signature is wrong");
  }
}

function importKey(key: string): VerifyingKey {
  const imported = verifyingKeyOf(bytesOfKey(key));
  if (!imported) throw new UsageError(`${key} cannot be enrolled: it is not a valid Ed25519 key`);
  return imported;
}

function reportIn(body: Uint8Array): Report {
  try {
    const json = parseStrictly(body);
    const report = plain(json) as Report;
    const shape = REPORTS.get(report?.kind);
    if (!shape) throw new Error(`kind must be one of ${[...REPORTS.keys()].join(", ")}`);
    const mismatch = findMismatch(json, shape);
    if (mismatch) throw new Error(`${mismatch.member} ${mismatch.problem}`);
    const count = report.kind === "start" ? 0 : report.event_count;
    if (count < 0) throw new Error("event_count is negative");
    // No audit could read its entry, and an entry stays for ever.
    if (!Number.isSafeInteger(count)) throw new Error("event_count is too large");
    return report;
  } catch (error) {
    throw new HttpRefusal(400, `this is not a report: ${reasonOf(error)}`);
  }
}
