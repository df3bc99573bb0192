// `Repeats` on a second core. Nothing is asked of it until the end, so its work is sent over in batches.
import { ByteWriter } from "../../lib/json/bytes.ts";
import { serve, Thread } from "../../lib/thread.ts";
import type { Source } from "./copies.ts";
import { type FoundRepeats, type RepeatFinder, type RepeatPlace, Repeats } from "./repeats.ts";
import type { WithheldText } from "./withheld-texts.ts";

const BATCH_BYTES = 2 ** 19;
const BACKLOG = 8;

/** A call of `withhold` or of `search`, whose JSON has that `end` in the batch. */
type Task = [end: number, from: Source] | [end: number, place: RepeatPlace, wholes: number[]];
/** Each text is sent once, and then goes by its number. */
type Question = { bytes: Uint8Array; tasks: Task[]; texts: WithheldText[]; isLast: boolean };
type Answer = { found?: FoundRepeats };

export class RepeatsThread implements RepeatFinder {
  readonly #thread: Thread<Question, Answer>;
  readonly #numbers = new Map<WithheldText, number>();
  readonly #batch = new ByteWriter();
  readonly #tasks: Task[] = [];
  readonly #texts: WithheldText[] = [];

  /** Undefined where there is no second core. */
  static async start(): Promise<RepeatsThread | undefined> {
    const thread = await Thread.start<Question, Answer>("repeats-worker.js");
    return thread && new RepeatsThread(thread);
  }

  private constructor(thread: Thread<Question, Answer>) {
    this.#thread = thread;
  }

  withhold(json: Uint8Array, from: Source): void {
    this.#tasks.push([this.#add(json), from]);
    if (this.#batch.length >= BATCH_BYTES) this.#send(false);
  }

  search(json: Uint8Array, place: RepeatPlace, wholes: Iterable<WithheldText>): void {
    const numbers: number[] = [];
    for (const text of wholes) numbers.push(this.#numberOf(text));
    this.#tasks.push([this.#add(json), place, numbers]);
    if (this.#batch.length >= BATCH_BYTES) this.#send(false);
  }

  finish(): FoundRepeats {
    this.#send(true);
    while (this.#thread.untaken > 1) this.#thread.take();
    return this.#thread.take().found!;
  }

  stop(): Promise<void> {
    return this.#thread.stop();
  }

  #add(json: Uint8Array): number {
    this.#batch.copy(json);
    return this.#batch.length;
  }

  #numberOf(text: WithheldText): number {
    if (!this.#numbers.has(text)) {
      this.#numbers.set(text, this.#numbers.size);
      this.#texts.push(text);
    }
    return this.#numbers.get(text)!;
  }

  #send(isLast: boolean): void {
    if (this.#thread.untaken >= BACKLOG) this.#thread.take();
    const bytes = this.#batch.view();
    this.#thread.ask({ bytes, tasks: this.#tasks.splice(0), texts: this.#texts.splice(0), isLast });
    this.#batch.length = 0;
  }
}

/** The second thread's side. */
export function serveRepeats(): void {
  const repeats = new Repeats();
  const known: WithheldText[] = [];
  serve(() => ({ bytes, tasks, texts, isLast }: Question): Answer => {
    for (const text of texts) known.push(text);
    let start = 0;
    for (const [end, place, numbers] of tasks) {
      const json = bytes.subarray(start, end);
      const wholes = numbers?.map((number) => known[number]!);
      if (wholes) repeats.search(json, place, wholes);
      else repeats.withhold(json, place as Source);
      start = end;
    }
    return { found: isLast ? repeats.finish() : undefined };
  });
}
