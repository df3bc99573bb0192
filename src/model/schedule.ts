// The order that a run's steps are bound to. One follows another only if it began after the other had ended.

/** The events at which a step began and ended. */
export interface Interval {
  seq: number;
  end: number;
}

/** Hands out steps, given in the order in which they began, once all that they follow are done. */
export class Schedule<Item extends Interval> {
  readonly steps: readonly Item[];
  /** How many of `steps` have been released. */
  released = 0;
  readonly #byEnd: Item[];
  readonly #done = new Set<Item>();
  #ended = 0;

  constructor(steps: readonly Item[]) {
    this.steps = steps;
    this.#byEnd = steps.toSorted((a, b) => a.end - b.end);
  }

  /** Of the steps that are not done, the one that ended first. No step that began after its end is due. */
  get first(): Item | undefined {
    while (this.#done.delete(this.#byEnd[this.#ended]!)) this.#ended++;
    return this.#byEnd[this.#ended];
  }

  isDue(step: Interval): boolean {
    return step.seq <= (this.first?.end ?? Infinity);
  }

  /** The next step that has become due. */
  release(): Item | undefined {
    const step = this.steps[this.released];
    return step && this.isDue(step) ? this.steps[this.released++] : undefined;
  }

  finish(step: Item): void {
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

/** A step that never ended (`end` is 0) would be parallel to all later ones, so it gets the earliest of their ends. */
export function endUnanswered(steps: readonly Interval[]): void {
  let next = Number.MAX_SAFE_INTEGER;
  for (const step of steps.toReversed()) {
    if (step.end === 0) step.end = next;
    else next = Math.min(next, step.end);
  }
}
