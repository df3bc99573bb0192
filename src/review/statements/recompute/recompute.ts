// Works a statement out again from the private proofs. What differs fails it, and what cannot be worked out is unproven.
import type { StatedFinding, StatedSession, Statement } from "../../../format/statement.ts";
import type { Clone } from "../../../git/clone.ts";
import type { Problem } from "../../../verify/result.ts";
import type { RecordedRun } from "../../attribution/recorded-run.ts";
import type { Placer } from "../../gate/folders.ts";
import type { Policy } from "../../gate/policy.ts";
import { judgeSession } from "../../gate/session.ts";
import { holdCommits } from "./commits.ts";
import { placersFor } from "./places.ts";
import type { GivenProofs } from "./proofs.ts";
import { differs, holdRuns, notRecomputed, ofSession, withoutClone } from "./runs.ts";

export interface Sources {
  /** The statement's key. */
  signer: string;
  proofs: GivenProofs<RecordedRun>;
  /** One with the statement's rules, if it was found. */
  policy: Policy | undefined;
  clone: Clone | undefined;
}

/** How many of each were worked out again and agree. */
export interface Recomputed {
  runs: number;
  /** Those whose findings agree too. */
  sessions: number;
  commits: number;
  /** Lines that a write of a whole file is credited with here, for want of a reflog, and not in the statement. */
  allowedLines: number;
}

export async function recompute(
  statement: Statement,
  sources: Sources,
): Promise<{ problems: Problem[]; recomputed: Recomputed }> {
  const { signer, proofs, policy, clone } = sources;
  const { problems, agreed, sessions, others } = await holdRuns(statement, signer, proofs);
  const recomputed: Recomputed = { runs: agreed, sessions: 0, commits: 0, allowedLines: 0 };
  if (!policy && sessions.length > 0)
    problems.push(notRecomputed("no policy with its rules was found, so its findings are unchecked. Give --policy"));
  for (const { session, runs, gap } of sessions) {
    if (gap) continue;
    const problem = await wrongFinding(session, runs, statement, sources);
    if (problem) problems.push(ofSession(session, problem));
    else if (policy) recomputed.sessions++;
  }

  if (clone) {
    const unnamed: RecordedRun[] = [];
    for (const { file } of others) unnamed.push(await proofs.read(file));
    const held = await holdCommits(statement, clone, { stated: sessions.flatMap(({ runs }) => runs), others: unnamed });
    problems.push(...held.problems);
    Object.assign(recomputed, { commits: held.agreed, allowedLines: held.allowed });
  } else problems.push(...withoutClone(statement));
  return { problems, recomputed };
}

async function wrongFinding(
  session: StatedSession,
  runs: RecordedRun[],
  { commits }: Statement,
  { proofs, policy, clone }: Sources,
): Promise<Problem | undefined> {
  if (!policy) return undefined;
  const cuts = new Map(
    session.runs.map((run, at) => [runs[at]!.head.file, run.entry_hash ? run.counts.events : undefined]),
  );
  const textOf = ({ rule, run_id, event }: StatedFinding): string => `${rule} at event ${event} of ${run_id}`;
  const verify = proofs.verifier((file) => cuts.get(file));
  const judge = (place?: Placer) => judgeSession([...cuts.keys()], policy, verify, place);
  const { likely, sure } = await placersFor(policy.changes || policy.reads ? clone : undefined, commits, runs);
  const findings = await judge(likely);
  const [said, real] = [new Set(session.findings.map(textOf)), new Set(findings.map(textOf))];
  const omitted = [...real].find((one) => !said.has(one));
  if (omitted) {
    const certain = (await judge(sure)).map(textOf).find((one) => real.has(one) && !said.has(one));
    return certain
      ? differs(`it leaves out a finding: ${certain}`)
      : notRecomputed(`it leaves out a finding, ${omitted}, unless that path lay in a worktree that is not known here`);
  }
  // A proof can gain an anchor after it was stated, and the signer's machine knew more worktrees.
  const mayBeGone = /^(ledger|timestamp|changes|reads)$/;
  const invented = session.findings.find((one) => !real.has(textOf(one)) && !mayBeGone.test(one.rule));
  return invented && differs(`the proofs do not give its finding ${textOf(invented)}`);
}
