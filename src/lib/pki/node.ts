import { constants, createHash, createPublicKey, verify } from "node:crypto";
import type { HashName, Scheme } from "./scheme.ts";

const nameOf = (hash: HashName): string => hash.replace("-", "");

export const digest = async (hash: HashName, data: Uint8Array): Promise<Uint8Array> =>
  createHash(nameOf(hash)).update(data).digest();

/** `key` is a SubjectPublicKeyInfo. One that cannot be read, or does not fit the scheme, has signed nothing. */
export async function isSignedBy(
  key: Uint8Array,
  { hash, saltLength }: Scheme,
  message: Uint8Array,
  signature: Uint8Array,
): Promise<boolean> {
  try {
    const publicKey = createPublicKey({ key: Buffer.from(key), format: "der", type: "spki" });
    const padding = saltLength === undefined ? undefined : constants.RSA_PKCS1_PSS_PADDING;
    const algorithm = publicKey.asymmetricKeyType === "ed25519" ? null : nameOf(hash);
    return verify(algorithm, message, { key: publicKey, padding, saltLength }, signature);
  } catch {
    return false;
  }
}
