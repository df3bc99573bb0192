import { parseStrictly } from "../lib/json/json.ts";
import { examine } from "./examine.ts";
import type { ProofEvent } from "./result.ts";

/** An event that is read again after the verdict. Undefined unless it still has the entry digest that was verified. */
export function rereadEvent(bytes: Uint8Array, seq: number, verified: string): ProofEvent | undefined {
  try {
    const json = parseStrictly(bytes);
    const { link, ...examined } = examine(json);
    return link.faults.length === 0 && link.entry === verified ? { seq, json, ...examined } : undefined;
  } catch {
    return undefined;
  }
}
