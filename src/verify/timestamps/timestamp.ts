export interface Timestamp {
  /** The authority's time, plus the error that it admits. */
  existedBy: string;
  nonce?: bigint;
  /** Whether the authority's certificate is, or was issued under, this one. */
  isUnder(root: Uint8Array): boolean;
}

/** The timestamp of `data`, or why the token is not one. */
export type OpenTimestamp = (token: Uint8Array, data: Uint8Array) => Timestamp | string;
