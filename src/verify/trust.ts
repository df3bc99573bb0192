// A trust file: one key on a line, plain enough to review in a pull request.

import { PUBLIC_KEY } from "../format/schema.ts";
import { parseNoteKey } from "../format/tlog/note.ts";
import { UsageError } from "../lib/errors.ts";
import { toHex } from "../lib/platform/encodings.ts";

export interface TrustEntry {
  /**
   * `revoked` outranks the others, wherever they stand. A `tsa` is a timestamp authority's root certificate.
   * A `retired` signer has left: what it signed still verifies, but the gate takes none of it.
   */
  role: "signer" | "ledger" | "tsa" | "retired" | "revoked";
  key: string;
  name: string;
}

/** Followed by a certificate's DER, in base64. */
export const CERTIFICATE = "x509:";

export function checkPublicKey(text: string): string {
  const key = text.trim().toLowerCase();
  if (PUBLIC_KEY.test(key)) return key;
  // Not quoted, in case it is a private key.
  throw new UsageError("a public key is ed25519: and 64 hex digits, as `runproof key` prints it");
}

/** What a key can be trusted as, which its form tells. */
export function identifyKey(text: string): Omit<TrustEntry, "name"> {
  const key = text.trim();
  if (/^x509:MI[A-Za-z0-9+/]+={0,2}$/.test(key)) return { role: "tsa", key };
  return parseNoteKey(key) ? { role: "ledger", key } : { role: "signer", key: checkPublicKey(key) };
}

/** A leaked key is leaked under any name, and in any role. */
export const isRevoked = (key: string, entries: readonly TrustEntry[]): boolean =>
  entries.some((entry) => entry.role === "revoked" && bareKey(entry.key) === bareKey(key));

function bareKey(key: string): string {
  const named = parseNoteKey(key);
  return named ? `ed25519:${toHex(named.publicKey)}` : key;
}

/** The keys that are trusted in that role, and not revoked. */
export const trustedAs = (role: TrustEntry["role"], entries: readonly TrustEntry[]): TrustEntry[] =>
  entries.filter((entry) => entry.role === role && !isRevoked(entry.key, entries));

/** Undefined for a comment or a blank line. */
export function parseTrustLine(line: string): TrustEntry | undefined {
  const words = line
    .replace(/(^|\s)#.*/s, "")
    .trim()
    .split(/\s+/);
  if (words[0] === "") return undefined;
  const role = ["revoked", "retired", "ledger", "tsa"].includes(words[0]!)
    ? (words.shift() as TrustEntry["role"])
    : "signer";
  const known = identifyKey(words[0] ?? "");
  if (role !== "revoked" && (role === "retired" ? "signer" : role) !== known.role)
    throw new UsageError("a ledger's key follows the word `ledger`, a certificate `tsa`, and a signer's key no word");
  return { role, key: known.key, name: words.slice(1).join(" ") };
}

/** A line that cannot be read is an error, never skipped: it may have been a revocation. */
export function parseTrust(text: string, fileName = "the trust file"): TrustEntry[] {
  return text.split(/\r\n?|\n/).flatMap((line, index) => {
    try {
      return parseTrustLine(line) ?? [];
    } catch (error) {
      const reason = line.includes("\0") ? "the file must be UTF-8, not UTF-16" : (error as Error).message;
      throw new UsageError(`${fileName}, line ${index + 1}: ${reason}`);
    }
  });
}

export const formatTrustLine = ({ role, key, name }: TrustEntry): string =>
  [role === "signer" ? "" : role, key, name.replace(/[\s#]+/g, " ")].join(" ").trim();
