// Seals what is new in the local sessions that may have worked on a repository.

import { existsSync } from "node:fs";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { sealAhead } from "../capture/archive/ahead.ts";
import { Stretch } from "../capture/archive/archive.ts";
import { type LiveNote, liveNotes } from "../capture/archive/live-notes.ts";
import { hasNews, stateOf, statesOf } from "../capture/archive/stretches.ts";
import { UnknownFormatError } from "../capture/logs/log-reader.ts";
import { ifThere } from "../capture/process/processes.ts";
import { END_OF_LOG } from "../capture/sessions/feed.ts";
import { LogFiles } from "../capture/sessions/log-files.ts";
import type { SessionSource } from "../capture/sessions/source.ts";
import { eachAtOnce } from "../lib/at-once.ts";
import { reasonOf } from "../lib/errors.ts";
import { rootOf } from "../review/gate/folders.ts";
import { recoverJournals } from "../seal/recover.ts";
import { recordedIn, storeAt } from "../store/store.ts";
import { Catalog, type ListedSession, type UnreadLog } from "./catalog.ts";
import type { Worktrees } from "./places.ts";
import { awaitRecorder, snapshotOf, until } from "./snapshots.ts";
import { Ties } from "./ties.ts";
import { logsOfUnreadAgents } from "./unread-agents.ts";

/** An agent may log a call a moment after it has begun it. Logs are looked at again this long after our start. */
const LATE_MS = 150;
/** The wait for that call where it is known that an agent started this command. */
const OWN_CALL_MS = 2000;
/** A session that was written so lately may be at work now. */
const ACTIVE_MS = 3_600_000;
const MOST_ACTIVE = 8;
/** The wait for another command that is sealing the same session. */
const BUSY_MS = 5000;
const MANY = 100;
const AT_ONCE = 4;

export interface Sealing {
  /** How many sessions of each agent concern the repository. */
  sessions: Map<string, number>;
  unread: UnreadLog[];
  /** Proofs, outside the store, of what other recorders have of the sessions that they hold. */
  snapshots: string[];
  /** The session that each of their proofs is of. A proof is outside the store if a recorder put it there. */
  proofs: Map<string, Omit<UnreadLog, "reason">>;
  /** The folders, outside the repository, of sessions that have worked on it. */
  otherFolders: Set<string>;
}

/** The sessions of the run `askedBy` count wherever they began. */
export async function sealSessions(
  worktrees: Worktrees,
  warn: (message: string) => void,
  askedBy?: string,
): Promise<Sealing> {
  await recoverJournals(warn);
  return new Sealer(worktrees, warn, askedBy).run();
}

const latestFirst = (a: ListedSession, b: ListedSession): number => b.known.writtenAt - a.known.writtenAt;

class Sealer {
  readonly #worktrees: Worktrees;
  readonly #warn: (message: string) => void;
  readonly #askedBy: string | undefined;
  readonly #catalog: Catalog;
  readonly #store = storeAt();
  /** By their names, the sessions that failed to be sealed this time, and those whose proof ends in an open call. */
  readonly #faults = new Map<string, string>();
  readonly #inCall = new Set<string>();

  constructor(worktrees: Worktrees, warn: (message: string) => void, askedBy?: string) {
    this.#worktrees = worktrees;
    this.#warn = warn;
    this.#askedBy = askedBy;
    this.#catalog = new Catalog(worktrees.repository);
  }

