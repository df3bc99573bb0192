// A trust file: one key on a line, plain enough to review in a pull request.
import { UsageError } from "../errors.ts";
import { parseNoteKey } from "../tlog/note.ts";
import { PUBLIC_KEY } from "./schema.ts";

export interface TrustEntry {
  /** `revoked` outranks the others, wherever they stand. A ledger's key is never a signer's. */
  role: "signer" | "ledger" | "revoked";
  key: string;
  name: string;
}

export function checkPublicKey(text: string): string {
  const key = text.trim().toLowerCase();
  if (PUBLIC_KEY.test(key)) return key;
  // Not quoted, in case it is a private key.
  throw new UsageError("a public key is ed25519: and 64 hex digits, as `runproof key` prints it");
}

/** What a key can be trusted as, which its form tells. */
export const identifyKey = (text: string): Omit<TrustEntry, "name"> =>
  parseNoteKey(text.trim()) ? { role: "ledger", key: text.trim() } : { role: "signer", key: checkPublicKey(text) };

/** The keys that are trusted in that role, and not revoked. */
export const trustedAs = (role: TrustEntry["role"], entries: readonly TrustEntry[]): TrustEntry[] =>
  entries.filter(
    (entry) => entry.role === role && !entries.some((other) => other.role === "revoked" && other.key === entry.key),
  );

/** Undefined for a comment or a blank line. */
export function parseTrustLine(line: string): TrustEntry | undefined {
  const words = line
    .replace(/(^|\s)#.*/s, "")
    .trim()
    .split(/\s+/);
  if (words[0] === "") return undefined;
  const role = words[0] === "revoked" || words[0] === "ledger" ? (words.shift() as TrustEntry["role"]) : "signer";
  const known = identifyKey(words[0] ?? "");
  if (role !== "revoked" && role !== known.role)
    throw new UsageError("a ledger's key, and no other, follows the word `ledger`");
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
