// The runs that this machine has recorded of a repository, brought up to date.
import { sha256 } from "#platform";
import type { Clone } from "../git/clone.ts";
import { type Places, RecordedEvidence, shelfOf } from "../review/attribution/recorded-evidence.ts";
import type { RunHead } from "../review/attribution/recorded-run.ts";
import type { Policy } from "../review/gate/policy.ts";
import { judgeSession, type SessionFinding, sessionRulesOf } from "../review/gate/session.ts";
import { isStandIn } from "../store/inside.ts";
import { listProofs } from "../store/listing.ts";
import { loadTrust } from "../store/verify.ts";
import type { TrustEntry } from "../verify/trust.ts";
import { identify } from "../verify/verify.ts";
import { type Judging, judgeBothWays, missingAsker, NOT_SHOWN } from "./asker.ts";
import type { UnreadLog } from "./catalog.ts";
import { Worktrees } from "./places.ts";
import { readSnapshot, verifyIntact } from "./proof-runs.ts";
import { RunIndex } from "./run-index.ts";
import { type Sealing, sealSessions } from "./sealing.ts";

export interface LocalRuns extends Pick<Sealing, "sessions" | "unread"> {
  /** The run from inside whose shield they are used. */
  askedBy?: string;
  /** Calls that do not spell their changes are read only from runs that ended after `since`. */
  evidence(since?: number): RecordedEvidence;
  /** The proofs of this repository's sessions. */
  proofs: string[];
  /** Stored proofs that fail verification. */
  faults: RunIndex["faults"];
  /** `trust` names the ledgers and timestamp authorities that the policy may ask for. */
  judge(runs: RunHead[], policy: Policy, trust: readonly TrustEntry[]): Promise<SessionFinding[]>;
}

/** Inside a shield the proofs are hidden, and logs would be sealed again under a key that nobody trusts. */
const OUT_OF_REACH: LocalRuns = {
  sessions: new Map(),
  unread: [],
  proofs: [],
  faults: [],
  evidence: () => new RecordedEvidence([], { concerns: () => false, locate: () => [] }),
  judge: async () => [],
};

export async function openLocalRuns(
  clone: Clone,
  warn: (message: string) => void,
  askedBy?: string,
): Promise<LocalRuns> {
  if (isStandIn()) return OUT_OF_REACH;
  return askedBy === undefined
    ? bringUpToDate(clone, warn)
    : asTold(await bringUpToDate(clone, () => {}, askedBy), askedBy);
}

const isOf = (runId: string | undefined, runs: RunHead[]): boolean => runs.some((run) => run.runId === runId);

/** What an agent may be told of them: nothing that could quote a session other than its own. */
function asTold(local: LocalRuns, askedBy: string): LocalRuns {
  return {
    ...local,
    askedBy,
    unread: local.unread.map((log) => ({ ...log, reason: NOT_SHOWN })),
    faults: local.faults.map((fault) => ({ ...fault, reason: NOT_SHOWN })),
    async judge(runs, policy, trust) {
      const findings = await local.judge(runs, policy, trust);
      return isOf(askedBy, runs) ? findings : findings.map((finding) => ({ ...finding, message: NOT_SHOWN }));
    },
  };
}

async function bringUpToDate(clone: Clone, warn: (message: string) => void, askedBy?: string): Promise<LocalRuns> {
  const worktrees = await Worktrees.of(clone);
  const sealing = await sealSessions(worktrees, warn, askedBy);
  const files = new Set([...(await listProofs()).proofs, ...sealing.proofs.keys()]);
  const index = await RunIndex.open(files, believerOf(await loadTrust()));
  const snapshots = await Promise.all(sealing.snapshots.map(readSnapshot));
  if (askedBy) snapshots.push(...(await missingAsker(askedBy, sealing, snapshots)));
  // A recorder may have sealed its run since the snapshot.
  const live = shelfOf(snapshots.filter(({ head }) => !index.heads.some(({ runId }) => runId === head.runId)));
  const places: Places = {
    concerns: (folder) => worktrees.concerns(folder) || sealing.otherFolders.has(folder),
    locate: (path, run) => worktrees.locate(path, run),
  };
  return {
    sessions: sealing.sessions,
    unread: [...sealing.unread, ...lostSessions(sealing, index)],
    proofs: [...sealing.proofs.keys()],
    faults: index.faults,
    evidence: (since) => new RecordedEvidence([index, live], places, since),
    async judge(runs, policy, trust) {
      const rules = sessionRulesOf(policy);
      if (rules.length === 0 && !runs.some(({ contradicted }) => contradicted)) return [];
      const files = runs.map(({ file }) => file);
      const session = { cwd: runs[0]!.cwd, edited: runs.flatMap(({ edited }) => edited) };
      const place = (path: string): string => worktrees.place(path, session);
      const judgeBy: Judging = (some, placer) =>
        judgeSession(files, some, (file, listen) => verifyIntact(file, listen, trust), placer);
      const work = () => (isOf(askedBy, runs) ? judgeBothWays(policy, place, judgeBy) : judgeBy(policy, place));
      // A proof can gain an anchor and keep its hash.
      if (policy.ledger || policy.timestamp || runs.some((run) => live.heads.includes(run))) return work();
      // An agent can move links about while it asks, so no later push goes by where paths led then.
      const layout = (policy.changes || policy.reads) && [worktrees.tops.toSorted(), place(session.cwd), askedBy];
      const key = sha256(JSON.stringify([rules, layout, runs.map(({ proofHash }) => proofHash)]));
      return index.remembered(key, files.at(-1)!, work);
    },
  };
}

/** Thousands of proofs share a few signers. */
function believerOf(trust: readonly TrustEntry[]): (key: string) => boolean {
  const believed = new Map<string, boolean>();
  return (key) => believed.get(key) ?? believed.set(key, identify(key, undefined, trust).trust === "trusted").get(key)!;
}

/** The sessions that were sealed, but in a proof that cannot be believed. */
function lostSessions({ proofs }: Sealing, { faults, disbelieved }: RunIndex): UnreadLog[] {
  const reasons = [
    ...faults.map(
      ({ file, reason }) => [file, `its proof ${file} cannot be used (${reason}). Move that away`] as const,
    ),
    ...disbelieved.map(
      ({ file }) =>
        [file, `its proof ${file} is by a key that is not trusted here. Trust it, or move that away`] as const,
    ),
  ];
  const lost = reasons.flatMap(([file, reason]) => (proofs.has(file) ? { ...proofs.get(file)!, reason } : []));
  return [...new Map(lost.map((session) => [session.log, session])).values()];
}
