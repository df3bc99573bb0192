import { join } from "node:path";
import { fingerprintOf } from "../../format/keys.ts";
import { type NoteKey, openNote, parseCheckpoint } from "../../format/tlog/note.ts";
import { Edge } from "../../format/tlog/tiles.ts";
import { UsageError } from "../../lib/errors.ts";
import { lock } from "../../lib/files/lock.ts";
import { homePaths, makePrivateFolder } from "../../store/folders.ts";
import type { EventListener } from "../../verify/event.ts";
import type { ProofResult } from "../../verify/result.ts";
import { LedgerClient } from "../client.ts";
import { LedgerCopy, type SignedCheckpoint } from "./copy.ts";
import { type AuditFinding, doubt, failure } from "./finding.ts";
import { type AuditedLog, checkEdge, checkGrowth, readEntries } from "./log.ts";
import { judgeShown, ShownProofs } from "./proofs.ts";
import { type ReportedRun, runsOf } from "./runs.ts";

interface AuditOptions {
  /** The ledger keys that the reader trusts. */
  keys: readonly NoteKey[];
  /** Paths, for `verify`. */
  proofs: readonly string[];
  verify(path: string, onEvent: EventListener): Promise<ProofResult>;
  /** A run with no seal that was heard of within this time is taken to be still running. */
  recentMs: number;
  /** Read every entry again, and not only the new ones. */
  full?: boolean;
}

export interface AuditedRun {
  runId: string;
  signer: string;
  /** `stopped`: sealed only as `running`, as a killed recorder's run is. */
  state: "sealed" | "stopped" | "running" | "unsealed" | "two histories";
  events: number;
  firstHeard: string;
  lastHeard: string;
  /** One of the proofs given is of this run. */
  shown: boolean;
}

export interface Audit {
  verdict: "verified" | "unproven" | "failed";
  findings: AuditFinding[];
  /** These are there once the log itself has passed. `lastSize` is null in a first audit. */
  log?: { origin: string; size: number; root: string; lastSize: number | null; entriesRead: number };
  runs?: AuditedRun[];
  proofs?: { path: string; verdict: Audit["verdict"]; runId?: string; signer?: string; heads: number }[];
}

const verdictOf = (findings: AuditFinding[]): Audit["verdict"] =>
  findings.some(({ verdict }) => verdict === "failed") ? "failed" : findings.length > 0 ? "unproven" : "verified";

/** Rejects with `LedgerError` if the ledger cannot be read. */
export async function auditLedger(url: string, options: AuditOptions): Promise<Audit> {
  const client = new LedgerClient(url);
  const audits = makePrivateFolder(join(homePaths().state, "audits"));
  // Before the checkpoint is asked for: one that another audit had overtaken would look like a ledger that shrank.
  const held = await lock(join(audits, "audit"));
  if (!held) throw new UsageError("another audit is running; try again when it has finished");
  const shown = new ShownProofs();
  try {
    // Proofs are read before the checkpoint too, so that none has an anchor newer than it.
    for (const path of options.proofs) await shown.add(path, (onEvent) => options.verify(path, onEvent));
    const audit = await check(client, audits, shown, options);
    return { verdict: verdictOf(audit.findings), ...audit };
  } finally {
    shown.close();
    held.release();
  }
}

