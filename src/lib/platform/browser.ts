// `#platform` in a browser. WebCrypto is no use here: it cannot stream, and awaiting each digest costs more than making it.
import { hashes, Point, verify } from "@noble/ed25519";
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

// A proof is millions of short texts, and each call of a browser's encoder or decoder costs more than hashing one.
const SHORT = 256;
const codesOfLength = Array.from({ length: SHORT + 1 }, (_, length) => new Array<number>(length).fill(0));
const HEX = [..."0123456789abcdef"].map((digit) => digit.charCodeAt(0));
const encoder = new TextEncoder();
const scratch = new Uint8Array(3 * SHORT);

export function sha256(data: Uint8Array | string): string {
  const isShortText = typeof data === "string" && data.length <= SHORT;
  const input = isShortText ? scratch.subarray(0, encoder.encodeInto(data, scratch).written) : data;
  const digest = oneShot.init().update(input).digest("binary");
  const codes = codesOfLength[2 * digest.length]!;
  for (let i = 0; i < digest.length; i++) {
    codes[2 * i] = HEX[digest[i]! >> 4]!;
    codes[2 * i + 1] = HEX[digest[i]! & 15]!;
  }
  return String.fromCharCode(...codes);
}

export function createSha256(): Hasher {
  const hash = streamingSha256.create();
  return { update: (bytes) => void hash.update(bytes), hex: () => bytesToHex(hash.digest()) };
}

export const createHmac =
  (key: Uint8Array) =>
  (message: Uint8Array): string =>
    bytesToHex(hmac(streamingSha256, key, message));

export const allocate = (length: number): Uint8Array => new Uint8Array(length);

/** The library's check is cofactored. It equals the cofactorless one where the signature's point has no torsion. */
export const importEd25519 =
  (publicKey: Uint8Array) =>
  async (message: Uint8Array, signature: Uint8Array): Promise<boolean> =>
    verify(signature, message, publicKey, { zip215: false }) &&
    Point.fromBytes(signature.subarray(0, 32)).isTorsionFree();

const lenient = new TextDecoder("utf-8", { ignoreBOM: true });
const strict = new TextDecoder("utf-8", { fatal: true });

export function decode(bytes: Uint8Array, start = 0, end = bytes.length): string {
  const codes = end <= bytes.length ? codesOfLength[end - start] : undefined;
  if (codes) {
    let all = 0;
    for (let i = 0; i < codes.length; i++) {
      codes[i] = bytes[start + i]!;
      all |= codes[i]!;
    }
    if (all < 0x80) return String.fromCharCode(...codes);
  }
  return lenient.decode(bytes.subarray(start, end));
}

/** ASCII needs no decoding, so only what lies between the first other byte and the last is decoded. */
export function isUtf8(bytes: Uint8Array): boolean {
  const words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let [start, end] = [0, bytes.length];
  while (start + 4 <= end && !(words.getInt32(start) & 0x80808080)) start += 4;
  while (start < end && bytes[start]! < 0x80) start++;
  while (start + 4 <= end && !(words.getInt32(end - 4) & 0x80808080)) end -= 4;
  try {
    if (start < end) strict.decode(bytes.subarray(start, end));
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

export async function* gunzip(packed: Uint8Array): AsyncGenerator<Uint8Array> {
  const stream = new Blob([packed as Uint8Array<ArrayBuffer>]).stream();
  const reader = stream.pipeThrough(new DecompressionStream("gzip")).getReader();
  for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
}
