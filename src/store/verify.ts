// Verifying on this machine: the trust store is the default.
import type { Input } from "../lib/json/input.ts";
import type { EventListener, ProofResult } from "../verify/result.ts";
import type { TrustEntry } from "../verify/trust.ts";
import { type VerifyOptions, verifyProof } from "../verify/verify.ts";
import { keyFromEnvironment } from "./own-key.ts";
import { readTrust } from "./trust-file.ts";

export interface VerifyRunProofOptions extends Omit<VerifyOptions, "trust"> {
  /** A trust file's path, or its entries, in place of this machine's store. */
  trust?: string | readonly TrustEntry[];
}

/** The named trust file; or the store, and the key that signs here if the environment supplies it. */
export async function loadTrust(trust?: VerifyRunProofOptions["trust"]): Promise<readonly TrustEntry[]> {
  if (trust !== undefined) return typeof trust === "string" ? readTrust(trust) : trust;
  const supplied = process.env.RUNPROOF_SIGNING_KEY?.trim() ? keyFromEnvironment() : undefined;
  const own: TrustEntry[] = supplied ? [{ role: "signer", key: supplied.publicKey, name: "RUNPROOF_SIGNING_KEY" }] : [];
  return [...(await readTrust()), ...own];
}

/** Verifies a proof given as bytes, text, a stream or a parsed object. A bad proof never throws. */
export async function verifyRunProof(
  proof: Input | object,
  options: VerifyRunProofOptions = {},
  onEvent?: EventListener,
): Promise<ProofResult> {
  return verifyProof(inputOf(proof), { ...options, trust: await loadTrust(options.trust) }, onEvent);
}

function inputOf(proof: unknown): Input {
  if (proof instanceof ArrayBuffer) return new Uint8Array(proof);
  // UTF-8 cannot carry a lone surrogate. Escaped, it is refused rather than repaired.
  if (typeof proof === "string") return proof.replace(/\p{Cs}/gu, (unit) => JSON.stringify(unit).slice(1, -1));
  const isChunks = Array.isArray(proof)
    ? proof.every((item) => item instanceof Uint8Array)
    : Symbol.iterator in Object(proof);
  if (isChunks || Symbol.asyncIterator in Object(proof)) return proof as Input;
  try {
    return JSON.stringify(proof, refuseNonFinite) ?? "";
  } catch {
    return "null"; // a value that is not JSON is no proof
  }
}

/** `JSON.stringify` would turn the `Infinity` that `1e400` parses to into a `null` that may be what was signed. */
function refuseNonFinite(_name: string, value: unknown): unknown {
  if (typeof value === "number" && !Number.isFinite(value)) throw new RangeError("not JSON");
  return value;
}
