import { now } from "../../format/time.ts";
import { reasonOf } from "../../lib/errors.ts";
import type { Lock } from "../../lib/files/lock.ts";
import { KEY_IN_LOG, KeyWatch } from "../../seal/receipts/key-watch.ts";
import type { Recorder } from "../../seal/recorder.ts";
import { filesOf, type Sealed } from "../../seal/seal.ts";
import { type Account, withRightsOf, withRightsOfAsync } from "../../store/account.ts";
import { NoteKeeper } from "../archive/live-notes.ts";
import { isSealedUpTo, latestProofHash, lockSession, noteStretch, storedSecretsOf } from "../archive/stretches.ts";
import type { Fault } from "../process/child.ts";
import type { Job } from "../process/job.ts";
import { type Finished, SessionFeed, type SessionOptions } from "../sessions/feed.ts";
import { Turns } from "../sessions/turns.ts";
import type { FoundLog, LogFinder, LogSearch } from "./log-finder.ts";

interface FollowedSession extends FoundLog {
  feed: SessionFeed;
  /** Keeps `watch` and `import --all` from sealing the same events. */
  lock?: Lock;
  lacksStart?: boolean;
  finished?: Finished;
  broken?: true;
}

type Reading = (session: FollowedSession) => Promise<void>;

interface FollowerOptions extends Pick<SessionOptions, "agentId" | "project" | "receipts"> {
  account: Account;
  receiptKey?: string;
  onLog?(name: string): void;
  warn(message: string): void;
}

/**
 * Records the sessions that a job turns out to have, in the order in which their records were written. A log that
 * cannot be read never stops the agent.
 */
export class Follower {
  /** Why the record is not whole, if it is not. */
  fault: Fault | undefined;
  readonly #recorder: Recorder;
  readonly #finder: LogFinder;
  readonly #options: FollowerOptions;
  readonly #sessions: FollowedSession[] = [];
  readonly #turns = new Turns<FollowedSession>();
  readonly #note: NoteKeeper;
  #active = false;

  constructor(recorder: Recorder, finder: LogFinder, options: FollowerOptions) {
    this.#recorder = recorder;
    this.#finder = finder;
    this.#options = options;
    this.#note = new NoteKeeper(recorder, process.cwd());
    this.#note.write();
  }

  /** Says whether the agent is still at work: a log grew, or a call awaits its result. */
  async poll(job: Job): Promise<boolean> {
    this.#active = false;
    await withRightsOfAsync(this.#options.account, () => this.#turns.look(this.#poll));
    const [horizon, known, { waiting }] = [now(), this.#sessions.length, this.#turns];
    // A new record may follow from a session that has not been found yet, as when an agent runs another.
    await this.#adopt(job, waiting ? "urgent" : "routine");
    if (waiting || this.#sessions.length > known) await this.#take(this.#poll, horizon);
    this.#note.write();
    return this.#active || this.#turns.waiting;
  }

  /** Reads what is left. The sessions come in the order in which they were found. */
  async finish(job: Job): Promise<Finished[]> {
    await this.#adopt(job, "last");
    await this.#take(this.#poll);
    await this.#take(this.#finish);
    this.#note.write();
    const { doubtful, unexplained } = this.#finder;
    if (unexplained.size > 0)
      this.#options.warn(`left out, as no agent's process explains it: ${[...unexplained].join(", ")}`);
    if (!this.#sessions.some(({ feed }) => feed.toldAnything)) {
      this.#fail(this.#finder.whyNone());
    } else if (doubtful.size > 0) {
      this.#options.warn(
        `left out, as another agent in the same folder may have written it: ${[...doubtful].join(", ")}`,
      );
    }
    return this.#sessions.flatMap(({ finished }) => finished ?? []);
  }

  /** Lets go of the sessions, and notes how much of each a proof holds. */
  async release(sealed?: Sealed): Promise<void> {
    for (const { source, cursor, lock, finished, feed } of this.#sessions.splice(0)) {
      lock?.release();
      if (!sealed || !finished || feed.events === 0) continue;
      const secrets = await this.#recorder.storedSecrets();
      for (const path of filesOf(sealed))
        await noteStretch(source, cursor, finished.cursor, { ...sealed, path }, secrets).catch(this.#warnOf);
    }
    this.#note.remove();
  }

  async #adopt(job: Job, search: LogSearch): Promise<void> {
    const { account, agentId, project, receipts, receiptKey } = this.#options;
    for (const found of withRightsOf(account, () => this.#finder.find(job, search))) {
      const through = receiptKey === undefined ? undefined : this.#watchingFor(new KeyWatch(receiptKey));
      const options = { cursor: found.cursor, live: true, agentId, project, receipts, through };
      const session = this.#turns.add((turn) => ({
        ...found,
        feed: new SessionFeed(this.#recorder, found.source, { ...options, turn }),
      }));
      this.#sessions.push(session);
      this.#options.onLog?.(found.source.name);
      try {
        // A session whose start is in no proof is due whole, so it is left free for others to seal.
        session.lacksStart = !isSealedUpTo(found.source, found.cursor);
        if (session.lacksStart) this.#recorder.describe({ context: { lacks_start: true } });
        else session.lock = await lockSession(found.source);
        // The logs are studied as well, since the agent may have gone on unrecorded.
        for (const stored of storedSecretsOf(found.source)) await this.#recorder.recall(stored);
        const continues = this.#sessions.length === 1 && found.cursor !== undefined && latestProofHash(found.source);
        if (continues) this.#recorder.describe({ context: { continues } });
      } catch (error) {
        this.#warnOf(error);
      }
    }
  }

  #take(read: Reading, horizon?: string): Promise<void> {
    return withRightsOfAsync(this.#options.account, () => this.#turns.take(read, horizon));
  }

  readonly #poll = this.#untilBroken(async ({ source, feed, lacksStart }) => {
    if ((await this.#note.poll(source, feed, lacksStart)) || feed.busy) this.#active = true;
  });

  readonly #finish = this.#untilBroken(async (session) => {
    session.finished = await this.#note.recording(session.source, () => session.feed.finish());
  });

  #untilBroken(read: Reading): Reading {
    return async (session) => {
      if (session.broken) return;
      await read(session).catch((error) => {
        session.broken = true;
        this.#fail(`the recording of ${session.source.name} stopped: ${reasonOf(error)}`);
      });
    };
  }

  #fail(reason: string): void {
    this.fault ??= { reason, exitCode: 1 };
    this.#recorder.describe({ context: { capture: "logged" } });
  }

  #watchingFor(key: KeyWatch): SessionOptions["through"] {
    const { warn } = this.#options;
    return async function* (chunks) {
      for await (const chunk of chunks) {
        if (key.sees(chunk)) warn(KEY_IN_LOG);
        yield chunk;
      }
    };
  }

  readonly #warnOf = (error: unknown): void => this.#options.warn(reasonOf(error));
}
