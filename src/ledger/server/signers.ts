// Who may add entries, and whether a request is a report that one of them signed.
import { createPublicKey, type KeyObject, verify } from "node:crypto";
import { promisify } from "node:util";
import { reasonOf, UsageError } from "../../errors.ts";
import { plain } from "../../json/canonical.ts";
import { parseStrictly } from "../../json/json.ts";
import { findMismatch } from "../../json/shape.ts";
import { isOrdinaryPoint } from "../../platform/ed25519.ts";
import { REPORTS, type Report, signedTextOf } from "../../proof/ledger-entry.ts";
import { bytesOfKey } from "../../proof/signature.ts";
import type { TrustEntry } from "../../proof/trust.ts";
import { Refusal } from "./refusal.ts";

/** With a callback, the work is done off the main thread. */
const verifyInPool = promisify(verify);
const IDENTITY_POINT = Buffer.from("01".padEnd(64, "0"), "hex");

export class Signers {
  #keys = new Map<string, KeyObject>();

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
    if (!key) throw new Refusal(403, `${report.signer} is not enrolled; ask the ledger's operator to add it`);
    const signature = Buffer.from(report.sig, "base64");
    // OpenSSL compares R, byte for byte, with [S]B - [k]A. For an ordinary key that lies in the prime-order group, so
    // the identity is the only R that passes here and fails `verifyStrictly`.
    const ordinary = !signature.subarray(0, 32).equals(IDENTITY_POINT);
    if (ordinary && (await verifyInPool(null, Buffer.from(signedTextOf(report)), key, signature))) return report;
    throw new Refusal(400, "the report's signature is wrong");
  }
}

function importKey(key: string): KeyObject {
  const bytes = bytesOfKey(key);
  if (!isOrdinaryPoint(bytes)) throw new UsageError(`${key} cannot be enrolled: it is not a valid Ed25519 key`);
  return createPublicKey({
    key: { kty: "OKP", crv: "Ed25519", x: Buffer.from(bytes).toString("base64url") },
    format: "jwk",
  });
}

function reportIn(body: Uint8Array): Report {
  try {
    const json = parseStrictly(body);
    const report = plain(json) as Report;
    const shape = REPORTS.get(report?.kind);
    if (!shape) throw new Error(`kind must be one of ${[...REPORTS.keys()].join(", ")}`);
    const mismatch = findMismatch(json, shape);
    if (mismatch) throw new Error(`${mismatch.member} ${mismatch.problem}`);
    if (report.kind !== "start" && report.event_count < 0) throw new Error("event_count is negative");
    return report;
  } catch (error) {
    throw new Refusal(400, `this is not a report: ${reasonOf(error)}`);
  }
}
