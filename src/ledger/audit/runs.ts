// What a ledger's entries say of each run.
import { isDeepStrictEqual } from "node:util";
import { fingerprintOf } from "../../format/keys.ts";
import type { Heard, LedgerEntry, Report } from "../../format/ledger-entry.ts";
import { decode } from "../../lib/json/bytes.ts";
import { withReport } from "../entry.ts";
import type { Entries } from "./copy.ts";

type SealReport = Extract<Report, { kind: "seal" }>;

/** A run is known by its signer as well as its id, so that nobody can seal or spoil another signer's run. */
export const runKey = (signer: string, runId: string): string => `${signer} ${runId}`;

export class ReportedRun {
  readonly runId: string;
  readonly signer: string;
  lastHeard: string;
  /** What the entry of a seal must say, if one comes next. */
  heard: Heard | undefined;
  /** The most events that a head has spoken of. */
  reach = 0;
  /** The most events that any report has spoken of. */
  events = 0;
  /** A `running` seal is of a snapshot, or of a killed recorder's journal: a stage of the history, not its end. */
  ending: ReportedRun["seals"][number] | undefined;
  readonly seals: Pick<SealReport, "event_count" | "status" | "proof_hash" | "proof_signature">[] = [];
  /** When the ledger heard of its ending, or else of the first seal that went as far as any. */
  sealedAt: string | undefined;
  /** How its reports contradict each other. */
  conflict: string | undefined;
  /** By `event_count`. They are kept only where needed, so memory grows with the runs and not with the entries. */
  heads: Map<number, string[]> | undefined;
  #startedAt: string | undefined;

  constructor({ received_at, report }: LedgerEntry) {
    this.runId = report.run_id;
    this.signer = report.signer;
    this.lastHeard = received_at;
  }

  /** Some seal covers all that the ledger heard. */
  get sealed(): boolean {
    return this.seals.some(({ event_count }) => event_count >= this.reach);
  }

  hear({ received_at, report }: LedgerEntry): void {
    this.lastHeard = received_at;
    this.heard = withReport(this.heard, received_at, report);
    if (report.kind !== "start") this.events = Math.max(this.events, report.event_count);
    if (report.kind === "start") {
      this.#startedAt ??= report.at;
      if (report.at !== this.#startedAt) this.conflict ??= "it was started twice";
    } else if (report.kind === "head") {
      if (report.event_count <= this.reach) this.heads ??= new Map();
      this.reach = Math.max(this.reach, report.event_count);
    } else {
      const { event_count, status, proof_hash, proof_signature } = report;
      const isFurthest = this.seals.every((seal) => seal.event_count < event_count);
      if (!this.ending && (isFurthest || status !== "running")) this.sealedAt = received_at;
      this.seals.push({ event_count, status, proof_hash, proof_signature });
      if (status !== "running") this.ending ??= this.seals.at(-1);
      if (status !== "running" && proof_hash !== this.ending!.proof_hash) this.conflict ??= "it was sealed twice";
    }
    const end = this.ending?.event_count ?? Infinity;
    if (this.events > end) this.conflict ??= `it was seen with ${this.events} events, but sealed with ${end}`;
  }

  keepHead({ event_count, entry_hash }: Extract<Report, { kind: "head" }>): void {
    const hashes = new Set(this.heads!.get(event_count)).add(entry_hash);
    this.heads!.set(event_count, [...hashes]);
    if (hashes.size > 1) this.conflict ??= `its event ${event_count} was reported with two different hashes`;
  }
}

interface ReportedRuns {
  /** By `runKey`. */
  runs: Map<string, ReportedRun>;
  /** The first entry whose times, which are the ledger's own word, contradict the entries before it. */
  untrue: string | undefined;
  /** When the ledger heard its last entry. */
  latest: string | undefined;
}

/** Heads are kept for the runs that are `wanted`. */
export async function runsOf(copy: Entries, wanted: readonly string[]): Promise<ReportedRuns> {
  const runs = new Map<string, ReportedRun>();
  let untrue: string | undefined;
  let [index, latest] = [0, ""];
  const forEach = (visit: (entry: LedgerEntry, key: string) => void): Promise<void> =>
    copy.forEach((bytes) => {
      const entry: LedgerEntry = JSON.parse(decode(bytes));
      visit(entry, runKey(entry.report.signer, entry.report.run_id));
    });
  await forEach((entry, key) => {
    if (!runs.has(key)) runs.set(key, new ReportedRun(entry));
    const run = runs.get(key)!;
    if (entry.received_at < latest) {
      untrue ??= `entry ${index} is backdated: it is dated ${entry.received_at}, but follows one of ${latest}`;
    } else if (entry.report.kind === "seal" && !isDeepStrictEqual(entry.heard, run.heard)) {
      untrue ??= `entry ${index} misstates when the ledger heard of ${run.runId}`;
    }
    run.hear(entry);
    [index, latest] = [index + 1, entry.received_at];
  });
  for (const key of wanted) if (runs.has(key)) runs.get(key)!.heads = new Map();
  if ([...runs.values()].some(({ heads }) => heads)) {
    await forEach(
      ({ report }, key) => report.kind === "head" && runs.get(key)!.heads && runs.get(key)!.keepHead(report),
    );
  }
  // Whoever holds two keys could tell one run twice. The later telling is the one at fault.
  const firstSigners = new Map<string, string>();
  for (const run of runs.values()) {
    const first = firstSigners.get(run.runId);
    if (first) run.conflict ??= `the key ${fingerprintOf(first)} had reported it before`;
    else firstSigners.set(run.runId, run.signer);
  }
  return { runs, untrue, latest: latest || undefined };
}
