// Holds a statement's commits against a clone and the runs.
import type { StatedCommit, Statement } from "../../../format/statement.ts";
import type { Clone } from "../../../git/clone.ts";
import { type CommitFacts, commitsIn, isCutOff } from "../../../git/history.ts";
import { counted } from "../../../lib/counted.ts";
import { Masker } from "../../../seal/masking/masker.ts";
import type { Problem } from "../../../verify/result.ts";
import { failed, unproven } from "../../../verify/verify.ts";
import { attribute, type CreditedCommit } from "../../attribution/attribute.ts";
import type { Edit, Evidence } from "../../attribution/evidence.ts";
import { Past } from "../../attribution/past.ts";
import { RecordedEvidence, shelfOf } from "../../attribution/recorded-evidence.ts";
import type { RecordedRun } from "../../attribution/recorded-run.ts";
import { stateCommit } from "../stated-commit.ts";
import { type Call, compareChange, compareLines, type Leeway, type LineComparison } from "./lines.ts";
import { RunPlaces } from "./places.ts";

export interface RunsAtHand {
  /** Those of the stated sessions that are here whole. */
  stated: RecordedRun[];
  /** Those that its signer had sealed by then, and it does not name. */
  others: RecordedRun[];
}

export type HeldCommits = { problems: Problem[]; agreed: number; allowed: number };

type Reading = { credited: CreditedCommit; commit: StatedCommit; leeway: Leeway };

export async function holdCommits(statement: Statement, clone: Clone, runs: RunsAtHand): Promise<HeldCommits> {
  const held: HeldCommits = { problems: [], agreed: 0, allowed: 0 };
  const commits = await commitsAtHand(clone, statement.commits);
  const absent = statement.commits.length - commits.length;
  if (absent > 0)
    held.problems.push(
      unproven(
        "NOT_RECOMPUTED",
        `this clone lacks ${counted(absent, "commit")} of the statement, or what came before. Fetch them`,
      ),
    );
  if (commits.length === 0) return held;

  const places = new RunPlaces(clone, await clone.worktrees());
  places.learnFromStatement(statement.commits, runs.stated);
  const changed = new Set<string>();
  const read = async (some: RecordedRun[]): Promise<Map<string, Reading>> => {
    for (const run of some) await places.learnFromFolder(run, [...changed], commits.at(-1)!.id);
    const readings = await readCommits(clone, commits, new RecordedEvidence([shelfOf(some)], places));
    for (const { credited } of readings.values()) for (const { diff } of credited.files) changed.add(diff.path);
    return readings;
  };
  const alone = await read(runs.stated);
  const here = new Set(runs.others.filter(({ head }) => places.has(head.cwd)).map(({ head }) => head.runId));
  // The signer's machine had the other runs too: they may explain a difference, or have been left out.
  const withOthers = runs.others.length > 0 ? await read([...runs.stated, ...runs.others]) : alone;

  const atHand = new Set(runs.stated.map(({ head }) => head.runId));
  const named = new Set(statement.sessions.flatMap((session) => session.runs.map(({ run_id }) => run_id)));
  for (const stated of statement.commits.filter(({ id }) => alone.has(id))) {
    const [own, all] = [alone.get(stated.id)!, withOthers.get(stated.id)!];
    const of = (text: string): string => `commit ${stated.id.slice(0, 12)}: ${text}`;
    const wrong = compareChange(stated, own.commit);
    if (wrong) held.problems.push(failed("STATEMENT_DIFFERS", of(wrong)));
    // A missing proof has been reported.
    if (wrong || [...stated.agent, ...stated.possible].some(({ run_id }) => !atHand.has(run_id))) continue;

    const [first, second] = [own, all].map(({ commit, leeway }) => compareLines(stated, commit, leeway));
    const { difference, allowed } = (first!.difference && !second!.difference ? second : first) as LineComparison;
    const omission = difference ? undefined : omissionIn(own, all, (runId) => !named.has(runId));
    if (difference) held.problems.push(failed("STATEMENT_DIFFERS", of(difference)));
    else if (omission && here.has(omission.runId))
      held.problems.push(
        failed("STATEMENT_DIFFERS", of(`it leaves out ${omission.runId}, which changed ${omission.path}`)),
      );
    // A folder that no stated run was in may be another worktree, or another project.
    else if (omission && (omission.spelled || runs.stated.length === 0))
      held.problems.push(
        unproven(
          "NOT_RECOMPUTED",
          of(`${omission.runId} may have changed ${omission.path}, if it ran in this repository`),
        ),
      );
    else {
      held.agreed++;
      held.allowed += allowed;
    }
  }
  return held;
}

