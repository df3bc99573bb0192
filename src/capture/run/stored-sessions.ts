import type { Variables } from "../../agents/launcher.ts";
import { ifThere } from "../process/processes.ts";
import { type LocalAgent, sessionFiles } from "../sessions/places.ts";
import type { StoredSession } from "../sessions/source.ts";
import { sessionsIn } from "../sessions/stores.ts";

/** Tells which of an agent's stored sessions have changed since this was made. */
export class StoredSessions {
  readonly #list: () => StoredSession[];
  readonly #before: Map<string, { stamp: string; cursor: unknown }>;

  constructor(agent: LocalAgent, env: Variables) {
    this.#list = () => sessionsIn(sessionFiles(agent, env).stored, agent);
    this.#before = new Map(
      this.#list().map((source) => [source.key, { stamp: stampOf(source), cursor: ifThere(() => source.cursorNow()) }]),
    );
  }

  /** Each with what it held before, if it was there. */
  changed(): { source: StoredSession; cursor: unknown }[] {
    return this.#list().flatMap((source) => {
      const before = this.#before.get(source.key);
      return before?.stamp === stampOf(source) ? [] : { source, cursor: before?.cursor };
    });
  }
}

const stampOf = (source: StoredSession): string => JSON.stringify(ifThere(() => source.stat()) ?? null);
