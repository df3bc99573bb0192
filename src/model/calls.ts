// Pairs each result with its call, and finds each event's parent, in bounded memory.
import type { Action } from "../agents/actions.ts";
import type { CallId } from "../format/events.ts";

/** A call, from its event until its result and beyond. It is small and holds no content, so many can be kept. */
export interface Call {
  seq: number;
  id: CallId;
  tool: string | undefined;
  kind: Action["kind"];
  /** It is a command, or is withheld and so may be one. */
  mayBeCommand: boolean;
  depth: number;
  /** It was logged apart from the model's own calls: a script made it, or it reports the end of a slow command. */
  inner: boolean;
  /** Who ran it, if not the model: `user` or `hook`. */
  by: string | undefined;
  result?: { exitCode: number | undefined; failed: boolean };
  /** For an inner call, the script that made it. */
  script?: Call;
  /** For an inner call, the slow command whose end it reports. That command's own result had no exit code. */
  finishes?: Call;
  /** For a script, how many of the commands in its source have not been logged yet. */
  commandsToCome: number;
  /** The running command that it starts, polls or types into. */
  process?: string;
}

/** Whether the model itself made the call. */
export const isModels = ({ inner, by }: Pick<Call, "inner" | "by">): boolean => !inner && by === undefined;

const REMEMBERED = 20_000;
const OPEN_KEPT = 50_000;

/** Sets a key. A map that has grown too large forgets its older half. */
export function remember<K, V>(map: Map<K, V>, key: K, value: V): void {
  if (map.set(key, value).size <= REMEMBERED) return;
  for (const old of [...map.keys()].slice(0, REMEMBERED / 2)) map.delete(old);
}

export class CallIndex {
  /** The calls that have no result yet, oldest first. */
  readonly #open = new Map<number, Call>();
  /** The same by id. It is made when a result first lacks `call_seq`, which most proofs never need. */
  #openById: Map<CallId, Call[]> | undefined;
  /** Once open calls have been forgotten, a result's id could mean one of those, or a later call. */
  #forgot = false;
  readonly #latest = new Map<CallId, Call>();

  add(call: Call): void {
    // Nothing happens inside a read or an edit, and most calls are those.
    if (call.kind === "read" || call.kind === "edit") this.#latest.delete(call.id);
    else remember(this.#latest, call.id, call);
    this.#addById(call);
    if (this.#open.set(call.seq, call).size <= OPEN_KEPT) return;
    for (const seq of [...this.#open.keys()].slice(0, OPEN_KEPT / 2)) this.#open.delete(seq);
    this.#forgot = true;
    this.#openById = undefined;
  }

  /** Logs reuse ids, and an id then means the latest call that has it. */
  named(id: CallId): Call | undefined {
    return this.#latest.get(id) ?? this.#allOpenWith(id)?.at(-1);
  }

  /** The call at this `seq`, if it is open. */
  openAt(seq: number | undefined): Call | undefined {
    return this.#open.get(seq!);
  }

  /** For a result with no `call_seq`: the oldest open call with its id, and of its tool if there is one. */
  openWith(id: CallId, tool: string | undefined): Call | undefined {
    const sameId = this.#allOpenWith(id);
    return sameId?.find((call) => call.tool === tool) ?? sameId?.[0];
  }

  close(call: Call, result: NonNullable<Call["result"]>): void {
    call.result = result;
    this.#open.delete(call.seq);
    const sameId = this.#openById?.get(call.id);
    if (sameId?.length === 1) this.#openById!.delete(call.id);
    else sameId?.splice(sameId.indexOf(call), 1);
    const hasExited = call.kind === "command" && result.exitCode !== undefined;
    if (hasExited && this.#latest.get(call.id) === call) this.#latest.delete(call.id);
  }

  #allOpenWith(id: CallId): Call[] | undefined {
    if (!this.#openById && !this.#forgot) {
      this.#openById = new Map();
      for (const call of this.#open.values()) this.#addById(call);
    }
    return this.#openById?.get(id);
  }

  #addById(call: Call): void {
    if (!this.#openById?.get(call.id)?.push(call)) this.#openById?.set(call.id, [call]);
  }
}
