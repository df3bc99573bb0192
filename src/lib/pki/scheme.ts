// `#pki` is the cryptography that certificates and timestamps need of their platform. This is what both sides share.

export type HashName = "SHA-1" | "SHA-256" | "SHA-384" | "SHA-512";

/** The key's own kind says the rest. */
export interface Scheme {
  /** Ed25519 takes no notice of it. */
  hash: HashName;
  /** Only for RSA-PSS. */
  saltLength?: number;
}

/** The platform cannot tell whether a signature holds. */
export class CannotCheck extends Error {}
