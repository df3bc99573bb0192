// Puts the records of sessions that are read side by side in the order of the times that they claim. A reading stops
// before each record until its turn comes, so no record is copied or queued, and only one reading runs at a time.
import { now } from "../../format/time.ts";
import type { Turn } from "./source.ts";

/** One session's readings. */
class Readings implements Turn {
  /** The time of the record before which a reading has stopped. */
  time: string | undefined;
  awaited = false;
  #goOn = (): void => {};
  #stopped = (): void => {};

  wait(time = ""): Promise<void> {
    this.time = time;
    this.#stopped();
    return new Promise((resolve) => {
      this.#goOn = resolve;
    });
  }

  /** Starts a reading, which must not fail, and runs it up to its first record or its end. */
  begin(read: () => Promise<void>): Promise<void> {
    return this.#run(() => void read().then(() => this.#stopped()));
  }

  /** Runs the reading up to its next record or its end. */
  step(): Promise<void> {
    this.time = undefined;
    return this.#run(this.#goOn);
  }

  #run(start: () => void): Promise<void> {
    return new Promise((resolve) => {
      this.#stopped = resolve;
      start();
    });
  }
}

export class Turns<Session> {
  readonly #sessions = new Map<Readings, Session>();

  /** Whether a reading has stopped before a record. */
  get waiting(): boolean {
    return this.#earliest() !== undefined;
  }

  /** Adds the session that `open` makes. Its reader must be given the turn. */
  add(open: (turn: Turn) => Session): Session {
    const readings = new Readings();
    const session = open(readings);
    this.#sessions.set(readings, session);
    return session;
  }

  /** Looks for a new record in each session, and lets none through. */
  async look(read: (session: Session) => Promise<void>): Promise<void> {
    for (const [readings, session] of this.#sessions) {
      readings.awaited = false;
      if (readings.time === undefined) await readings.begin(() => read(session));
    }
  }

  /**
   * Reads every session afresh, and lets the records through, earliest first. Those written since the `horizon` go on
   * waiting, for what came just before them may be in a log that had been looked at already, or has not been found.
   */
  async take(read: (session: Session) => Promise<void>, horizon?: string): Promise<void> {
    const unread = new Map(this.#sessions);
    for (let next: Readings | undefined; ; await next.step()) {
      for (const [readings, session] of unread) {
        if (readings.time !== undefined) continue;
        unread.delete(readings);
        readings.awaited = this.#sessions.size > 1;
        await readings.begin(() => read(session));
      }
      next = this.#earliest(next);
      // A time that is still to come is a wrong one, and is not waited for.
      if (!next || (horizon !== undefined && next.time! > horizon && next.time! <= now())) return;
    }
  }

  /** Of those with the same time, the one that was read last, or else the first. */
  #earliest(current?: Readings): Readings | undefined {
    let best = current?.time === undefined ? undefined : current;
    for (const readings of this.#sessions.keys()) {
      if (readings.time !== undefined && (!best || readings.time < best.time!)) best = readings;
    }
    return best;
  }
}
