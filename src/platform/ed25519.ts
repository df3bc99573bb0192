import { Point } from "@noble/ed25519";
import { verifyEd25519 } from "#platform";

/** Libraries differ on points outside the prime-order group, and no honest signer makes one, so all are refused. */
export function isOrdinaryPoint(bytes: Uint8Array): boolean {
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
