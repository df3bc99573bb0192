import type { Json } from "../lib/json/json.ts";
import { JsonError } from "../lib/json/scan.ts";
import { checkHashes } from "./chain.ts";
import { Checks } from "./checks.ts";
import { type UncheckedEvent, uncheckedEventOf } from "./event.ts";
import { checkShape } from "./schema.ts";

/**
 * The parts of checks 1 and 2 that need no other event. They are most of the work, and any thread can do them.
 * Gives the recomputed entry digest; an event that two readers could read differently has none, and fails.
 */
export function examine(checks: Checks, event: UncheckedEvent): string | undefined {
  try {
    if (event.json.kind !== "object") throw new JsonError("not a JSON object");
    const entry = checkHashes(checks, event);
    checkShape(checks, event);
    return entry;
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    return void checks.fail("schema", { problem: error.message, event: event.seq });
  }
}

/** An event's entry digest, if `examine` finds no fault in it. For another thread, and for an event that is read again. */
export function soundDigestOf(json: Json): string | undefined {
  const checks = new Checks();
  const entry = examine(checks, uncheckedEventOf(json, 0));
  return checks.failed ? undefined : entry;
}
