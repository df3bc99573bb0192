// A run's remembered secrets, as they are kept for the session's next proof: encrypted under the signer's own secret.
import { decrypt, encrypt } from "../../lib/cipher.ts";
import type { RunSigner } from "../../store/signer.ts";

/** So that the stored text does not tell a lone password's length. */
const PADDED_TO = 256;

const keyOf = async (signer: RunSigner): Promise<Buffer> => Buffer.from(await signer.derive("session secrets"), "hex");

export async function encryptSecrets(values: readonly string[], signer: RunSigner): Promise<string> {
  if (values.length === 0) return "";
  const json = JSON.stringify(values);
  const padded = json + " ".repeat(PADDED_TO - (Buffer.byteLength(json) % PADDED_TO));
  return encrypt(padded, await keyOf(signer)).toString("base64");
}

/** Undefined if another signer stored them, or if the text is damaged. */
export async function decryptSecrets(stored: string, signer: RunSigner): Promise<string[] | undefined> {
  if (stored === "") return [];
  const key = await keyOf(signer);
  try {
    return JSON.parse(decrypt(Buffer.from(stored, "base64"), key).toString());
  } catch {
    return undefined;
  }
}
