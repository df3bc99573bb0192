import { createPrivateKey, createPublicKey, hkdfSync, type KeyObject, randomBytes, sign } from "node:crypto";
import type { Signer } from "../format/signer.ts";
import { UsageError } from "../lib/errors.ts";

/** What RFC 8410 puts before a bare seed. */
const PKCS8_PREFIX = "302e020100300506032b657004220420";

/** The variables that must never reach an agent. */
export const SECRET_VARIABLES = [
  "RUNPROOF_SIGNING_KEY",
  "RUNPROOF_LEDGER_KEY",
  "RUNPROOF_OTLP_TOKEN",
  "RECEIPT_HMAC_KEY",
];

export class PrivateKey implements Signer {
  readonly publicKey: string;
  readonly #key: KeyObject;

  static generate(): PrivateKey {
    // Not `generateKeyPairSync`: Node can deadlock if it collects that job while the key is being exported.
    return PrivateKey.parse(randomBytes(32).toString("hex"), "a new key");
  }

  /** PKCS#8 as PEM or base64, or a seed in hex. `source` is what an error calls it. */
  static parse(text: string, source: string): PrivateKey {
    const refuse = (reason: string): UsageError =>
      new UsageError(`${source} ${reason}. \`openssl genpkey -algorithm ed25519\` makes a key of the right kind`);
    if (/ENCRYPTED|OPENSSH|PUBLIC KEY|^\s*ed25519:/.test(text)) throw refuse("is an encrypted, OpenSSH or public key");
    // CI settings often flatten a PEM's line feeds to spaces or to `\n`.
    const body = text.replace(/-----[A-Z ]+-----|\\[rn]|\s/g, "");
    const der = /^[0-9a-f]{64}$/i.test(body) ? Buffer.from(PKCS8_PREFIX + body, "hex") : Buffer.from(body, "base64");
    let key: KeyObject;
    try {
      key = createPrivateKey({ key: der, format: "der", type: "pkcs8" });
    } catch {
      throw refuse("is not a PKCS#8 private key in UTF-8");
    }
    if (key.asymmetricKeyType !== "ed25519") throw refuse(`is a key of type ${key.asymmetricKeyType}, not Ed25519`);
    return new PrivateKey(key);
  }

  private constructor(key: KeyObject) {
    this.#key = key;
    const { x } = createPublicKey(key).export({ format: "jwk" });
    this.publicKey = `ed25519:${Buffer.from(x!, "base64url").toString("hex")}`;
  }

  async sign(message: Uint8Array): Promise<Uint8Array> {
    return sign(null, message, this.#key);
  }

  toPem(): string {
    return this.#key.export({ format: "pem", type: "pkcs8" }).toString();
  }

  /** The key as it may be printed: its PEM's body, and its seed in hex and in Base64. */
  secretTexts(): string[] {
    const seed = Buffer.from(this.#key.export({ format: "jwk" }).d!, "base64url");
    const body = Buffer.concat([Buffer.from(PKCS8_PREFIX, "hex"), seed]).toString("base64");
    return [body, seed.toString("hex"), seed.toString("base64").replace("=", ""), seed.toString("base64url")];
  }

  derive(purpose: string): string {
    return deriveSecret(Buffer.from(this.#key.export({ format: "jwk" }).d!, "base64url"), purpose);
  }
}

/** A secret for one purpose, from which nothing can be learnt of the seed. */
export const deriveSecret = (seed: Uint8Array, purpose: string): string =>
  Buffer.from(hkdfSync("sha256", seed, "", `runproof ${purpose}`, 32)).toString("hex");
