// A forked thread's rollout starts with a copy of its parent's history, dated as if it were new.
import type { Json } from "../../lib/json/json.ts";

/** The copy is written at once, and no model answers this fast. */
const PAUSE_MS = 250;

/** The time at the start of a version 7 UUID, in a form that sorts. */
const bornAt = (id: Json): string | undefined => /^[\da-f]{8}-[\da-f]{4}(?=-7)/.exec(id.string() ?? "")?.[0];

interface Fork {
  born: string | undefined;
  /** The `ordinal` of its first own record, where the header gives it. */
  ownFrom: number | undefined;
  /** What shows that the records being read are copies. */
  sign?: "parent's header" | "older turn";
  lastWritten: number;
}

/** Takes each record in turn, and says whether it is a copy. In doubt, it is the thread's own. */
export function copyDetector(): (record: Json, type: string | undefined, payload: Json) => boolean {
  let thread: string | undefined;
  let fork: Fork | undefined;

  function isCopy(fork: Fork, record: Json, type: string | undefined, payload: Json): boolean {
    if (fork.ownFrom !== undefined) return (record.get("ordinal").number() ?? Infinity) < fork.ownFrom;
    const turnBorn = payload.get("type").is("task_started") ? bornAt(payload.get("turn_id")) : undefined;
    if (turnBorn && fork.born) {
      fork.sign = "older turn";
      return turnBorn < fork.born;
    }
    if (fork.sign === "older turn") return true;
    if (type === "session_meta") fork.sign = "parent's header";
    const written = writtenAt(record);
    const pause = written - fork.lastWritten;
    fork.lastWritten = written;
    return fork.sign !== undefined && pause < PAUSE_MS;
  }

  return (record, type, payload) => {
    if (fork && isCopy(fork, record, type, payload)) return true;
    fork = undefined;
    if (type !== "session_meta" || payload.get("id").string() === thread) return false;
    thread = payload.get("id").string();
    const ownFrom = payload.get("subagent_history_start_ordinal").number();
    if (ownFrom !== undefined || payload.get("forked_from_id").present) {
      fork = { born: bornAt(payload.get("id")), ownFrom, lastWritten: writtenAt(record) };
    }
    return false;
  };
}

const writtenAt = (record: Json): number => Date.parse(record.get("timestamp").string() ?? "");
