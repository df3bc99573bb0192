// A session's JSON document: a list of messages, bare or as an object's `messages`.
import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import type { LogFormat, SessionFacts } from "../../agents/format.ts";
import { concat } from "../../lib/json/bytes.ts";
import { canonical, canonicalView, type Value } from "../../lib/json/canonical.ts";
import { type Json, MAX_LINE_BYTES, tryParse } from "../../lib/json/json.ts";
import { SessionEvents } from "../logs/session-events.ts";
import { ifThere } from "../process/processes.ts";

export interface SessionDocument {
  bytes: Uint8Array;
  /** All of it but its messages, if it is an object. */
  head: Value | undefined;
  messages: Json[];
}

/** Undefined if the file is gone, too large, half written or of another shape. */
export function readDocument(path: string): SessionDocument | undefined {
  const bytes = ifThere(() => (statSync(path).size <= MAX_LINE_BYTES ? readFileSync(path) : undefined));
  const root = bytes && tryParse(bytes);
  const messages = root?.get("messages").or(root);
  if (!bytes || !root || messages?.kind !== "list") return undefined;
  const head = root.kind === "object" ? { ...root.without("messages"), messages: [] } : undefined;
  return { bytes, head, messages: messages.items() };
}

export const lineOf = (record: Value): Uint8Array => concat([canonical(record).bytes, Uint8Array.of(0x0a)]);

/** What a document's first record says of it. */
export function describe({ head, messages }: SessionDocument): { format?: LogFormat; facts: SessionFacts } {
  const { reader, facts } = new SessionEvents({ event() {} }).open();
  reader.push(lineOf(head ?? messages[0] ?? null));
  return { format: reader.format, facts };
}

/**
 * For each message, a digest of what was said up to and with it. Times and token counts are left out, since the agent
 * may add them later.
 */
export function digestsOf(messages: Json[]): string[] {
  const hash = createHash("sha256");
  return messages.map((message) =>
    hash
      .update(canonicalView([message.get("role"), message.get("content")]))
      .copy()
      .digest("hex"),
  );
}
