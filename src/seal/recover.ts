import { existsSync, readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import type { ProofDocument } from "../format/document.ts";
import type { Signer } from "../format/signer.ts";
import { reasonOf } from "../lib/errors.ts";
import { type Lock, tryLock } from "../lib/files/lock.ts";
import { readChunks } from "../lib/files/read.ts";
import { JsonError } from "../lib/json/scan.ts";
import { ownProof } from "../store/find-proof.ts";
import { placementOf } from "../store/sending/placement.ts";
import { Queue } from "../store/sending/queue.ts";
import { type RunSigner, signerFor } from "../store/signer.ts";
import {
  type Destination,
  destinationOf,
  isNamedFor,
  proofName,
  recordedIn,
  storeAt,
  storeOf,
} from "../store/store.ts";
import {
  JOURNAL_SUFFIX,
  journalFolder,
  journalKey,
  type LastEvent,
  notePath,
  type RunInfo,
  replayJournal,
} from "./journal.ts";
import { copyProof, ProofFile, removeDraftsOf } from "./proof-file.ts";
import { newId, newSalt } from "./random.ts";
import type { RecordingOptions } from "./recorder.ts";
import { seal, type Warn } from "./seal.ts";

type StoredRun = { proof: ProofDocument; last: LastEvent };

/**
 * Seals what this signer's killed recorders left, as `running` proofs in this machine's store. A run that was meant
 * for a folder, such as a team's, gets its proof there too. One journal's fault stops no other.
 */
export async function recoverJournals(warn: Warn, supplied?: Signer): Promise<void> {
  const folder = journalFolder(supplied && (await signerFor(supplied)));
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(JOURNAL_SUFFIX)) : [];
  for (const journal of names.map((name) => join(folder, name))) {
    let held: Lock | undefined;
    try {
      held = await tryLock(journal);
      if (!held || !existsSync(journal)) continue;
      await recover(journal, await signerFor(supplied), warn);
      rmSync(notePath(basename(journal, JOURNAL_SUFFIX)), { force: true });
      rmSync(journal);
    } catch (error) {
      const fault = error instanceof JsonError ? "was altered, or written under another key" : "cannot be sealed";
      warn(`the journal ${journal} ${fault} (${reasonOf(error)}). It is kept, and nothing in it is signed`);
    } finally {
      held?.release();
    }
  }
}

/** Seals, as a `running` proof in this folder, what a live recorder has journalled. Undefined if that is nothing. */
export async function snapshotJournal(path: string, signer: RunSigner, folder: string): Promise<string | undefined> {
  const file = new ProofFile({ folder });
  try {
    const { run, events, last } = await replayJournal(readChunks(path), await journalKey(signer), file);
    if (!run || !last) return undefined;
    const [header, context] = [{ ...run.header, proof_id: newId("proof") }, run.context];
    return await file.finish(await seal({ header, context, events, outputs: null, outputsSalt: newSalt() }, signer));
  } finally {
    await file.discard();
  }
}

/** A recorder can be killed after it has sealed, and so can a recovery. Neither gives the run a second proof. */
async function recover(journal: string, signer: RunSigner, warn: Warn): Promise<void> {
  const [store, runId] = [storeAt(), basename(journal, JOURNAL_SUFFIX)];
  removeDraftsOf(runId, store);
  const file = new ProofFile(destinationOf(undefined), runId);
  try {
    const { run, events, last } = await replayJournal(readChunks(journal), await journalKey(signer), file);
    if (!run || !last) return;
    const wanted = storeOf(run.destination);
    if (wanted.location !== store.location) removeDraftsOf(runId, wanted);
    const ended = await storedRun(runId, run.destination, signer);
    if (ended) {
      await copyIfWanted(ended.path, run, warn);
      return await queueSeal(run, signer, ended, warn);
    }

    // Derived, so that one journal always gives the same proof, under the same name.
    const secret = await signer.derive(`recovery at ${last.entry_hash}`);
    const header = { ...run.header, proof_id: `proof_${secret.slice(0, 24)}` };
    const context = { ...run.context, ended_by: "the recorder stopped" };
    const name = proofName(header);
    const stored = store.pathOf(name);
    // An earlier recovery's proof stands, since a signer need not give the same signature twice.
    let proof: ProofDocument | undefined = await ownProof(stored, signer, { runId, allowRunning: true });
    if (!proof) {
      if (run.destination.copyTo) await new Queue(run.destination.copyTo).add({ proof: stored });
      proof = await seal({ header, context, events, outputs: null, outputsSalt: secret.slice(32) }, signer);
      await file.finish(proof);
    }
    const sealedIn = (path: string): void =>
      warn(`the recorder of ${header.run_id} had stopped early; what it saw is sealed, as running, in ${path}`);
    sealedIn(stored);
    await queueSeal(run, signer, { proof, last }, warn);

    const copy = await copyIfWanted(stored, run, warn);
    if (copy) sealedIn(copy);
  } finally {
    await file.discard();
  }
}

/** A file that was asked for is left free: the command that is starting now may want the same one. */
async function copyIfWanted(path: string, { destination, header }: RunInfo, warn: Warn): Promise<string | undefined> {
  const wanted = storeOf(destination);
  if ("file" in destination || (await wanted.stat(wanted.pathOf(basename(path))).catch(() => {}))) return undefined;
  return copyProof(path, destination, header.run_id).catch((error) => void warn(reasonOf(error)));
}

async function queueSeal(
  { ledger }: Pick<RunInfo, "ledger">,
  signer: Signer,
  { proof, last }: StoredRun,
  warn: Warn,
): Promise<void> {
  if (ledger === undefined) return;
  const { reportRecovered } = await import("../ledger/reporter.ts");
  warn(await reportRecovered(ledger, signer, { event_count: proof.commitments.event_count, ...last }, proof));
}

/** For a recorder with no journal that was stopped as it sealed: clears up after it, and gives the proof if there is one. */
export async function sealedBefore(runId: string, options: RecordingOptions): Promise<ProofDocument | undefined> {
  const [destination, signer] = [await placementOf(options.out), await signerFor(options.signer)];
  removeDraftsOf(runId, storeOf(destination));
  const found = await storedRun(runId, destination, signer, true);
  if (found) await queueSeal(options, signer, found, options.onWarning ?? process.emitWarning);
  return found?.proof;
}

/** The run's own proof, wherever its recorder may have put it. */
async function storedRun(
  runId: string,
  destination: Destination,
  signer: Signer,
  allowRunning = false,
): Promise<(StoredRun & { path: string }) | undefined> {
  // A folder that is closed to us must not keep a journal from being sealed.
  const listed = await Promise.all([storeAt(), storeOf(destination)].map((store) => recordedIn(store).catch(() => [])));
  const paths = listed.flat().filter((path) => isNamedFor(runId, path));
  if ("file" in destination) paths.push(destination.file);
  for (const path of new Set(paths)) {
    let last: LastEvent | undefined;
    const proof = await ownProof(path, signer, { runId, allowRunning }, ({ json, timestamp }) => {
      last = { entry_hash: json.get("entry_hash").string()!, at: timestamp };
    });
    if (proof && last) return { proof, last, path };
  }
  return undefined;
}
