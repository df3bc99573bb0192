// Which runs there are, by what a ledger heard. Periods go by the ledger's own times, which no recorder can set.
import { fingerprintOf } from "../format/keys.ts";
import { parseNoteKey } from "../format/tlog/note.ts";
import { type AuditFinding, doubt, failure } from "../ledger/audit/finding.ts";
import type { LogReader } from "../ledger/audit/read.ts";
import { type ReportedRun, runKey, runsOf } from "../ledger/audit/runs.ts";
import { isWithin, type Period } from "../lib/period.ts";
import type { IntactProof } from "../verify/result.ts";
import { trustedAs } from "../verify/trust.ts";
import type { EvidenceReader, KnownRun } from "./evidence.ts";
import type { ShownProof } from "./shown.ts";

export const CHECKPOINT_FILE = "checkpoint";
export const ENTRIES_FILE = "entries.jsonl";

const keyOf = ({ header, identity }: IntactProof): string => runKey(identity.signer.public_key, header.run_id);

/** A run with no seal that was heard of within `recentMs` is taken to be still running. */
export const ledgerEvidence =
  (readLog: LogReader, recentMs: number): EvidenceReader =>
  async (shown, period, trust) => {
    const keys = trustedAs("ledger", trust).map(({ key }) => parseNoteKey(key)!);
    const anchored = shown.all.map(({ path, result }) => ({ path, anchors: result.proof?.anchors ?? [] }));
    const log = await readLog(keys, anchored);
    if ("code" in log) return log;
    await shown.catchUp();

    const { checkpoint, entries, lastSize, entriesRead } = log;
    const wanted = shown.all.flatMap(({ result }) => (result.proof ? keyOf(result.proof) : []));
    const { runs, untrue, latest } = await runsOf(entries, wanted);
    const ofPeriod = new Set([...runs.values()].filter((run) => isOf(period, run)));
    const findings: AuditFinding[] = log.forks.map((evidence) => ({
      ...failure("FORK", `an earlier audit found a fork, and kept it in ${evidence}; move that once it is explained`),
      evidence,
    }));
    if (untrue) findings.push(failure("TIMES", untrue));
    for (const { runId, signer, conflict } of ofPeriod) {
      const message = `${runId} of the key ${fingerprintOf(signer)} has two histories: ${conflict}`;
      if (conflict) findings.push({ ...failure("TWO_HISTORIES", message), runId });
    }
    const { origin, size, root, note } = checkpoint;
    return {
      about: { log: { origin, size, root, lastSize, entriesRead, lastEntryAt: latest } },
      findings,
      runs: [...ofPeriod].map((run) => known(run, recentMs)),
      files: () => [
        [CHECKPOINT_FILE, note],
        [ENTRIES_FILE, entries.bytes()],
      ],
      concerns(proof) {
        const run = runs.get(keyOf(proof));
        return run
          ? ofPeriod.has(run)
          : isWithin(Date.parse(proof.header.ended_at ?? proof.header.started_at) || 0, period);
      },
      headsOf: (proof) => runs.get(keyOf(proof))?.heads?.keys() ?? [],
      judge: (proof, hashes) => judgeReported(proof, hashes, runs.get(keyOf(proof))),
    };
  };

/**
 * A sealed run is of the period of its seal, so one that ends after an audit falls to the next. One with no seal is
 * still open in every later period, and one with two histories is of all those in which it was heard of.
 */
function isOf(period: Period, run: ReportedRun): boolean {
  if (run.sealed && !run.conflict) return isWithin(Date.parse(run.sealedAt!), period);
  const { since = -Infinity, until = Infinity } = period;
  return Date.parse(run.heard!.first_at) < until && (!run.conflict || Date.parse(run.lastHeard) >= since);
}

function known(run: ReportedRun, recentMs: number): KnownRun {
  const { runId, signer, events, heard, lastHeard, sealed, sealedAt, ending } = run;
  const seals = ending ? [ending] : run.seals.filter(({ event_count }) => event_count >= events);
  return {
    runId,
    signer,
    state: stateOf(run, recentMs),
    at: sealed ? sealedAt! : lastHeard,
    events,
    firstHeard: heard!.first_at,
    lastHeard,
    proofHashes: seals.map(({ proof_hash }) => proof_hash),
  };
}

function stateOf(run: ReportedRun, recentMs: number): KnownRun["state"] {
  if (run.conflict) return "two histories";
  if (run.sealed) return run.ending ? "sealed" : "stopped";
  return Math.abs(Date.now() - Date.parse(run.lastHeard)) < recentMs ? "running" : "unsealed";
}

function* judgeReported(proof: IntactProof, hashes: ShownProof["hashes"], run?: ReportedRun): Iterable<AuditFinding> {
  if (!run) return yield doubt("NOT_WITNESSED", "the ledger has never heard of this run from the key that signed it");
  const { event_count: events, proof_hash, signature } = proof.commitments;
  const running = proof.header.status === "running";
  const heads = [...run.heads!].sort(([a], [b]) => a - b);
  const [differs] = heads.find(([count, told]) => count <= events && told.some((h) => h !== hashes.get(count))) ?? [];
  if (differs !== undefined) {
    yield failure("HEAD_DIFFERS", `its first ${differs} events are not those that the ledger was told of at the time`);
  }
  const furthest = run.events;
  const reported = run.seals.some((seal) => seal.proof_hash === proof_hash && seal.proof_signature === signature.value);
  if (running && furthest > events) {
    yield doubt("PARTIAL", `it has ${events} events of a run that went on to ${furthest}; ask for the final proof`);
  } else if (furthest > events) {
    yield failure("HEAD_DIFFERS", `it ends after ${events} events, but the ledger was told of ${furthest}`);
  }
  if (run.ending && (running ? events >= run.ending.event_count : proof_hash !== run.ending.proof_hash)) {
    yield failure("SEAL_DIFFERS", `the run was sealed as ${run.ending.proof_hash}, which is not this proof`);
  } else if (!reported && !(running && furthest > events)) {
    yield doubt("SEAL_NOT_REPORTED", "the ledger has not been told of this seal; `runproof anchor` tells it");
  }
}
