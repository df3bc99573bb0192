import type { Unreadable } from "../../format/events.ts";
import { inspect, type Value } from "../../lib/json/canonical.ts";

/** The event for what a reader could not use. A receipt keeps only `text`, so its shape must tell the cause. */
export function unreadableEvent(text: Value): Unreadable {
  const kept = inspect(text);
  if (kept.kind !== "object") return { type: "unreadable", text };
  const isDigest = kept.members().length === 2 && kept.has("bytes") && kept.has("sha256");
  return { type: "unreadable", text, cause: isDigest ? "too_long" : "not_understood" };
}
