import type { CallId } from "../../format/events.ts";
import { callIdOf, OpenCalls, remember } from "../../model/calls.ts";
import { clip } from "../../model/text.ts";
import type { EventListener, ProofEvent } from "../../verify/result.ts";
import { type Entry, entryOf } from "./entry.ts";

/** How far a call waits for its result before it is told without one. */
const WINDOW = { entries: 1000, bytes: 8 * 2 ** 20 };

interface Call {
  tool: string | undefined;
  seq: number;
  depth: number;
  text: string;
  /** Until it has been told. */
  entry?: Entry;
}

/** Turns events into entries in the same order, each call with its outcome, in bounded memory. */
export class Timeline {
  readonly #tell: (entry: Entry) => void;
  readonly #open = new OpenCalls<Call>();
  readonly #parents = new Map<CallId, Call>();
  readonly #waiting: { entry: Entry; call?: Call; read: number }[] = [];
  #read = 0;
  #root: string | undefined;

  constructor(tell: (entry: Entry) => void) {
    this.#tell = tell;
  }

  readonly listen: EventListener = (event) => {
    if (event.type === "run_started") this.#root = event.content.get("cwd").string();
    this.#read += event.json.source.length;
    const entry = entryOf(event, this.#root);
    if (event.type === "tool_result") this.#answer(event, entry);
    // A message with no text only carries a count of tokens.
    else if (event.type !== "message" || entry.text !== "" || entry.withheld) this.#add(event, entry);
    while (this.#waiting.length > 0 && this.#firstIsDue()) this.#tellFirst("later");
  };

  end(): void {
    while (this.#waiting.length > 0) this.#tellFirst("never");
  }

  #add({ type, json }: ProofEvent, entry: Entry): void {
    const [id, parentId] = [callIdOf(json.get("call_id")), callIdOf(json.get("parent_call_id"))];
    if (parentId !== null) {
      const parent = this.#parents.get(parentId);
      entry.depth = (parent?.depth ?? 0) + 1;
      entry.parent = parent?.seq;
    }
    let call: Call | undefined;
    if (type === "tool_called") {
      call = { tool: entry.tool, seq: entry.seq, depth: entry.depth, text: clip(entry.text, 200), entry };
      this.#open.add(id, call);
      remember(this.#parents, id, call);
    }
    this.#waiting.push({ entry, call, read: this.#read });
  }

  #answer(event: ProofEvent, result: Entry): void {
    const call = this.#open.answer(event);
    if (call?.entry) {
      call.entry.outcome = result.outcome;
      call.entry.masked += result.masked;
      call.entry.withheld ||= result.withheld;
    } else {
      const entry = call ? { ...result, depth: call.depth, text: call.text, answers: call.seq } : result;
      this.#waiting.push({ entry, read: this.#read });
    }
  }

  #firstIsDue(): boolean {
    const { entry, call, read } = this.#waiting[0]!;
    return !call || Boolean(entry.outcome) || this.#waiting.length > WINDOW.entries || this.#read - read > WINDOW.bytes;
  }

  #tellFirst(result: Entry["result"]): void {
    const { entry, call } = this.#waiting.shift()!;
    if (call) call.entry = undefined;
    this.#tell(call && !entry.outcome ? { ...entry, result } : entry);
  }
}
