import { parseStrictly } from "../lib/json/json.ts";
import { JsonError } from "../lib/json/scan.ts";
import { type ProofEvent, uncheckedEventOf } from "./event.ts";
import { soundDigestOf } from "./examine.ts";

/** An event that is read again after the verdict. Undefined unless it still has the entry digest that was verified. */
export function rereadEvent(bytes: Uint8Array, seq: number, verified: string): ProofEvent | undefined {
  try {
    const json = parseStrictly(bytes);
    return soundDigestOf(json) === verified ? uncheckedEventOf(json, seq) : undefined;
  } catch (error) {
    if (error instanceof JsonError) return undefined;
    throw error;
  }
}
