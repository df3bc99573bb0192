export interface SigningKey {
  readonly publicKey: string;
  /** Ed25519, in base64. A bare `sha256:…` string is signed only here, for a proof of the key's own making. */
  sign(message: string): string;
}
