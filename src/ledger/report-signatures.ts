// The verdict of `verifySignature`, at the rate of a whole log: a key's point is checked once, and no signature's is.
import { createPublicKey, type KeyObject, verify } from "node:crypto";
import { promisify } from "node:util";
import { isOrdinaryPoint } from "../platform/ed25519.ts";
import { type Report, signedTextOf } from "../proof/ledger-entry.ts";
import { bytesOfKey } from "../proof/signature.ts";

/** With a callback, the work is done off the main thread. */
const verifyInPool = promisify(verify);
const IDENTITY_POINT = Buffer.from("01".padEnd(64, "0"), "hex");

/** Undefined for a key that no honest signer has. */
export function importSigner(key: string): KeyObject | undefined {
  const bytes = bytesOfKey(key);
  if (!isOrdinaryPoint(bytes)) return undefined;
  return createPublicKey({
    key: { kty: "OKP", crv: "Ed25519", x: Buffer.from(bytes).toString("base64url") },
    format: "jwk",
  });
}

/** `key` is from `importSigner`. */
export async function isSignedBy(key: KeyObject, report: Report): Promise<boolean> {
  const signature = Buffer.from(report.sig, "base64");
  // OpenSSL compares R, byte for byte, with [S]B - [k]A. For an ordinary key that lies in the prime-order group, so
  // the identity is the only R that passes here and fails `verifyStrictly`.
  if (signature.subarray(0, 32).equals(IDENTITY_POINT)) return false;
  return verifyInPool(null, Buffer.from(signedTextOf(report)), key, signature);
}
