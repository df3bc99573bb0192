// A run's remembered secrets, as they are kept for the session's next proof: encrypted under the signer's own secret.
import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import type { RunSigner } from "../../store/signer.ts";

const CIPHER = "aes-256-gcm";
const [NONCE_BYTES, TAG_BYTES] = [12, 16];
/** So that the stored text does not tell a lone password's length. */
const PADDED_TO = 256;

const keyOf = async (signer: RunSigner): Promise<Buffer> => Buffer.from(await signer.derive("session secrets"), "hex");

export async function encryptSecrets(values: readonly string[], signer: RunSigner): Promise<string> {
  if (values.length === 0) return "";
  const json = JSON.stringify(values);
  const padded = json + " ".repeat(PADDED_TO - (Buffer.byteLength(json) % PADDED_TO));
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, await keyOf(signer), nonce);
  return Buffer.concat([nonce, cipher.update(padded), cipher.final(), cipher.getAuthTag()]).toString("base64");
}

/** Undefined if another signer stored them, or if the text is damaged. */
export async function decryptSecrets(stored: string, signer: RunSigner): Promise<string[] | undefined> {
  if (stored === "") return [];
  const key = await keyOf(signer);
  try {
    const bytes = Buffer.from(stored, "base64");
    const decipher = createDecipheriv(CIPHER, key, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
    decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
    const json = Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
    return JSON.parse(json.toString());
  } catch {
    return undefined;
  }
}
