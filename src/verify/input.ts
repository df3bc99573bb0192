import type { Input } from "../lib/json/input.ts";

/** A proof given as bytes, text, a `Blob`, a stream or a parsed object, with nothing in it repaired. */
export function inputOf(proof: unknown): Input {
  if (proof instanceof ArrayBuffer) return new Uint8Array(proof);
  if (proof instanceof Blob) return proof.stream();
  // Asking for the class would load all of `fetch`.
  if (Object(proof)[Symbol.toStringTag] === "Response") return (proof as Response).body ?? "";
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
