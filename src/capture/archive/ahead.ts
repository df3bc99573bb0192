// Seals many sessions ahead of a caller who goes through them in turn. Two threads take them from one list, and each
// has several under way, since a session waits for the disk more than once. Whatever is out of the ordinary is left to
// the caller: a database, a long log, a session that another recorder has, and any that fails.
import { setTimeout as sleep } from "node:timers/promises";
import { serve, Thread } from "../../lib/thread.ts";
import { draftsElsewhere, removeOwnDrafts } from "../../seal/proof-file.ts";
import type { RecordingOptions } from "../../seal/recorder.ts";
import type { Sealed } from "../../seal/seal.ts";
import { END_OF_LOG } from "../sessions/feed.ts";
import { LogFiles } from "../sessions/log-files.ts";
import type { SessionSource } from "../sessions/source.ts";
import { archiveOf, queueSealed, Stretch } from "./archive.ts";
import { hasNews } from "./stretches.ts";

const AT_ONCE = 8;
/** A longer log has threads of its own, and may need much memory. */
const MOST_BYTES = 8 * 2 ** 20;
/** Fewer logs are done before a second thread has warmed up. */
const WORTH_A_THREAD = 100;
const REPORT_MS = 20;
/** A thread that has not answered after so many waits has died. */
const MOST_WAITS = 3000;

type Options = Pick<RecordingOptions, "out" | "agentId" | "project" | "mask">;

export interface Outcome {
  /** False if the session is left to the caller. */
  isDone: boolean;
  sealed?: Sealed;
  /** Whether its proof ends in an open call. */
  isInCall?: boolean;
  warnings: string[];
}

const LEFT: Outcome = { isDone: false, warnings: [] };

/** `taken` counts the logs that either thread has begun. */
type Work = { logs: string[]; options: Options; taken: Int32Array };
type Finish = (at: number, outcome: Outcome) => void;
type Question = { isEnding?: boolean };
type Report = { finished: Parameters<Finish>[]; isOver: boolean };

/** Gives each session in its order, once any proof of it is on the disk. */
export async function* sealAhead(
  sources: SessionSource[],
  { out, agentId, project, mask }: Options,
): AsyncGenerator<[SessionSource, Outcome]> {
  // A log that its agent is moving may be listed twice.
  const keys = new Set<string>();
  const logs = sources.filter((source) => source instanceof LogFiles && !keys.has(source.key) && keys.add(source.key));
  const taken = new Int32Array(new SharedArrayBuffer(4));
  const work: Work = { logs: logs.map(({ name }) => name), options: { out, agentId, project, mask }, taken };
  const awaited = new Map<number, (outcome: Outcome) => void>();
  const outcomes = new Map(logs.map((log, at) => [log, new Promise<Outcome>((resolve) => awaited.set(at, resolve))]));
  const finish: Finish = (at, outcome) => {
    awaited.get(at)!(outcome);
    awaited.delete(at);
  };
  let inThread: Promise<void> | undefined;
  const onNews = (): void => {
    if (logs.length - Atomics.load(taken, 0) >= WORTH_A_THREAD) inThread ??= sealInThread(work, finish);
  };
  const sealing = sealShare(work, finish, onNews)
    .then(() => inThread)
    .then(() => awaited.forEach((resolve) => void resolve(LEFT)));
  try {
    for (const source of sources) {
      yield [source, (await outcomes.get(source)) ?? LEFT];
      outcomes.delete(source);
    }
  } finally {
    Atomics.store(taken, 0, logs.length);
    await sealing;
  }
}

/** Seals logs until the list has none left. */
async function sealShare({ logs, options, taken }: Work, finish: Finish, onNews?: () => void): Promise<void> {
  const sealInTurn = async (): Promise<void> => {
    for (let at = Atomics.add(taken, 0, 1); at < logs.length; at = Atomics.add(taken, 0, 1))
      finish(at, await sealLog(new LogFiles(logs[at]!), options, onNews));
  };
  await Promise.all(Array.from({ length: AT_ONCE }, sealInTurn));
}

async function sealLog(source: LogFiles, options: Options, onNews?: () => void): Promise<Outcome> {
  const warnings: string[] = [];
  try {
    await queueSealed(source, options);
    if (!(await hasNews(source, archiveOf(options)))) return { isDone: true, warnings };
    if ((source.stat()?.size ?? 0) > MOST_BYTES) return LEFT;
    onNews?.();
    const stretch = await Stretch.open(source, { ...options, onWarning: (message) => warnings.push(message) });
    const sealed = await stretch?.seal(END_OF_LOG);
    return { isDone: stretch !== undefined, sealed, isInCall: stretch?.session.busy, warnings };
  } catch {
    // The caller's own try will say what is wrong.
    return { isDone: false, warnings };
  }
}

/** To lose the thread is as safe as a kill, so this never fails. */
async function sealInThread(work: Work, finish: Finish): Promise<void> {
  const thread = await Thread.start<Question, Report>("./seal-worker.js", work);
  if (!thread) return;
  const removeDrafts = (): void => {
    thread.ask({ isEnding: true });
    while (thread.untaken > 0) thread.take();
  };
  draftsElsewhere.add(removeDrafts);
  for (let isOver = false; !isOver; ) {
    thread.ask({});
    // To block for the answer would stop this thread's own share.
    for (let waits = 0; waits === 0 || (thread.backlog > 0 && waits < MOST_WAITS); waits++) await sleep(REPORT_MS);
    if (thread.backlog > 0) break;
    const report = thread.take();
    for (const one of report.finished) finish(...one);
    isOver = report.isOver;
  }
  draftsElsewhere.delete(removeDrafts);
  await thread.stop();
}

/** The second thread's side. It begins at the first question, and answers each with what it has finished since. */
export function serveSealing(): void {
  serve((work: Work) => {
    const finished: Report["finished"] = [];
    let [hasBegun, isOver] = [false, false];
    return ({ isEnding }: Question): Report => {
      if (isEnding) removeOwnDrafts();
      else if (!hasBegun) sealShare(work, (...one) => finished.push(one)).then(() => (isOver = true));
      hasBegun = true;
      return { finished: finished.splice(0), isOver };
    };
  });
}
