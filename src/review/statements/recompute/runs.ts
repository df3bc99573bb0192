// What the proofs alone show of a statement: its runs' facts, and that its sessions are whole. The page does this much.
import type { StatedRun, StatedSession, Statement } from "../../../format/statement.ts";
import { counted } from "../../../lib/counted.ts";
import { canonicalText, type Members } from "../../../lib/json/canonical.ts";
import type { Problem } from "../../../verify/result.ts";
import { failed, unproven } from "../../../verify/verify.ts";
import type { GivenProof, GivenProofs, HeldRun } from "./proofs.ts";

export const differs = (message: string): Problem => failed("STATEMENT_DIFFERS", message);
export const notRecomputed = (message: string): Problem => unproven("NOT_RECOMPUTED", message);

export const ofSession = ({ runs }: StatedSession, problem: Problem): Problem => ({
  ...problem,
  message: `the session of ${runs[0]!.run_id}: ${problem.message}`,
});

export const withoutClone = ({ commits }: Statement): Problem[] =>
  commits.length > 0
    ? [
        notRecomputed(
          `the lines of its ${counted(commits.length, "commit")} are unchecked. Give these files to \`runproof verify\` in a clone of the repository`,
        ),
      ]
    : [];

/** A run with a check is listed twice: in its session, and among the checked. */
const listedIn = ({ sessions, checked }: Statement): StatedRun[] => [
  ...sessions.flatMap(({ runs }) => runs),
  ...checked,
];

export const runIdsIn = (statement: Statement): Set<string> => new Set(listedIn(statement).map(({ run_id }) => run_id));

interface HeldRuns<Run> {
  problems: Problem[];
  /** How many runs are as stated, wherever they are listed. */
  agreed: number;
  /** The sessions whose proofs are all given. One with a `gap` is among the problems. */
  sessions: { session: StatedSession; runs: Run[]; gap: boolean }[];
  /** The signer's earlier proofs, which the statement does not name. */
  others: GivenProof[];
}

export async function holdRuns<Run extends HeldRun>(
  statement: Statement,
  signer: string,
  proofs: GivenProofs<Run>,
): Promise<HeldRuns<Run>> {
  const problems: Problem[] = [];
  const agreeing = new Set<StatedRun>();
  const found = new Map<StatedRun, Run>();
  const listed = listedIn(statement);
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
      else agreeing.add(stated);
    }
  }
  const agreed = runIdsIn(statement);
  for (const stated of listed) if (!agreeing.has(stated)) agreed.delete(stated.run_id);
  if (missing.size > 0) {
    const some = `${[...missing].slice(0, 3).join(", ")}${missing.size > 3 ? ` and ${missing.size - 3} more` : ""}`;
    problems.push(notRecomputed(`no proof with all its content was given for ${some}`));
  }

  const ids = new Set(statement.sessions.flatMap(({ runs }) => runs.map(({ run_id }) => run_id)));
  const signers = new Set([signer, ...[...found.values()].map(({ head }) => head.signer)]);
  const others = proofs.all.filter(
    ({ proof: { header, identity } }) =>
      !ids.has(header.run_id) &&
      signers.has(identity.signer.public_key) &&
      (header.ended_at ?? header.started_at) <= statement.signed_at,
  );
  const whole = statement.sessions.filter(({ runs }) => runs.every((run) => found.has(run)));
  const strangers = [...others, ...proofs.all.filter(({ proof }) => ids.has(proof.header.run_id))];
  const sessions = whole.map((session) => {
    const runs = session.runs.map((run) => found.get(run)!);
    const gap = gapIn(session, runs, strangers);
    if (gap) problems.push(ofSession(session, differs(gap)));
    return { session, runs, gap: gap !== undefined };
  });
  const distinct = new Map(problems.map((problem) => [problem.message, problem]));
  return { problems: [...distinct.values()], agreed: agreed.size, sessions, others };
}

/** A finding could be hidden by stating a finished run as one that was still being recorded. */
function hadEnded({ head }: HeldRun, proofs: GivenProofs<HeldRun>, signedAt: string): boolean {
  const { ended_at } = proofs.all.find(({ file }) => file === head.file)!.proof.header;
  return ended_at !== null && ended_at < signedAt;
}

/** The name of the first. A check's tree may be left unsaid. */
function factThatDiffers(stated: StatedRun, real: StatedRun, signedAt: string): string | undefined {
  const checks = real.checks.map((check, at) => ({ ...check, tree: stated.checks[at]?.tree && check.tree }));
  const hashes = stated.entry_hash && { entry_hash: stated.entry_hash, proof_hash: stated.proof_hash };
  const expected: Members = { ...real, checks, ...hashes };
  const said: Members = stated;
  const spelt = (value: Members[string]) => (value === undefined ? value : canonicalText(value));
  // Or a signer could date it early, to seem not to have had a later run.
  if ((real.ended_at ?? real.started_at) > signedAt) return "the time";
  return Object.keys({ ...expected, ...said }).find((name) => spelt(said[name]) !== spelt(expected[name]));
}

/** A finding could be hidden with the run that has it, or by parting one session into two. */
function gapIn(session: StatedSession, runs: HeldRun[], given: GivenProof[]): string | undefined {
  const ids = new Set(session.runs.map(({ run_id }) => run_id));
  const hashes = new Set(session.runs.flatMap(({ proof_hash }) => proof_hash ?? []));
  const neighbour = given.find(
    ({ proof: { header, context, commitments } }) =>
      !ids.has(header.run_id) && (hashes.has(context.continues!) || commitments.proof_hash === runs[0]!.head.continues),
  );
  if (neighbour) return `it leaves out ${neighbour.proof.header.run_id}`;
  const continues = ({ head }: HeldRun, at: number): boolean =>
    at === 0 || runs.slice(0, at).some((earlier) => earlier.head.proofHash === head.continues);
  return runs.every(continues) ? undefined : "its runs do not continue one another";
}
