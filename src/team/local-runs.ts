// The runs that this machine has recorded of a repository, brought up to date.
import { existsSync } from "node:fs";
import { sha256 } from "#platform";
import type { Clone } from "../git/clone.ts";
import { RunProofError } from "../lib/errors.ts";
import { RecordedEvidence, shelfOf } from "../review/attribution/recorded-evidence.ts";
import { type RecordedRun, type RunHead, RunReader } from "../review/attribution/recorded-run.ts";
import type { Policy } from "../review/gate/policy.ts";
import { judgeSession, type SessionFinding, sessionRulesOf } from "../review/gate/session.ts";
import { storeAt } from "../store/store.ts";
import { loadTrust, verifyProofFile } from "../store/verify.ts";
import type { EventListener } from "../verify/event.ts";
import type { ProofResult } from "../verify/result.ts";
import type { TrustEntry } from "../verify/trust.ts";
import { identify } from "../verify/verify.ts";
import { Worktrees } from "./places.ts";
import { RunIndex } from "./run-index.ts";
import { type Sealing, sealSessions } from "./sealing.ts";

/** Who signed is asked later, since trust changes. The anchors need the trusted ledgers. */
const verifyIntact = (file: string, listen: EventListener, trust: readonly TrustEntry[] = []): Promise<ProofResult> =>
  verifyProofFile(file, { signers: "any", trust, allowRunning: true, allowWithheld: true }, listen);

export async function readRecordedRun(file: string): Promise<RecordedRun> {
  const reader = new RunReader();
  const { verdict, proof, errors } = await verifyIntact(file, reader.listen);
  if (verdict === "failed") throw new RunProofError(errors[0]!.message);
  return reader.run(file, proof!);
}

export interface LocalRuns extends Sealing {
  /** Calls that do not spell their changes are read only from runs that ended after `since`. */
  evidence(since?: number): RecordedEvidence;
  /** Stored proofs that fail verification. */
  faults: RunIndex["faults"];
  /** `trust` names the ledgers and timestamp authorities that the policy may ask for. */
  judge(runs: RunHead[], policy: Policy, trust: readonly TrustEntry[]): Promise<SessionFinding[]>;
}

export async function openLocalRuns(clone: Clone, warn: (message: string) => void): Promise<LocalRuns> {
  const worktrees = await Worktrees.of(clone);
  const sealing = await sealSessions(worktrees, warn);
  const own = await loadTrust();
  const index = await RunIndex.open(
    storeAt(),
    readRecordedRun,
    (key) => identify(key, undefined, own).trust === "trusted",
  );
  const live = shelfOf(await Promise.all(sealing.snapshots.filter((file) => existsSync(file)).map(readRecordedRun)));
  return {
    ...sealing,
    faults: index.faults,
    evidence: (since) => new RecordedEvidence([index, live], worktrees, since),
    async judge(runs, policy, trust) {
      const rules = sessionRulesOf(policy);
      if (rules.length === 0) return [];
      const work = () =>
        judgeSession(
          runs.map(({ file }) => file),
          policy,
          (file, listen) => verifyIntact(file, listen, trust),
        );
      // A proof can gain an anchor and keep its hash.
      if (policy.ledger || policy.timestamp) return work();
      return index.remembered(sha256(JSON.stringify([rules, runs.map(({ proofHash }) => proofHash)])), work);
    },
  };
}
