// The order that a run's steps are bound to. One follows another only if it began after the other had ended.

/** The events at which a step began and ended. */
export interface Span {
  seq: number;
  end: number;
}

/** Hands out steps, given in the order in which they began, once all that they follow are done. */
export class Schedule<Step extends Span> {
  readonly steps: readonly Step[];
  /** How many of `steps` have been released. */
  released = 0;
  readonly #byEnd: Step[];
  readonly #done = new Set<Step>();
  #ended = 0;

  constructor(steps: readonly Step[]) {
    this.steps = steps;
    this.#byEnd = steps.toSorted((a, b) => a.end - b.end);
  }

  /** The step that holds up the others: of those not done, the first to end. */
  get first(): Step | undefined {
    while (this.#done.delete(this.#byEnd[this.#ended]!)) this.#ended++;
    return this.#byEnd[this.#ended];
  }

  isDue(step: Span): boolean {
    return step.seq <= (this.first?.end ?? Infinity);
  }

  /** The next step that has become due. */
  release(): Step | undefined {
    const step = this.steps[this.released];
    return step && this.isDue(step) ? this.steps[this.released++] : undefined;
  }

  finish(step: Step): void {
    this.#done.add(step);
  }
}

/** Items by key, oldest first. Those that are `gone` are passed over. */
export class Queues<Key, Item> {
  readonly #queues = new Map<Key, { items: Item[]; head: number }>();
  readonly #gone: (item: Item) => boolean;

  constructor(gone: (item: Item) => boolean) {
    this.#gone = gone;
  }

  add(key: Key, item: Item): void {
    const queue = this.#queues.get(key);
    if (queue) queue.items.push(item);
    else this.#queues.set(key, { items: [item], head: 0 });
  }

  first(key: Key): Item | undefined {
    const queue = this.#queues.get(key);
    if (!queue) return undefined;
    while (queue.head < queue.items.length && this.#gone(queue.items[queue.head]!)) queue.head++;
    if (queue.head === queue.items.length) this.#queues.delete(key);
    return queue.items[queue.head];
  }
}

/** Ends the calls that got no result at the next result or message, or they would be parallel to all that follows. */
export function endUnanswered(steps: readonly Span[]): void {
  let next = Number.MAX_SAFE_INTEGER;
  for (const step of steps.toReversed()) {
    if (step.end === 0) step.end = next;
    else next = Math.min(next, step.end);
  }
}
