// `#platform` in a browser. WebCrypto is no use here: it cannot stream, and awaiting each digest costs more than making it.
import { hashes, verify } from "@noble/ed25519";
import { hmac } from "@noble/hashes/hmac.js";
import { sha512, sha256 as streamingSha256 } from "@noble/hashes/sha2.js";
import { bytesToHex } from "@noble/hashes/utils.js";
import { createSHA256 } from "hash-wasm";

export interface Hasher {
  update(bytes: Uint8Array): void;
  hex(): string;
}

hashes.sha512 = sha512;

// The faster library starts only asynchronously, so its one instance takes the digests that are made in one go.
const oneShot = await createSHA256();

export const sha256 = (data: Uint8Array | string): string => oneShot.init().update(data).digest();

export function createSha256(): Hasher {
  const hash = streamingSha256.create();
  return { update: (bytes) => void hash.update(bytes), hex: () => bytesToHex(hash.digest()) };
}

export const createHmac =
  (key: Uint8Array) =>
  (message: Uint8Array): string =>
    bytesToHex(hmac(streamingSha256, key, message));

export const allocate = (length: number): Uint8Array => new Uint8Array(length);

export const verifyEd25519 = (publicKey: Uint8Array, message: Uint8Array, signature: Uint8Array): boolean =>
  verify(signature, message, publicKey, { zip215: false });

const lenient = new TextDecoder("utf-8", { ignoreBOM: true });
const strict = new TextDecoder("utf-8", { fatal: true });

export const decode = (bytes: Uint8Array, start = 0, end = bytes.length): string =>
  lenient.decode(bytes.subarray(start, end));

export function isUtf8(bytes: Uint8Array): boolean {
  try {
    strict.decode(bytes);
    return true;
  } catch {
    return false;
  }
}

export function fromBase64(text: string): Uint8Array {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}
