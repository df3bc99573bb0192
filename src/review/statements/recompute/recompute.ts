// Works a statement out again from the private proofs. What differs fails it, and what cannot be worked out is unproven.
import { isDeepStrictEqual } from "node:util";
import type { StatedFinding, StatedRun, StatedSession, Statement } from "../../../format/statement.ts";
import type { Clone } from "../../../git/clone.ts";
import { counted } from "../../../lib/counted.ts";
import type { Problem } from "../../../verify/result.ts";
import { failed, unproven } from "../../../verify/verify.ts";
import type { RecordedRun } from "../../attribution/recorded-run.ts";
import type { Placer } from "../../gate/folders.ts";
import type { Policy } from "../../gate/policy.ts";
import { judgeSession } from "../../gate/session.ts";
import { holdCommits } from "./commits.ts";
import { placersFor } from "./places.ts";
import type { GivenProof, GivenProofs } from "./proofs.ts";

export interface Sources {
  /** The statement's key. */
  signer: string;
  proofs: GivenProofs;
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

const differs = (message: string): Problem => failed("STATEMENT_DIFFERS", message);
const notRecomputed = (message: string): Problem => unproven("NOT_RECOMPUTED", message);

export async function recompute(
  statement: Statement,
  sources: Sources,
): Promise<{ problems: Problem[]; recomputed: Recomputed }> {
  const { proofs, policy, clone } = sources;
  const problems: Problem[] = [];
  const recomputed: Recomputed = { runs: 0, sessions: 0, commits: 0, allowedLines: 0 };
  const found = new Map<StatedRun, RecordedRun>();
  const listed = [...statement.sessions.flatMap(({ runs }) => runs), ...statement.checked];
  const missing = new Set<string>();
  for (const stated of listed) {
    const run = await proofs.runStatedAs(stated);
    if (run === "missing") missing.add(stated.run_id);
    else if (run === "other") problems.push(differs(`${stated.run_id} does not start with the events that it claims`));
    else if (stated.entry_hash && stated.inner !== run.stated.inner)
      problems.push(notRecomputed(`who wrote the log of ${stated.run_id} was judged otherwise by the time it ended`));
    else {
      found.set(stated, run);
      const fact = factThatDiffers(stated, run.stated, statement.signed_at);
      if (stated.entry_hash && hadEnded(run, proofs, statement.signed_at))
        problems.push(differs(`it covers only the start of ${stated.run_id}, which had ended`));
      else if (fact)
        problems.push(differs(`what it claims as ${fact} of ${stated.run_id} is not what the proof shows`));
      else recomputed.runs++;
    }
  }
  if (missing.size > 0) {
    const some = `${[...missing].slice(0, 3).join(", ")}${missing.size > 3 ? ` and ${missing.size - 3} more` : ""}`;
    problems.push(notRecomputed(`no proof with all its content was given for ${some}`));
  }

  const ids = new Set(statement.sessions.flatMap(({ runs }) => runs.map(({ run_id }) => run_id)));
  const signers = new Set([sources.signer, ...[...found.values()].map(({ head }) => head.signer)]);
  const others = proofs.all.filter(
    ({ proof: { header, identity } }) =>
      !ids.has(header.run_id) &&
      signers.has(identity.signer.public_key) &&
      (header.ended_at ?? header.started_at) <= statement.signed_at,
  );
  const whole = statement.sessions.filter(({ runs }) => runs.every((run) => found.has(run)));
  const runsOf = (session: StatedSession): RecordedRun[] => session.runs.map((run) => found.get(run)!);
  if (!policy && whole.length > 0)
    problems.push(notRecomputed("no policy with its rules was found, so its findings are unchecked. Give --policy"));
  for (const session of whole) {
    const strangers = [...others, ...proofs.all.filter(({ proof }) => ids.has(proof.header.run_id))];
    const gap = gapIn(session, runsOf(session), strangers);
    const problem = gap ? differs(gap) : await wrongFinding(session, runsOf(session), statement, sources);
    if (problem)
      problems.push({ ...problem, message: `the session of ${session.runs[0]!.run_id}: ${problem.message}` });
    else if (policy) recomputed.sessions++;
  }

  if (clone) {
    const unnamed: RecordedRun[] = [];
    for (const { file } of others) unnamed.push(await proofs.read(file));
    const held = await holdCommits(statement, clone, { stated: whole.flatMap(runsOf), others: unnamed });
    problems.push(...held.problems);
    Object.assign(recomputed, { commits: held.agreed, allowedLines: held.allowed });
  } else if (statement.commits.length > 0) {
    const commits = counted(statement.commits.length, "commit");
    problems.push(notRecomputed(`the lines of its ${commits} are unchecked. Run this in a clone of the repository`));
  }
  return { problems, recomputed };
}

/** A finding could be hidden by stating a finished run as one that was still being recorded. */
function hadEnded({ head }: RecordedRun, proofs: GivenProofs, signedAt: string): boolean {
  const { ended_at } = proofs.all.find(({ file }) => file === head.file)!.proof.header;
  return ended_at !== null && ended_at < signedAt;
}

/** The name of the first. A check's tree may be left unsaid. */
function factThatDiffers(stated: StatedRun, real: StatedRun, signedAt: string): string | undefined {
  const checks = real.checks.map((check, at) => ({ ...check, tree: stated.checks[at]?.tree && check.tree }));
  const hashes = stated.entry_hash && { entry_hash: stated.entry_hash, proof_hash: stated.proof_hash };
  const expected: Record<string, unknown> = JSON.parse(JSON.stringify({ ...real, checks, ...hashes }));
  const said: Record<string, unknown> = stated;
  // Or a signer could date it early, to seem not to have had a later run.
  if ((real.ended_at ?? real.started_at) > signedAt) return "the time";
  return Object.keys({ ...expected, ...said }).find((name) => !isDeepStrictEqual(said[name], expected[name]));
}

/** A finding could be hidden with the run that has it, or by parting one session into two. */
function gapIn(session: StatedSession, runs: RecordedRun[], given: GivenProof[]): string | undefined {
  const ids = new Set(session.runs.map(({ run_id }) => run_id));
  const hashes = new Set(session.runs.flatMap(({ proof_hash }) => proof_hash ?? []));
  const neighbour = given.find(
    ({ proof: { header, context, commitments } }) =>
      !ids.has(header.run_id) && (hashes.has(context.continues!) || commitments.proof_hash === runs[0]!.head.continues),
  );
  if (neighbour) return `it leaves out ${neighbour.proof.header.run_id}`;
  const continues = ({ head }: RecordedRun, at: number): boolean =>
    at === 0 || runs.slice(0, at).some((earlier) => earlier.head.proofHash === head.continues);
  return runs.every(continues) ? undefined : "its runs do not continue one another";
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
