// Makes a statement from commits and the private proofs, and signs it.
import type { Signer } from "../../format/signer.ts";
import {
  MAX_STATEMENT_BYTES,
  type StatedCommit,
  type StatedRun,
  type StatedSession,
  type Statement,
  type Waiver,
} from "../../format/statement.ts";
import { RunProofError } from "../../lib/errors.ts";
import { signedAs } from "../../seal/envelope.ts";
import type { RecordedEvidence } from "../attribution/recorded-evidence.ts";
import type { RunHead } from "../attribution/recorded-run.ts";
import type { SessionFinding } from "../gate/session.ts";

export type SessionJudge = (runs: RunHead[]) => Promise<SessionFinding[]>;

/** The sessions that these commits' lines are tied to, each whole, and no others. */
export async function stateSessions(
  commits: StatedCommit[],
  evidence: RecordedEvidence,
  judge: SessionJudge,
): Promise<StatedSession[]> {
  const runIds = commits.flatMap(({ agent, possible }) => [...agent, ...possible].map(({ run_id }) => run_id));
  const sessions: StatedSession[] = [];
  for (const session of new Set(runIds.map((runId) => evidence.sessions.sessionOf(runId)!)))
    sessions.push(await stateSession(evidence.sessions.runsOf(session), evidence, judge));
  return sessions;
}

/** The id of files that were never pushed would confirm a guess at a secret in them. */
export const withoutTrees = (run: StatedRun): StatedRun => ({
  ...run,
  checks: run.checks.map(({ tree: _, ...check }) => check),
});

async function stateSession(heads: RunHead[], evidence: RecordedEvidence, judge: SessionJudge): Promise<StatedSession> {
  return {
    runs: heads.map((head) => withoutTrees(evidence.stated(head))),
    findings: (await judge(heads)).map(({ rule, run_id, event }) => ({ rule, run_id, event })),
  };
}

/** The bytes of the bundle. `subjects` are the ids of commits. */
export async function signed(predicate: Statement | Waiver, subjects: string[], signer: Signer): Promise<Uint8Array> {
  const commits = [...new Set(subjects)].map((gitCommit) => ({ digest: { gitCommit } }));
  const bytes = await signedAs("reason" in predicate ? "waiver" : "statement", predicate, commits, signer);
  if (bytes.length <= MAX_STATEMENT_BYTES) return bytes;
  throw new RunProofError(
    `the statement would be larger than ${MAX_STATEMENT_BYTES / 2 ** 20} MiB. Push fewer commits at once`,
  );
}
