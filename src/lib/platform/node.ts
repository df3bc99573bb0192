// What the verifiers need of their platform, imported as `#platform`. Nothing else in them names Node.
import { createHash, createPublicKey, createSecretKey, hash, createHmac as hmacOf, verify } from "node:crypto";
import { promisify } from "node:util";

export { isUtf8 } from "node:buffer";

export interface Hasher {
  update(bytes: Uint8Array): void;
  hex(): string;
}

export const sha256 = (data: Uint8Array | string): string => hash("sha256", data);

export function createSha256(): Hasher {
  const state = createHash("sha256");
  return { update: (bytes) => void state.update(bytes), hex: () => state.digest("hex") };
}

/** HMAC-SHA256 under one key, as lowercase hex. */
export function createHmac(key: Uint8Array): (message: Uint8Array) => string {
  const secret = createSecretKey(key);
  return (message) => hmacOf("sha256", secret).update(message).digest("hex");
}

/** Bytes that are not cleared first. */
export const allocate = (length: number): Uint8Array => Buffer.allocUnsafe(length);

const verifyInTurn = promisify(verify);

/** Cofactorless verification under one key. It runs off the main thread, which a ledger's rate of reports needs. */
export function importEd25519(publicKey: Uint8Array): (message: Uint8Array, signature: Uint8Array) => Promise<boolean> {
  const jwk = { kty: "OKP", crv: "Ed25519", x: Buffer.from(publicKey).toString("base64url") };
  const key = createPublicKey({ key: jwk, format: "jwk" });
  return (message, signature) => verifyInTurn(null, message, key, signature);
}

/** UTF-8 as text. What is invalid becomes U+FFFD, and a byte order mark is kept. */
export const decode = (bytes: Uint8Array, start = 0, end = bytes.length): string =>
  asBuffer(bytes).toString(undefined, start, end);

const asBuffer = (bytes: Uint8Array): Buffer =>
  bytes instanceof Buffer ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

/** Forgiving: check the text's form first where that matters. */
export const fromBase64 = (text: string): Uint8Array => Buffer.from(text, "base64");

/** In far larger chunks than a `DecompressionStream` gives, since each is a trip to another thread. */
export async function* gunzip(packed: Uint8Array): AsyncGenerator<Uint8Array> {
  const { createGunzip } = await import("node:zlib");
  yield* createGunzip({ chunkSize: 2 ** 19 }).end(packed);
}
