import { etc, Point } from "@noble/ed25519";
import { fromBase64, sha256, verifyEd25519 } from "#platform";
import { encode } from "../json/bytes.ts";

const bytesOfKey = (publicKey: string): Uint8Array => etc.hexToBytes(publicKey.slice("ed25519:".length));

/** A short name for a key, to compare by eye. Trust always goes by the whole key. */
export const fingerprintOf = (publicKey: string): string => sha256(bytesOfKey(publicKey)).slice(0, 16);

/** Libraries differ on points outside the prime-order group, and no honest signer makes one, so all are refused. */
function isOrdinaryPoint(bytes: Uint8Array): boolean {
  try {
    const point = Point.fromBytes(bytes, false);
    return !point.isSmallOrder() && point.isTorsionFree();
  } catch {
    return false;
  }
}

/** Ed25519 under rules strict enough that every platform gives the same answer. */
export const verifyStrictly = (key: Uint8Array, message: Uint8Array, signature: Uint8Array): boolean =>
  signature.length === 64 &&
  isOrdinaryPoint(key) &&
  isOrdinaryPoint(signature.subarray(0, 32)) &&
  verifyEd25519(key, message, signature);

/** The key and the signature must already have the right form. */
export const verifySignature = (publicKey: string, message: string, base64: string): boolean =>
  verifyStrictly(bytesOfKey(publicKey), encode(message), fromBase64(base64));
