import { fromBase64, sha256 } from "#platform";
import { encode } from "../json/bytes.ts";
import { verifyStrictly } from "../platform/ed25519.ts";
import { fromHex } from "../platform/encodings.ts";

export const bytesOfKey = (publicKey: string): Uint8Array => fromHex(publicKey.slice("ed25519:".length));

/** A short name for a key, to compare by eye. Trust always goes by the whole key. */
export const fingerprintOf = (publicKey: string): string => sha256(bytesOfKey(publicKey)).slice(0, 16);

/** The key and the signature must already have the right form. */
export const verifySignature = (publicKey: string, message: string, base64: string): boolean =>
  verifyStrictly(bytesOfKey(publicKey), encode(message), fromBase64(base64));
