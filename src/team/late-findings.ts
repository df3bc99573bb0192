// A session may go on after its push, and break the policy only then.
import { isDeepStrictEqual } from "node:util";
import { sha256 } from "#platform";
import type { StatedSession, Statement } from "../format/statement.ts";
import type { Clone } from "../git/clone.ts";
import { isSameFinding } from "../review/gate/commit-record.ts";
import { type SessionFinding, sessionRulesOf } from "../review/gate/session.ts";
import { readCache, writeCache } from "../store/cache/files.ts";
import type { LocalRuns } from "./local-runs.ts";
import type { Remote } from "./remote.ts";

/** A session is looked at until this long after its last event. */
const WATCHED_MS = 30 * 86_400_000;

export interface OutdatedSession {
  session: string;
  /** None if it has only lost findings, as when a call that was undecided has ended. */
  gained: SessionFinding[];
  /** Its stated commits that this clone has, the last stated last. */
  commits: string[];
}

/** The sessions whose findings are no longer those that this key has stated to the remote. */
export async function outdatedSessions(
  clone: Clone,
  { address, published, policy, trust }: Remote,
  local: LocalRuns,
  key: string,
): Promise<OutdatedSession[]> {
  const { sessions } = local.evidence(Date.now());
  const recent = sessions.heads.filter(({ endedAt }) => Date.now() - endedAt < WATCHED_MS);
  const [rules, cache] = [sessionRulesOf(policy), `unchanged-${sha256(`${clone.folder}\n${address}`).slice(0, 16)}`];
  const [known, unchanged] = [new Set(readCache(cache)?.toString().split("\n")), new Set<string>()];
  const outdated: OutdatedSession[] = [];
  for (const session of new Set(recent.map(({ runId }) => sessions.sessionOf(runId)!))) {
    const [runs, files] = [sessions.runsOf(session), published.namesOn("session", session)];
    if (files.length === 0) continue;
    const basis = sha256(JSON.stringify([rules, runs.at(-1)!.proofHash, files]));
    unchanged.add(basis);
    if (known.has(basis)) continue;

    const own = await published.signedBy(key, "session", session);
    const latest = own.findLast((statement) => isDeepStrictEqual(statement.rules, rules));
    // Under other rules the gate refuses its lines anyway.
    if (!latest) continue;
    const stated = latest.sessions.find((one) => one.runs[0]!.run_id === session)!;
    if (stated.runs.at(-1)!.proof_hash === runs.at(-1)!.proofHash) continue;
    const findings = await local.judge(runs, policy, trust);
    const gained = findings.filter((finding) => !stated.findings.some((one) => isSameFinding(one, finding)));
    if (gained.length === 0 && findings.length === stated.findings.length) continue;
    unchanged.delete(basis);
    const found = await Promise.all(commitsOf(stated, own).map((id) => clone.find(id)));
    outdated.push({ session, gained, commits: found.filter((id) => id !== undefined) });
  }
  // An agent can make git show other files under these names.
  const isNews = !local.askedBy && [...unchanged].some((basis) => !known.has(basis));
  if (isNews) writeCache(cache, Buffer.from([...unchanged].join("\n")));
  return outdated;
}

function commitsOf({ runs }: StatedSession, statements: Statement[]): string[] {
  const runIds = new Set(runs.map(({ run_id }) => run_id));
  const tied = statements
    .flatMap(({ commits }) => commits)
    .filter(({ agent, possible }) => [...agent, ...possible].some(({ run_id }) => runIds.has(run_id)));
  return [...new Set(tied.map(({ id }) => id))];
}
