// The gate hears only of the sessions behind pushed lines. Any other may have broken the policy too.
import { CALL_RULES } from "../review/gate/examination.ts";
import { isBreach } from "../review/gate/finding.ts";
import type { SessionFinding } from "../review/gate/session.ts";
import type { LocalRuns } from "./local-runs.ts";
import type { Remote } from "./remote.ts";

/** Nothing undoes a breach, so a session is named only for this long after its last event. */
export const NAMED_DAYS = 7;

/** `findings` has what the session's calls are seen to break, and nothing that is only undecided. */
export type UnstatedBreach = { session: string; findings: SessionFinding[] };

/** The recent sessions of this repository that broke a rule on calls and that no statement names, the latest first. */
export async function unstatedBreaches(
  { published, policy, trust }: Remote,
  local: LocalRuns,
): Promise<UnstatedBreach[]> {
  const rules: string[] = CALL_RULES.filter((rule) => policy[rule]);
  if (rules.length === 0) return [];
  const since = Date.now() - NAMED_DAYS * 86_400_000;
  const evidence = local.evidence(since);
  const recent = evidence.runsHere(since).toSorted((a, b) => b.endedAt - a.endedAt);
  const breaches: UnstatedBreach[] = [];
  for (const session of new Set(recent.map(({ runId }) => evidence.sessions.sessionOf(runId)!))) {
    if (published.namesOn("session", session).length > 0) continue;
    const findings = (await local.judge(evidence.sessions.runsOf(session), policy, trust)).filter(
      ({ rule, message, event }) =>
        rules.includes(rule) && isBreach({ rule, message, outcome: "refused", events: [event] }),
    );
    if (findings.length > 0) breaches.push({ session, findings });
  }
  return breaches;
}
