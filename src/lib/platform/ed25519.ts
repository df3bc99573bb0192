import { Point } from "@noble/ed25519";
import { importEd25519 } from "#platform";
import { toHex } from "./encodings.ts";

export type VerifyingKey = (message: Uint8Array, signature: Uint8Array) => Promise<boolean>;

const IDENTITY_POINT = "01".padEnd(64, "0");

/** Checking a key costs more than verifying a small proof, and many proofs share a few keys. */
const checked = new Map<string, VerifyingKey | undefined>();
const KEYS_KEPT = 1000;

/**
 * Ed25519, strict enough that every platform gives the same answer. Libraries differ on points outside the prime-order
 * group, and no honest signer makes one, so such a key gives undefined. With a key inside the group, the platform's
 * cofactorless check holds the signature's own point inside it too, where only the identity is left to refuse.
 */
export function verifyingKeyOf(key: Uint8Array): VerifyingKey | undefined {
  const name = toHex(key);
  if (checked.size > KEYS_KEPT) checked.clear();
  if (!checked.has(name)) checked.set(name, isInPrimeOrderGroup(key) ? strictly(key) : undefined);
  return checked.get(name);
}

function strictly(key: Uint8Array): VerifyingKey {
  const verify = importEd25519(key);
  return async (message, signature) =>
    signature.length === 64 && toHex(signature.subarray(0, 32)) !== IDENTITY_POINT && verify(message, signature);
}

function isInPrimeOrderGroup(bytes: Uint8Array): boolean {
  try {
    const point = Point.fromBytes(bytes, false);
    return !point.isSmallOrder() && point.isTorsionFree();
  } catch {
    return false;
  }
}