async function check(
  client: LedgerClient,
  audits: string,
  shown: ShownProofs,
  { keys, full, recentMs }: AuditOptions,
): Promise<Omit<Audit, "verdict">> {
  const { note, claimed } = await client.checkpoint();
  const latest = await signedBy(keys, note);
  if (!latest) return { findings: [await refusalOf(note, claimed.origin, keys)] };

  const copy = new LedgerCopy(audits, latest.origin);
  const log = { client, copy, latest };
  const seen = await copy.lastSeen();
  const kept = await copy.resume(seen);
  const edge = full ? new Edge() : kept;
  const entriesRead = latest.size - edge.size;
  const fault =
    (await checkEdge(log)) ??
    (seen && (await checkGrowth(log, seen, "that the last audit saw"))) ??
    (await checkAnchors(log, shown, keys)) ??
    (await readEntries(log, edge, kept.size));
  if (fault) return { findings: [fault] };
  await copy.advance(latest);

  const wanted = new Set(shown.all.flatMap(({ key }) => key ?? []));
  const { runs: reported, untrue } = await runsOf(copy, [...wanted]);
  await shown.lookUp(reported);
  const findings: AuditFinding[] = copy.forks.map((evidence) => ({
    ...failure("FORK", `an earlier audit found a fork, and kept it in ${evidence}; move that once it is explained`),
    evidence,
  }));
  if (untrue) findings.push(failure("TIMES", untrue));
  const runs = [...reported].map(([key, run]) => {
    const state = stateOf(run, recentMs);
    findings.push(...judgeRun(run, state));
    const { runId, signer, events, heard, lastHeard } = run;
    return { runId, signer, state, events, firstHeard: heard!.first_at, lastHeard, shown: wanted.has(key) };
  });
  const proofs = shown.all.map((one) => {
    const own = judgeShown(one, reported.get(one.key ?? ""));
    findings.push(...own);
    const { proof, signer } = one.result;
    const facts = { runId: proof?.header.run_id, signer: signer?.publicKey, heads: one.hashes.size };
    return { path: one.path, verdict: verdictOf(own), ...facts };
  });
  const { origin, size, root } = latest;
  return { findings, log: { origin, size, root, lastSize: seen?.size ?? null, entriesRead }, runs, proofs };
}

/** A key speaks only for the log that it is named after. */
async function signedBy(keys: readonly NoteKey[], note: string): Promise<SignedCheckpoint | undefined> {
  const origin = parseCheckpoint(note)?.origin;
  const ownKeys = keys.filter(({ name }) => name === origin);
  const opened = await openNote(note, ownKeys);
  const checkpoint = opened.status === "verified" ? parseCheckpoint(opened.text) : undefined;
  return checkpoint && { ...checkpoint, note };
}

async function refusalOf(note: string, origin: string, keys: readonly NoteKey[]): Promise<AuditFinding> {
  if ((await openNote(note, keys)).status === "invalid")
    return failure("CHECKPOINT", "the checkpoint's signature is not valid");
  const advice = "Get the key from the ledger's operator, and add it with `runproof trust add`";
  const message = `no trusted ledger key signed the checkpoint of ${origin.slice(0, 100)}, so nothing was checked`;
  return doubt("LEDGER_UNTRUSTED", `${message}. ${advice}`);
}

/** An anchor holds a checkpoint too, which lets even a first audit catch a rewrite. */
async function checkAnchors(
  log: AuditedLog,
  shown: ShownProofs,
  keys: readonly NoteKey[],
): Promise<AuditFinding | undefined> {
  for (const { path, result } of shown.all) {
    for (const { kind, checkpoint } of result.proof?.anchors ?? []) {
      const earlier =
        kind === "ledger" && typeof checkpoint === "string" ? await signedBy(keys, checkpoint) : undefined;
      if (earlier?.origin !== log.latest.origin) continue;
      const fork = await checkGrowth(log, earlier, `that it signed for ${path}`);
      if (fork) return fork;
    }
  }
  return undefined;
}

function stateOf(run: ReportedRun, recentMs: number): AuditedRun["state"] {
  if (run.conflict) return "two histories";
  if (run.sealed) return run.ending ? "sealed" : "stopped";
  return Math.abs(Date.now() - Date.parse(run.lastHeard)) < recentMs ? "running" : "unsealed";
}

function* judgeRun(
  { runId, signer, conflict, lastHeard }: ReportedRun,
  state: AuditedRun["state"],
): Iterable<AuditFinding> {
  const run = `${runId} of the key ${fingerprintOf(signer)}`;
  if (conflict) yield { ...failure("TWO_HISTORIES", `${run} has two histories: ${conflict}`), runId };
  if (state === "unsealed") {
    yield { ...doubt("UNSEALED", `${run} began but was never sealed; it was last heard of at ${lastHeard}`), runId };
  }
}
