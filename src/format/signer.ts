import { encode } from "../lib/json/bytes.ts";
import { toBase64 } from "../lib/platform/encodings.ts";

/** Whatever signs with an Ed25519 key, which need not be readable or on this machine. */
export interface Signer {
  /** `ed25519:` and the key's 32 bytes in lowercase hex. */
  readonly publicKey: string;
  /** Resolves to the 64 bytes of the signature. */
  sign(message: Uint8Array): Promise<Uint8Array>;
}

/** In base64. A bare `sha256:…` text must be signed only as the hash of the signer's own proof. */
export const signText = async (signer: Signer, text: string): Promise<string> =>
  toBase64(await signer.sign(encode(text)));
