// What a proof must say of a session that may have been written from inside a shield.
import { setTimeout as sleep } from "node:timers/promises";
import type { Recorder } from "../../seal/recorder.ts";
import { outerRun } from "../../store/inside.ts";
import { ifThere } from "../process/processes.ts";
import { FILE_CLOCK_MS, type SessionChange, type SessionSource } from "../sessions/source.ts";
import { agentOf, strayIn } from "./judge.ts";
import { closeAbandonedNotes } from "./lookout.ts";
import { markStray, type Stray, straysOf } from "./marks.ts";
import { openNotes, type ShieldNote } from "./notes.ts";

/** A run takes a moment to find and read its log, and a lookout to see an agent. */
const NEWS_MS = 1500;
const RETRY_MS = 25;

export class Provenance {
  /** Changes before this time, in Unix milliseconds, are in earlier proofs. */
  since: number;
  readonly #recorder: Recorder;
  readonly #source: SessionSource;

  constructor(recorder: Recorder, source: SessionSource, since = 0) {
    this.#recorder = recorder;
    this.#source = source;
    this.since = since;
  }

  /** Call after a reading and before its events are journalled: a snapshot or a kill may come before `settle` ends. */
  presume(): void {
    const change = this.#lastChange();
    this.#say([...this.#marked(), change && strayIn(this.#source, change)]);
  }

  /** Call after a reading. */
  async settle(): Promise<void> {
    await closeAbandonedNotes();
    const change = this.#lastChange();
    let stray = change && strayIn(this.#source, change);
    const deadline = performance.now() + NEWS_MS;
    while (change && stray && this.#mayYetBeExplained(change) && performance.now() < deadline) {
      await sleep(RETRY_MS);
      stray = strayIn(this.#source, change);
    }
    if (stray) ifThere(() => markStray(this.#source, stray));
    this.#say([...this.#marked(), stray]);
  }

  #mayYetBeExplained({ at }: SessionChange): boolean {
    const mayBeSeen = (note: ShieldNote): boolean => {
      const agent = agentOf(this.#source, note);
      return !agent || agent.launcher !== undefined;
    };
    return Date.now() - at < NEWS_MS && openNotes().some(mayBeSeen) && this.#marked().length === 0;
  }

  #lastChange(): SessionChange | undefined {
    const change = this.#source.lastChange();
    return change && change.at >= this.since - FILE_CLOCK_MS ? change : undefined;
  }

  #marked(): Stray[] {
    return straysOf(this.#source).filter(({ at }) => at >= this.since - FILE_CLOCK_MS);
  }

  #say(strays: (Stray | undefined)[]): void {
    const inside = strays.find((stray) => stray?.sure)?.runId;
    const maybe_inside = inside ? undefined : strays.find(Boolean)?.runId;
    const { context } = this.#recorder;
    if (context.inside === inside && context.maybe_inside === maybe_inside) return;
    // A recorder that is itself inside has said so already.
    if (!outerRun()) this.#recorder.describe({ context: { inside, maybe_inside } });
  }
}

/** Before a run resumes a session: its agent's writing will cover what was done to that from inside an open shield. */
export function markIfStray(source: SessionSource): void {
  const change = source.lastChange();
  const stray = change && strayIn(source, change);
  if (stray) markStray(source, stray);
}