  async run(): Promise<Sealing> {
    await this.#awaitOwnRecorder();
    const ours = await this.#select(this.#catalog.list());
    const stored = new Set(ours.length > MANY ? await recordedIn(this.#store) : []);
    const isThere = (proof: string): boolean => stored.has(proof) || existsSync(proof);
    const due = ours.filter(({ known }) => known.fault === undefined && !known.proofs?.every(isThere));
    if (due.length > MANY) this.#warn(`looking through ${due.length} of this repository's sessions. This is done once`);
    // The latest first, and several at once, since each waits for the disk.
    await eachAtOnce(this.#sealAhead(due.sort(latestFirst)), AT_ONCE, (session) => this.#seal(session));
    await this.#sealLate(ours.filter(({ known }) => Date.now() - known.writtenAt < ACTIVE_MS));

    const sealing: Sealing = {
      sessions: new Map(),
      unread: await logsOfUnreadAgents(this.#worktrees, this.#catalog),
      snapshots: [],
      proofs: new Map(),
      otherFolders: new Set(),
    };
    await this.#takeSnapshots(ours, sealing);
    for (const { agent, name: log, known } of ours) {
      const { writtenAt, proofs = [], fault: reason = this.#faults.get(log) } = known;
      sealing.sessions.set(agent.name, (sealing.sessions.get(agent.name) ?? 0) + 1);
      if (reason !== undefined) sealing.unread.push({ log, reason, writtenAt });
      if (known.tied) sealing.otherFolders.add(rootOf(known.cwd));
      for (const proof of proofs) sealing.proofs.set(proof, { log, writtenAt });
    }
    this.#catalog.save();
    return sealing;
  }

  #isHere = ({ cwd, runId }: { cwd?: string; runId?: string }): boolean =>
    (runId !== undefined && runId === this.#askedBy) || (cwd !== undefined && this.#worktrees.concerns(rootOf(cwd)));

  /** Under `run`, a log that its recorder has yet to find would be sealed here, and again there. */
  async #awaitOwnRecorder(): Promise<void> {
    const hasOurCall = (): boolean => {
      const notes = liveNotes().filter(this.#isHere);
      return notes.length === 0 || notes.some(({ sessions }) => sessions.some(({ busy }) => busy));
    };
    if (process.env.RUNPROOF_JOB || this.#askedBy) await until(hasOurCall, OWN_CALL_MS);
  }

  async #select(all: ListedSession[]): Promise<ListedSession[]> {
    const ties = new Ties(this.#worktrees);
    const here = new Map<string | undefined, boolean>();
    const isHere = ({ known }: ListedSession): boolean =>
      here.get(known.cwd) ?? here.set(known.cwd, this.#isHere(known)).get(known.cwd)!;
    for (const session of all) {
      const { known } = session;
      const source = known.tied === undefined && !isHere(session) && session.source();
      if (!source) continue;
      await ties.examine(source, known);
      this.#catalog.touch();
    }
    return all.filter((session) => session.known.tied || isHere(session));
  }

  /** Gives all these sessions. If they are many, most of them have been sealed by then. */
  async *#sealAhead(due: ListedSession[]): AsyncGenerator<ListedSession> {
    const held = new Set(liveNotes().flatMap(({ sessions }) => sessions.map(({ key }) => key)));
    const plain = new Map<SessionSource, ListedSession>();
    for (const session of due) {
      const source = due.length > AT_ONCE && ifThere(() => session.source());
      if (source && !held.has(source.key) && ifThere(() => statesOf(source, this.#store))?.length === 0)
        plain.set(source, session);
      else yield session;
    }
    for await (const [source, { isInCall, warnings }] of sealAhead([...plain.keys()], {})) {
      for (const warning of warnings) this.#warn(warning);
      if (isInCall) this.#inCall.add(source.name);
      yield plain.get(source)!;
    }
  }

  async #seal({ name, known, source: open }: ListedSession): Promise<void> {
    const source = open();
    known.proofs = undefined;
    this.#faults.delete(name);
    this.#catalog.touch();
    if (!source) return;
    const isRecorded = (): boolean =>
      liveNotes().some(({ sessions }) => sessions.some(({ key, lacksStart }) => key === source.key && !lacksStart));
    try {
      Object.assign(known, source.stat());
      const isDone = async (): Promise<boolean> => {
        if (isRecorded()) return true;
        known.proofs = await this.#proofsOf(source);
        return known.proofs !== undefined;
      };
      if (!(await until(isDone, BUSY_MS))) this.#faults.set(name, "another command is sealing it. Try again shortly");
    } catch (error) {
      if (error instanceof UnknownFormatError) known.fault = reasonOf(error);
      else this.#faults.set(name, reasonOf(error));
    }
  }

  /** The proofs that hold all of a session, sealed now if need be. Undefined while another process has it. */
  async #proofsOf(source: SessionSource): Promise<string[] | undefined> {
    if (await hasNews(source, this.#store)) {
      const elsewhere = statesOf(source, this.#store).find(
        ({ proofs = [], begun, history, readAt = Infinity }) =>
          proofs.length > 0 && !begun && proofs.every((proof) => existsSync(proof)) && !source.hasNews(history, readAt),
      );
      if (elsewhere) return elsewhere.proofs;
      const stretch = await Stretch.open(source, { onWarning: this.#warn });
      if (!stretch) return undefined;
      await stretch.seal(END_OF_LOG);
      if (stretch.session.busy) this.#inCall.add(source.name);
    }
    const { proofs = [] } = await stateOf(source, this.#store);
    return proofs.map((proof) => this.#store.pathOf(basename(proof)));
  }

  /** The call that started this command may have edited files too, and may not have been in its log yet. */
  async #sealLate(active: ListedSession[]): Promise<void> {
    const sealGrown = async (session: ListedSession): Promise<void> => {
      const now = session.source()?.stat();
      if (now && (now.size !== session.known.size || now.writtenAt !== session.known.writtenAt))
        await this.#seal(session);
    };
    const latest = active.sort(latestFirst).slice(0, MOST_ACTIVE);
    if (latest.length > 0 && performance.now() < LATE_MS) await sleep(LATE_MS - performance.now());
    // Some agents tell their commands which session they are part of.
    const values = new Set(Object.values(process.env));
    for (const session of latest) {
      const isInCall = (): boolean =>
        this.#inCall.has(session.name) ||
        liveNotes().some(({ sessions }) => sessions.some(({ name, busy }) => busy && name === session.name));
      await until(() => sealGrown(session).then(() => !values.has(session.known.id) || isInCall()), OWN_CALL_MS);
    }
  }

  async #takeSnapshots(ours: ListedSession[], sealing: Sealing): Promise<void> {
    const notes = liveNotes();
    const listed = new Map(notes.length > 0 ? ours.map((session) => [session.name, session]) : []);
    for (const note of notes) {
      const held = note.sessions.filter(({ name }) => listed.has(name) || this.#isHere(note));
      // `run --session` can follow a log where no agent keeps one.
      const sources = held.map(({ name }) => listed.get(name)?.source() ?? new LogFiles(name));
      if (sources.length > 0) await this.#takeSnapshot(note, sources, sealing);
    }
    // A recorder may have sealed its run, or let go of a session, in the meantime.
    const stillHeld = new Set(liveNotes().flatMap(({ sessions }) => sessions.map(({ name }) => name)));
    for (const session of ours) {
      const { name, known } = session;
      if (!known.proofs && !known.fault && !this.#faults.has(name) && !stillHeld.has(name)) await this.#seal(session);
    }
  }

  async #takeSnapshot(note: LiveNote, sources: SessionSource[], { unread, snapshots, proofs }: Sealing): Promise<void> {
    const miss = (missed: SessionSource[], reason: string): void =>
      void unread.push(...missed.map(({ name: log }) => ({ log, reason, writtenAt: Date.now() })));
    try {
      const behind = await awaitRecorder(note, sources);
      const snapshot = await snapshotOf(note);
      if (snapshot) snapshots.push(snapshot);
      miss(
        behind,
        "its recorder has not read its latest lines, and may be suspended. Resume it, and run `runproof push`",
      );
      for (const source of sources) {
        const earlier = statesOf(source).flatMap((state) => state.proofs ?? []);
        for (const proof of earlier) proofs.set(proof, { log: source.name, writtenAt: Date.now() });
      }
    } catch (error) {
      // A recorder that has just sealed its run has removed its journal.
      if (!liveNotes().some(({ runId }) => runId === note.runId)) return;
      miss(sources, reasonOf(error));
      this.#warn(`the session in ${sources[0]!.name} is left out: ${reasonOf(error)}`);
    }
  }
}
