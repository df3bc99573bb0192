import type { Call } from "../../model/calls.ts";
import type { RunView } from "../../model/reader.ts";
import { clip } from "../../model/text.ts";
import { addResult, entryOf, isSilent, type TimelineEntry } from "./entry.ts";

/** How many entries, or bytes of the proof, a call waits for its result. After that the result gets its own entry. */
const WINDOW = { entries: 1000, bytes: 8 * 2 ** 20 };

/** Turns events into entries in the same order, each call with its outcome, in bounded memory. */
export class Timeline {
  readonly #tell: (entry: TimelineEntry) => void;
  /** The entries that are held back, oldest first. `read` is how many bytes had been read by then. */
  readonly #waiting: { entry: TimelineEntry; call?: Call; read: number }[] = [];
  /** The text of each call that was told without its result. */
  readonly #toldEarly = new WeakMap<Call, string>();
  #read = 0;

  constructor(tell: (entry: TimelineEntry) => void) {
    this.#tell = tell;
  }

  readonly view: RunView = (event) => {
    this.#read += event.raw.json.source.length;
    const call = "call" in event ? event.call : undefined;
    if (call && event.type === "tool_result") this.#answer(call, entryOf(event));
    else if (!isSilent(event)) this.#waiting.push({ entry: entryOf(event), call, read: this.#read });
    while (this.#waiting.length > 0 && this.#firstIsDue()) this.#tellFirst("later");
  };

  end(): void {
    while (this.#waiting.length > 0) this.#tellFirst("never");
  }

  #answer(call: Call, result: TimelineEntry): void {
    const entry = this.#waiting.findLast((waiting) => waiting.call === call)?.entry;
    if (entry) return void addResult(entry, result);
    const late = { ...result, depth: call.depth, text: this.#toldEarly.get(call)!, answers: call.seq };
    this.#waiting.push({ entry: late, read: this.#read });
  }

  #firstIsDue(): boolean {
    const { entry, call, read } = this.#waiting[0]!;
    return (
      !call ||
      entry.result === "not logged" ||
      Boolean(call.result) ||
      this.#waiting.length > WINDOW.entries ||
      this.#read - read > WINDOW.bytes
    );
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
