// What a ledger's entries say of each run.
import { decode } from "../../json/bytes.ts";
import type { Entry, Report } from "../../proof/ledger-entry.ts";
import { fingerprintOf } from "../../proof/signature.ts";
import type { LedgerCopy } from "./copy.ts";

export type SealReport = Extract<Report, { kind: "seal" }>;

/** One signer's word alone counts for its run, so nobody can seal or spoil another's. */
export const runKey = (signer: string, runId: string): string => `${signer} ${runId}`;

export class WitnessedRun {
  readonly runId: string;
  readonly signer: string;
  readonly firstHeard: string;
  lastHeard: string;
  /** The most events that a head has spoken of. */
  reach = 0;
  readonly seals: Pick<SealReport, "event_count" | "status" | "proof_hash" | "proof_signature">[] = [];
  /** How its reports contradict each other. */
  conflict: string | undefined;
  /** By `event_count`. They are kept only where needed, so memory grows with the runs and not with the entries. */
  heads: Map<number, string[]> | undefined;
  #startedAt: string | undefined;

  constructor({ received_at, report }: Entry) {
    this.runId = report.run_id;
    this.signer = report.signer;
    this.firstHeard = this.lastHeard = received_at;
  }

  /** A `running` seal is of a snapshot, or of a killed recorder's journal: a stage of the history, not its end. */
  get ending(): WitnessedRun["seals"][number] | undefined {
    return this.seals.find(({ status }) => status !== "running");
  }

  /** The most events that any report has spoken of. */
  get events(): number {
    return Math.max(this.reach, ...this.seals.map(({ event_count }) => event_count));
  }

  /** Some seal covers all that the ledger heard. */
  get sealed(): boolean {
    return this.seals.some(({ event_count }) => event_count >= this.reach);
  }

  hear({ received_at, report }: Entry): void {
    this.lastHeard = received_at;
    if (report.kind === "start") {
      this.#startedAt ??= report.at;
      if (report.at !== this.#startedAt) this.conflict ??= "it was started twice";
    } else if (report.kind === "head") {
      if (report.event_count <= this.reach) this.heads ??= new Map();
      this.reach = Math.max(this.reach, report.event_count);
    } else {
      const { event_count, status, proof_hash, proof_signature } = report;
      this.seals.push({ event_count, status, proof_hash, proof_signature });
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

/** The runs by `runKey`, with the heads of those that are `wanted`. */
export async function runsOf(copy: LedgerCopy, wanted: readonly string[]): Promise<Map<string, WitnessedRun>> {
  const runs = new Map<string, WitnessedRun>();
  const forEach = (visit: (entry: Entry, key: string) => void): Promise<void> =>
    copy.forEach((bytes) => {
      const entry: Entry = JSON.parse(decode(bytes));
      visit(entry, runKey(entry.report.signer, entry.report.run_id));
    });
  await forEach((entry, key) => {
    if (!runs.has(key)) runs.set(key, new WitnessedRun(entry));
    runs.get(key)!.hear(entry);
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
  return runs;
}
