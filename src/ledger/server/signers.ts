// Who may add entries, and whether a request is a report that one of them signed.

import { statSync } from "node:fs";
import { bytesOfKey } from "../../format/keys.ts";
import { isSignedBy, type Report } from "../../format/ledger-entry.ts";
import { reasonOf, UsageError } from "../../lib/errors.ts";
import { HttpRefusal } from "../../lib/http.ts";
import { plain } from "../../lib/json/canonical.ts";
import { parseStrictly } from "../../lib/json/json.ts";
import { type VerifyingKey, verifyingKeyOf } from "../../lib/platform/ed25519.ts";
import { homePaths } from "../../store/folders.ts";
import { signingKey } from "../../store/own-key.ts";
import { readTrust } from "../../store/trust-file.ts";
import { faultOfReport } from "../entry.ts";

export class Signers {
  readonly #file: string | undefined;
  readonly #ledgerKey: string;
  #keys = new Map<string, VerifyingKey>();
  #versionRead = "";

  /** Without a file, only this machine's signer: to trust someone's proofs is not to let them write here. */
  constructor(file: string | undefined, ledgerKey: string) {
    this.#file = file;
    this.#ledgerKey = ledgerKey;
  }

  get count(): number {
    return this.#keys.size;
  }

  /** The file has changed since `load` began to read it. */
  get stale(): boolean {
    return this.#version() !== this.#versionRead;
  }

  /** Replaces the list. If this fails, the last one stands. */
  async load(): Promise<void> {
    this.#versionRead = this.#version();
    const own = this.#file === undefined ? [(await signingKey()).publicKey] : undefined;
    const entries = await readTrust(this.#file);
    const keysOf = (wanted: string): string[] => entries.filter(({ role }) => role === wanted).map(({ key }) => key);
    const barred = new Set([...keysOf("revoked"), ...keysOf("retired")]);
    const enrolled = (own ?? keysOf("signer")).filter((key) => !barred.has(key));
    if (enrolled.includes(this.#ledgerKey))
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

  /** It differs too for a file that is replaced, or reached through a link that is. A pipe can be read only once. */
  #version(): string {
    try {
      const stats = statSync(this.#file ?? homePaths().trust);
      return stats.isFile() ? [stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs].join() : "";
    } catch (error) {
      return reasonOf(error);
    }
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
    const fault = faultOfReport(json);
    if (fault) throw new Error(fault);
    const count = report.kind === "start" ? 0 : report.event_count;
    if (count < 0) throw new Error("event_count is negative");
    // No audit could read its entry, and an entry stays for ever.
    if (!Number.isSafeInteger(count)) throw new Error("event_count is too large");
    return report;
  } catch (error) {
    throw new HttpRefusal(400, `this is not a report: ${reasonOf(error)}`);
  }
}
