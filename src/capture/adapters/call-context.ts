// An agent that was not wrapped is known only by the async context that it runs in. A queue that several runs share
// starts each job in the context of the job before, which may be another run's. Two things give that away:
// - the agent is at work after the context's call has returned, and another run may have queued it;
// - one call gets a second agent, while another run's call of the same tool, its twin, waits and gets none.
// What such an agent does is then in no proof, and each run that it may belong to has a gap.
import type { Paired } from "../../seal/call-seqs.ts";
import { toValue } from "../../seal/values.ts";
import type { CallStatus, ProgramEvent } from "../library/run.ts";
import { EventWriter } from "./event-writer.ts";

const UNPLACED =
  "an agent ran that may belong to this run or to another. " +
  "Bind each queued job with AsyncResource.bind, and await it inside its call";

const live = new Set<RunCalls>();
/** The calls of all runs. These counts are the clock too. */
const all = { opened: 0, closed: 0 };

let turn: object | undefined;

/** The same object until the event loop moves on. */
function currentTurn(): object {
  if (!turn) setImmediate(() => (turn = undefined));
  turn ??= {};
  return turn;
}

/** The calls of one run, as other runs need to know them. */
export class RunCalls {
  readonly run: EventWriter;
  readonly open = new Set<CallContext>();
  /** The contexts whose events are being held back or left out. */
  readonly doubted = new Set<CallContext>();
  opened = 0;
  closed = 0;
  firstOpenedAt = Number.POSITIVE_INFINITY;
  lastClosedAt = 0;

  constructor(run: EventWriter) {
    this.run = run;
    live.add(this);
  }

  add(context: CallContext): void {
    if (!live.has(this)) return;
    this.open.add(context);
    this.opened++;
    this.firstOpenedAt = Math.min(this.firstOpenedAt, ++all.opened);
  }

  remove(context: CallContext): void {
    if (!this.open.delete(context)) return;
    this.closed++;
    this.lastClosedAt = ++all.closed;
  }

  /** The run is about to be sealed, so a doubt that is left stands. */
  end(): void {
    for (const context of [...this.open, ...this.doubted]) context.settle();
    for (const context of this.open) this.remove(context);
    live.delete(this);
  }
}

/** The inside of one call, which passes on the events of the agents there for as long as they are surely its own. */
export class CallContext extends EventWriter {
  readonly #calls: RunCalls;
  readonly #outer: CallContext | undefined;
  readonly #tool: string | undefined;
  readonly #closedBefore = all.closed;
  readonly #othersClosedBefore: number;
  #agents = 0;
  /** When the last agent began, if another run had had a call open since this one was made. */
  #contested: { at: number; turn: object } | undefined;
  #returnedAt: number | undefined;
  /** The twins that this waits for, or else the calls that wait for this as their twin. */
  readonly #twins = new Set<CallContext>();
  readonly #held: (ProgramEvent & Paired)[] = [];
  #isRefused = false;

  /** A graph's node has no `tool`, and so no twins. */
  constructor(calls: RunCalls, tool: string | undefined, outer?: CallContext) {
    super();
    this.#calls = calls;
    this.#tool = tool;
    this.#outer = outer;
    this.#othersClosedBefore = all.closed - calls.closed;
    calls.add(this);
  }

  inside(tool?: string): CallContext {
    return new CallContext(this.#calls, tool, this);
  }

  override missed(reason: unknown): void {
    this.#calls.run.missed(reason);
  }

  override record(event: ProgramEvent & Paired): void {
    if (this.#isRefused) return;
    if (this.#calls.doubted.has(this)) this.#held.push(snapshot(event));
    else (this.#outer ?? this.#calls.run).record(event);
  }

  /** An agent starts here. `isPart` says that it may be only a part of one that has been counted. */
  began(isPart = false): void {
    const others = all.opened - this.#calls.opened - this.#othersClosedBefore;
    if (others > 0) this.#contested = { at: all.opened, turn: currentTurn() };
    if (isPart || this.#tool === undefined) return;
    if (++this.#agents > 1) this.#findTwins();
    // This tool's agents do reach their own calls, so no queue is mixing them up.
    else for (const waiting of this.#twins) waiting.#trust();
  }

  /** An agent is at work here. `at` is for what is told later than it happened. */
  heard(at = Number.POSITIVE_INFINITY): void {
    this.#outer?.heard(at);
    if (this.#returnedAt === undefined || at <= this.#returnedAt || !this.#contested) return;
    const began = this.#contested.at;
    const mayOwn = ({ firstOpenedAt, open, lastClosedAt }: RunCalls): boolean =>
      firstOpenedAt <= began && (open.size > 0 || lastClosedAt > this.#closedBefore);
    this.#refuse([...live].filter(mayOwn));
  }

  close(status: CallStatus): void {
    if (this.#returnedAt !== undefined) return;
    this.#returnedAt = Date.now();
    this.#calls.remove(this);
    // A call that is aborted or times out leaves its own agent behind. A queue's next job begins just as a call fails.
    if (status === "error" && this.#contested?.turn !== turn) this.#contested = undefined;
    if (this.#agents === 0) this.settle();
  }

  /** No more is to be learnt of this call, so it and its twins may have been mixed up. */
  settle(): void {
    for (const twin of this.#twins) (this.#agents === 0 ? twin : this).#refuse([]);
  }

  #findTwins(): void {
    for (const { open } of live) {
      if (open === this.#calls.open) continue;
      for (const other of open) {
        if (other.#tool !== this.#tool || other.#agents > 0) continue;
        this.#twins.add(other);
        other.#twins.add(this);
        this.#calls.doubted.add(this);
      }
    }
    if (this.#isRefused) this.settle();
  }

  #trust(): void {
    this.#leaveTwins();
    this.#calls.doubted.delete(this);
    for (const event of this.#held.splice(0)) this.record(event);
  }

  #refuse(owners: RunCalls[]): void {
    const twins = this.#leaveTwins().map((twin) => twin.#calls);
    this.#isRefused = true;
    this.#held.length = 0;
    this.#calls.doubted.add(this);
    for (const { run } of [this.#calls, ...twins, ...owners]) run.missed(UNPLACED);
  }

  #leaveTwins(): CallContext[] {
    const twins = [...this.#twins];
    for (const twin of twins) twin.#twins.delete(this);
    this.#twins.clear();
    return twins;
  }
}

/** A tool may change its arguments while their event is held. */
function snapshot<Event extends object>(event: Event): Event {
  const given = Object.entries(event).filter(([, value]) => value !== undefined);
  return { ...event, ...Object.fromEntries(given.map(([name, value]) => [name, toValue(value)])) };
}
