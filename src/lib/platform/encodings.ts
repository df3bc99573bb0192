import { etc } from "@noble/ed25519";

export const fromHex: (hex: string) => Uint8Array = etc.hexToBytes;

export const toHex: (bytes: Uint8Array) => string = etc.bytesToHex;

/** For a few bytes, such as a key or a signature. */
export const toBase64 = (bytes: Uint8Array): string => btoa(String.fromCharCode(...bytes));
