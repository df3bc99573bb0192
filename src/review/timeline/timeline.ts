import type { Call } from "../../model/calls.ts";
import type { LoneEvent } from "../../model/events.ts";
import type { RunView } from "../../model/reader.ts";
import { clip } from "../../model/text.ts";
import { addResult, isSilent, type TimelineEntry, wholeEntryOf } from "./entry.ts";
import { Threads } from "./threads.ts";

/** How many entries, or bytes of the proof, a call waits for its result. After that the result gets its own entry. */
const WINDOW = { entries: 1000, bytes: 8 * 2 ** 20 };

interface TimelineOptions {
  /** For a view that shows less than the whole entry. */
  entryOf?: (event: LoneEvent) => TimelineEntry;
  /** Put a sub-agent's entries together after the call that started it, as far as the window reaches. */
  threaded?: boolean;
}

/** `read` is how many bytes had been read by then. */
type Waiting = { entry: TimelineEntry; call?: Call; thread?: Call; read: number };

/** Turns events into entries in the same order, each call with its outcome, in bounded memory. */
export class Timeline {
  readonly #tell: (entry: TimelineEntry) => void;
  readonly #entryOf: (event: LoneEvent) => TimelineEntry;
  readonly #threads: Threads | undefined;
  /** The entries that are held back, in the order in which they will be told. */
  readonly #waiting: Waiting[] = [];
  /** The text of each call that was told without its result. */
  readonly #toldEarly = new WeakMap<Call, string>();
  #read = 0;

  constructor(tell: (entry: TimelineEntry) => void, { entryOf = wholeEntryOf, threaded }: TimelineOptions = {}) {
    this.#tell = tell;
    this.#entryOf = entryOf;
    this.#threads = threaded ? new Threads() : undefined;
  }

  readonly view: RunView = (event) => {
    this.#read += event.raw.json.length;
    const call = "call" in event ? event.call : undefined;
    if (call && event.type === "tool_result") this.#answer(call, this.#entryOf(event));
    else if (!isSilent(event))
      this.#hold({ entry: this.#entryOf(event), call, thread: this.#threads?.of(event), read: this.#read });
    while (this.#waiting.length > 0 && this.#firstIsDue()) this.#tellFirst("later");
  };

  end(): void {
    while (this.#waiting.length > 0) this.#tellFirst("never");
  }

  #hold(next: Waiting): void {
    const { thread } = next;
    const last = thread
      ? this.#waiting.findLastIndex((held) => held.call === thread || this.#threads!.isWithin(held.thread, thread))
      : -1;
    if (last < 0) this.#waiting.push(next);
    else this.#waiting.splice(last + 1, 0, next);
  }

  #answer(call: Call, result: TimelineEntry): void {
    const entry = this.#waiting.findLast((waiting) => waiting.call === call)?.entry;
    if (entry) return void addResult(entry, result);
    const late = { ...result, depth: call.depth, text: this.#toldEarly.get(call)!, answers: call.seq };
    this.#waiting.push({ entry: late, read: this.#read });
  }

  #firstIsDue(): boolean {
    const { entry, call, read } = this.#waiting[0]!;
    if (this.#waiting.length > WINDOW.entries || this.#read - read > WINDOW.bytes) return true;
    // A sub-agent in the background works on after its call's result, and a withheld call may have started one.
    if (this.#threads && call && (call.kind === "agent" || call.kind === "unknown")) return false;
    return !call || entry.result === "not logged" || Boolean(call.result);
  }

  #tellFirst(result: TimelineEntry["result"]): void {
    const { entry, call } = this.#waiting.shift()!;
    if (call && !call.result) {
      entry.result ??= result;
      this.#toldEarly.set(call, clip(entry.text, 200));
    }
    this.#tell(entry);
  }
}