async function commitsAtHand(clone: Clone, stated: StatedCommit[]): Promise<CommitFacts[]> {
  const found = await Promise.all(stated.map(({ id }) => clone.find(id)));
  const ids = stated.flatMap(({ id }, at) => (found[at] === id ? id : []));
  const commits = ids.length > 0 ? await commitsIn(clone, ids, ["--no-walk=unsorted"]) : [];
  const isCut = await Promise.all(commits.map((commit) => isCutOff(clone, commit)));
  return commits.filter((_, at) => !isCut[at]);
}

async function readCommits(clone: Clone, commits: CommitFacts[], evidence: Evidence): Promise<Map<string, Reading>> {
  const [masker, past] = [new Masker({}), new Past(clone, commits, evidence)];
  const readings = new Map<string, Reading>();
  for await (const credited of attribute(clone, commits, evidence)) {
    const commit = await stateCommit(clone, credited, masker, true);
    readings.set(commit.id, { credited, commit, leeway: await leewayFor(credited, evidence, past) });
  }
  return readings;
}

/**
 * Only the reflog tells which lines a file had before it was written whole. Without it, such a write may be credited
 * with more. It must still have a stated line, unless it came after the commit was first made, as before an amendment.
 */
async function leewayFor({ commit, files }: CreditedCommit, evidence: Evidence, past: Past): Promise<Leeway> {
  const calls = new Map<string, { edit: Edit; isBlind: boolean }>();
  for (const { diff } of files) {
    for (const path of new Set([diff.path, diff.from ?? diff.path])) {
      for (const edit of await evidence.editsOf(path)) {
        const isBlind = edit.kind === "file" && (await past.headAt(edit.worktree!, edit.at)) === undefined;
        calls.set(`${edit.origin.run.runId} ${edit.origin.event} ${diff.path}`, { edit, isBlind });
      }
    }
  }
  const callOf = ({ run_id, event, path }: Call) => calls.get(`${run_id} ${event} ${path}`);
  return {
    isCall: (line) => callOf(line) !== undefined && callOf(line)!.edit.origin.model === line.model,
    mayBeOlder(line, isCallStated) {
      const call = callOf(line);
      return call?.isBlind === true && (isCallStated || call.edit.at >= commit.authoredAt);
    },
  };
}

type Omission = { runId: string; path: string; spelled: boolean };

/** A run that the statement does not name, and that accounts for more of a line than those that it does. */
function omissionIn(own: Reading, all: Reading, isUnnamed: (runId: string) => boolean): Omission | undefined {
  let touched: Omission | undefined;
  for (const [file, { diff, lines, rest }] of all.credited.files.entries()) {
    const before = own.credited.files[file]!;
    for (const [at, credit] of [...lines, rest].entries()) {
      const former = (before.lines[at] ?? before.rest)?.class;
      if (!credit?.origin || !isUnnamed(credit.origin.run.runId) || former === "agent") continue;
      const [{ run, event }, { path }] = [credit.origin, diff];
      if (credit.class === "possible") {
        if (former === "unrecorded") touched ??= { runId: run.runId, path, spelled: false };
      } else if (!all.leeway.mayBeOlder({ run_id: run.runId, event, path }, false))
        return { runId: run.runId, path, spelled: true };
    }
  }
  return touched;
}
