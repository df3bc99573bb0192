// What can be checked of one event by itself. It needs no other event, so a second thread can do it too.
import { sha256 } from "#platform";
import { digestIn, isHash } from "../format/hashes.ts";
import { EVENT, EVENT_TYPE } from "../format/schema.ts";
import { isTime } from "../format/time.ts";
import { ByteWriter } from "../lib/json/bytes.ts";
import { canonicalView, namesOf, sortNames, writeScannedMembers } from "../lib/json/canonical.ts";
import { ABSENT, indexOfSpelling, Json, MAX_DEPTH } from "../lib/json/json.ts";
import { ENTRY, JsonError, type Scanned } from "../lib/json/scan.ts";
import { findMismatch } from "../lib/json/shape.ts";
import { type Link, recomputeLink } from "./links.ts";

/** The members that `payload_hash` leaves out. */
const FRAME = ["seq", "type", "timestamp", "prev_hash", "payload_hash", "entry_hash", "content"] as const;
type Frame = [Json, Json, Json, Json, Json, Json, Json];

interface Examined {
  link: Link;
  type: string;
  timestamp: string;
  content: Json;
  withheld: boolean;
}

const payload = new ByteWriter();

/** Recomputes the event's hashes and checks its shape. Throws `JsonError` on what two readers could read differently. */
export function examine(json: Json): Examined {
  if (json.kind !== "object") throw new JsonError("not a JSON object");
  const others: number[] = [];
  const [seq, typeJson, time, prevHash, payloadHash, entryHash, content] = split(json, others);
  const type = typeJson.string() ?? "";
  const timestamp = time.string() ?? "";
  const withheld = content === ABSENT && json.has("content_hash");
  if (json.text.vetted) {
    return {
      link: { seq, prevHash, entryHash, entry: digestIn(entryHash.string())!, faults: [] },
      type,
      timestamp,
      content,
      withheld,
    };
  }

  payload.length = 0;
  writeScannedMembers(payload, json.text, sortNames(json.text, others));
  const claimed = { seq, type, timestamp, prevHash, payloadHash, entryHash };
  const link = recomputeLink(claimed, sha256(payload.view()), "does not match the members in the clear");
  if (content !== ABSENT && !isHash(json.get("content_hash"), sha256(canonicalView(content)))) {
    link.faults.push({ check: "chain", member: "content", problem: "does not match content_hash" });
  }
  // Hashes that hold have the right form, so the whole definition is needed only for the other events.
  const hashesHold = link.faults.length === 0 && !withheld && (prevHash.startsWith("sha256:") || isNull(prevHash));
  const fits = hashesHold && Number.isInteger(seq.number()) && EVENT_TYPE.test(type) && isTime(timestamp);
  const mismatch = fits ? undefined : findMismatch(json, EVENT);
  if (mismatch) link.faults.push({ check: "schema", ...mismatch });
  return { link, type, timestamp, content, withheld };
}

const isNull = (json: Json): boolean => json !== ABSENT && !json.present;

/** Whether a line is an event in which `examine` finds no fault, and so need not be hashed again. */
export function vet(line: Scanned): boolean {
  try {
    return line.depth <= MAX_DEPTH && examine(new Json({ ...line, strict: true })).link.faults.length === 0;
  } catch {
    return false;
  }
}

/** Returns the members of the frame, and lists the names of the others. */
function split({ text, entry }: Json, others: number[]): Frame {
  const frame: Frame = [ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT, ABSENT];
  for (const name of namesOf(text, entry)) {
    const slot = indexOfSpelling(text, name, FRAME);
    if (slot < 0) others.push(name);
    else if (frame[slot] === ABSENT) frame[slot] = new Json(text, name + ENTRY);
    else throw new JsonError(`the member ${FRAME[slot]} is repeated`);
  }
  return frame;
}
