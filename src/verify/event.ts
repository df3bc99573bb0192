import { ABSENT, type Json } from "../lib/json/json.ts";

/** An event whose own hashes hold. It counts for nothing until the verdict is known. Any member may be absent. */
export interface ProofEvent {
  seq: number;
  type: string;
  timestamp: string;
  /** The whole event, for its members in the clear. */
  json: Json;
  content: Json;
  withheld: boolean;
  /** Where `json` starts in the proof's bytes. Absent if it is not there as given, as in Substr8's dialect. */
  offset?: number;
}

export type EventListener = (event: ProofEvent) => void;

const MEMBERS = [
  "seq",
  "type",
  "timestamp",
  "prev_hash",
  "payload_hash",
  "entry_hash",
  "content",
  "content_hash",
] as const;

/** An event as the file has it. `seq` is its true place in the trace, and nothing that it `claims` is checked yet. */
export interface UncheckedEvent extends ProofEvent {
  claims: Record<(typeof MEMBERS)[number], Json>;
}

export function uncheckedEventOf(json: Json, place: number, offset?: number): UncheckedEvent {
  const [seq, type, timestamp, prev_hash, payload_hash, entry_hash, content, content_hash] = json.pick(MEMBERS);
  return {
    seq: place,
    type: type.string() ?? "",
    timestamp: timestamp.string() ?? "",
    json,
    content,
    withheld: content === ABSENT && content_hash !== ABSENT,
    offset,
    claims: { seq, type, timestamp, prev_hash, payload_hash, entry_hash, content, content_hash },
  };
}
