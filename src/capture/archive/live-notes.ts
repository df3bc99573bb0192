// What `run` and `watch` tell other commands of the sessions that they hold. With a note and its journal, a push can
// state a session that is still being recorded. Nothing is asked of the recorder, which may be suspended.
import { readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { JOURNAL_SUFFIX, notePath } from "../../seal/journal.ts";
import type { Recorder } from "../../seal/recorder.ts";
import { homePaths, makePrivateFolder } from "../../store/folders.ts";
import { ifThere } from "../process/processes.ts";
import type { SessionFeed } from "../sessions/feed.ts";
import type { SessionSource } from "../sessions/source.ts";
import { type Accounted, markRecorded } from "../strays/marks.ts";

export interface HeldSession {
  name: string;
  key: string;
  /** The session's size and time when the recorder last began a reading, all of which is in the journal. */
  read?: ReturnType<SessionSource["stat"]>;
  /** Whether a call awaits its result. */
  busy: boolean;
  /** The session began before the recording, and its start is in no proof. */
  lacksStart?: boolean;
}

export interface LiveNote {
  runId: string;
  /** The public key that the journal belongs to. */
  signer: string;
  /** The folder in which `run` started its agent. */
  cwd?: string;
  sessions: HeldSession[];
}

/** The recorder's side. A note that cannot be written never stops a recording. */
export class NoteKeeper {
  readonly #note: LiveNote;
  #written: string | undefined;
  readonly #beganAt = Date.now();
  /** The sessions that `run` has read more of since the last `write`. */
  readonly #recorded = new Map<SessionSource, Accounted>();

  constructor({ runId, publicKey }: Recorder, cwd?: string) {
    this.#note = { runId, signer: publicKey, cwd, sessions: [] };
  }

  /** Polls a session, and says whether it grew. Others learn of that at the next `write`. */
  async poll(source: SessionSource, feed: SessionFeed, lacksStart?: boolean): Promise<boolean> {
    const read = ifThere(() => source.stat());
    const { name, key } = source;
    const place = (): number => this.#note.sessions.findIndex((held) => held.key === key);
    const isNews = this.#note.cwd !== undefined && !isDeepStrictEqual(read, this.#note.sessions[place()]?.read);
    const grew = await (isNews ? this.recording(source, () => feed.poll()) : feed.poll());
    const at = place();
    this.#note.sessions[at < 0 ? this.#note.sessions.length : at] = { name, key, read, busy: feed.busy, lacksStart };
    return grew;
  }

  /** For a reading by `run`. What the session held when that began is then no stray. */
  async recording<T>(source: SessionSource, read: () => Promise<T>): Promise<T> {
    const [at, change] = [Date.now(), ifThere(() => source.lastChange())];
    const result = await read();
    if (change) this.#recorded.set(source, { stamp: change.stamp, at });
    return result;
  }

  write(): void {
    for (const [source, read] of this.#recorded) ifThere(() => markRecorded(source, read, this.#beganAt));
    this.#recorded.clear();
    const [text, path] = [JSON.stringify(this.#note), notePath(this.#note.runId)];
    if (text === this.#written) return;
    ifThere(() => {
      makePrivateFolder(homePaths().state);
      writeFileSync(`${path}.new`, text, { mode: 0o600 });
      renameSync(`${path}.new`, path);
      this.#written = text;
    });
  }

  remove(): void {
    ifThere(() => rmSync(notePath(this.#note.runId)));
  }
}

/** The notes of the runs that are being recorded now. Recover journals first, or a killed recorder's is among them. */
export function liveNotes(): LiveNote[] {
  const journals = ifThere(() => readdirSync(homePaths().journals)) ?? [];
  return journals.flatMap((name) => {
    const path = notePath(name.slice(0, -JOURNAL_SUFFIX.length));
    return (name.endsWith(JOURNAL_SUFFIX) && ifThere(() => JSON.parse(readFileSync(path, "utf8")))) || [];
  });
}

/** Whether the journal has all that the session held at a `stat`. */
export function hasRead({ read }: HeldSession, stat: HeldSession["read"]): boolean {
  if (!stat || !read) return !stat;
  return read.writtenAt > stat.writtenAt || (read.writtenAt === stat.writtenAt && read.size >= stat.size);
}
