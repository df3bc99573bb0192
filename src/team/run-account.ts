// What a clone knows of one run: from its proof if that is here, and from the latest statement of it.
import type { StatedFinding, StatedRun } from "../format/statement.ts";
import type { RunLabel } from "../review/attribution/evidence.ts";
import type { RunHead } from "../review/attribution/recorded-run.ts";
import type { SignedStatement } from "../review/statements/published.ts";
import type { Known } from "./evidence.ts";

export interface RunAccount {
  head?: RunHead;
  facts: StatedRun;
  statement?: SignedStatement;
  /** What that statement says its session broke of the policy. */
  findings?: StatedFinding[];
}

export async function accountOf({ runId, session }: RunLabel, { recorded, published }: Known): Promise<RunAccount> {
  const isIt = ({ run_id }: StatedRun): boolean => run_id === runId;
  const sessionIn = ({ statement }: SignedStatement) => statement.sessions.find(({ runs }) => runs.some(isIt));
  const head = recorded.sessions.headOf(runId);
  const statement = (await published.statements("session", session)).findLast(sessionIn);
  const stated = statement && sessionIn(statement);
  return {
    head,
    facts: head ? recorded.stated(head) : stated!.runs.find(isIt)!,
    statement,
    findings: stated?.findings,
  };
}
