// The run from inside whose shield a push is asked for. Its agent can make git answer anything, and so make its own
// lines look like no one's. So nothing is signed without that run, and each commit that is stated names it.
import { existsSync } from "node:fs";
import { liveNotes } from "../capture/archive/live-notes.ts";
import type { StatedCommit, StatedTouch } from "../format/statement.ts";
import { RunProofError } from "../lib/errors.ts";
import type { RecordedRun } from "../review/attribution/recorded-run.ts";
import type { Sessions } from "../review/attribution/sessions.ts";
import { isSameFinding } from "../review/gate/commit-record.ts";
import { NESTED_WORKTREE, type Placer } from "../review/gate/folders.ts";
import type { Policy } from "../review/gate/policy.ts";
import type { SessionFinding } from "../review/gate/session.ts";
import { journalPath } from "../seal/journal.ts";
import { readSnapshot } from "./proof-runs.ts";
import type { Sealing } from "./sealing.ts";
import { snapshotOf } from "./snapshots.ts";

/** Stands for words that may quote another session. */
export const NOT_SHOWN = "the details are not shown inside a shielded run";

/**
 * Its run so far, if the snapshots lack it, as they do until its log is found. Throws unless the run is whole.
 * A run of spans or of checks alone follows no log, and is in no statement until it is sealed.
 */
export async function missingAsker(
  runId: string,
  { unread }: Sealing,
  snapshots: RecordedRun[],
): Promise<RecordedRun[]> {
  const note = liveNotes().find((one) => one.runId === runId);
  if (!existsSync(journalPath(runId))) throw unsigned("it has ended, or has a signer of its own");
  const missed = unread.find(({ log }) => note?.sessions.some(({ name }) => name === log));
  if (missed) throw unsigned(`its recorder lacks some of ${missed.log}`);
  if (!note || snapshots.some(({ head }) => head.runId === runId)) return [];
  const snapshot = await snapshotOf(note);
  if (!snapshot) throw unsigned("its journal is empty");
  return [await readSnapshot(snapshot)];
}

const unsigned = (reason: string): RunProofError =>
  new RunProofError(`nothing is signed for this run, since ${reason}. Run \`runproof push\` outside the run`);

export type Judging = (policy: Policy, place: Placer) => Promise<SessionFinding[]>;

/**
 * A made-up worktree or a link would move a denied path out of its pattern. So paths below the folder that the recorder
 * signed are held against the `deny` lists as they were written too, unless they lie where agents make worktrees.
 */
export async function judgeBothWays(policy: Policy, place: Placer, judge: Judging): Promise<SessionFinding[]> {
  const findings = await judge(policy, place);
  const [changes, reads] = [policy.changes, policy.reads].map((lists) => lists?.deny && { deny: lists.deny });
  if (!changes && !reads) return findings;
  const more = await judge({ ...policy, changes, reads }, (path, top) => {
    const below = path.slice(top.length);
    return path.startsWith(top) && !NESTED_WORKTREE.test(below) ? below : undefined;
  });
  return [...findings, ...more.filter((one) => !findings.some((known) => isSameFinding(known, one)))];
}

/** An asker is named as a run that may have changed no file in particular. */
export const askersOf = ({ possible }: StatedCommit): string[] =>
  possible.flatMap(({ run_id, files }) => (files.length === 0 ? run_id : []));

/** The same commit, tied also to each of these runs that is here and whose session has none of its lines. */
export function withAskers(commit: StatedCommit, runIds: string[], sessions: Sessions): StatedCommit {
  const named = new Set([...commit.agent, ...commit.possible].map(({ run_id }) => sessions.sessionOf(run_id)));
  const added = [...new Set(runIds)]
    .filter((runId) => sessions.sessionOf(runId) !== undefined && !named.has(sessions.sessionOf(runId)))
    .map((run_id): StatedTouch => ({ run_id, event: 1, files: [] }));
  return { ...commit, possible: [...commit.possible, ...added] };
}
