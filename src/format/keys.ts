import { fromBase64, sha256 } from "#platform";
import { encode } from "../lib/json/bytes.ts";
import { verifyingKeyOf } from "../lib/platform/ed25519.ts";
import { fromHex } from "../lib/platform/encodings.ts";

export const bytesOfKey = (publicKey: string): Uint8Array => fromHex(publicKey.slice("ed25519:".length));

/** A short name for a key, to compare by eye. Trust always goes by the whole key. */
export const fingerprintOf = (publicKey: string): string => sha256(bytesOfKey(publicKey)).slice(0, 16);

/** The key and the signature must already have the right form. */
export const verifySignature = async (publicKey: string, message: string, base64: string): Promise<boolean> =>
  (await verifyingKeyOf(bytesOfKey(publicKey))?.(encode(message), fromBase64(base64))) ?? false;
