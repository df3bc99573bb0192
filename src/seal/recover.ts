import { existsSync, readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import type { ProofDocument } from "../format/document.ts";
import { reasonOf } from "../lib/errors.ts";
import { tryLock } from "../lib/files/lock.ts";
import { readChunks } from "../lib/files/read.ts";
import { writeAtomically } from "../lib/files/write.ts";
import { JsonError } from "../lib/json/scan.ts";
import { homePaths } from "../store/folders.ts";
import type { PrivateKey } from "../store/keys.ts";
import { signingKey } from "../store/own-key.ts";
import { proofName } from "../store/store.ts";
import { JOURNAL_SUFFIX, journalKey, type Replayed, type RunFacts, replayJournal } from "./journal.ts";
import { folderOf, ProofFile, prepareFolder } from "./proof-file.ts";
import { ownProof, proofsNamedFor, removeLeftovers } from "./run-proofs.ts";
import { seal } from "./seal.ts";

type Tell = (message: string) => void;
type Ending = { proof: ProofDocument; last: NonNullable<Replayed["last"]> };

/**
 * Seals what killed recorders left, as `running` proofs in the store, and says so through `tell`. A run that was
 * meant for a folder, such as a team's, gets its proof there too. One journal's fault stops no other.
 */
export async function recoverJournals(tell: Tell): Promise<void> {
  const folder = homePaths().journals;
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(JOURNAL_SUFFIX)) : [];
  for (const journal of names.map((name) => join(folder, name))) {
    let held: ReturnType<typeof tryLock>;
    try {
      held = tryLock(journal);
      if (!held || !existsSync(journal)) continue;
      await recover(journal, await signingKey(), tell);
      rmSync(journal);
    } catch (error) {
      const fault = error instanceof JsonError ? "was altered, or written under another key" : "cannot be sealed";
      tell(`the journal ${journal} ${fault} (${reasonOf(error)}). It is kept, and nothing in it is signed`);
    } finally {
      held?.release();
    }
  }
}

/** A recorder can be killed after it has sealed, and so can a recovery. Neither gives the run a second proof. */
async function recover(journal: string, key: PrivateKey, tell: Tell): Promise<void> {
  const store = homePaths().proofs;
  const runId = basename(journal, JOURNAL_SUFFIX);
  removeLeftovers(store, runId);
  const file = new ProofFile({ folder: store }, runId);
  try {
    const { run, events, last } = await replayJournal(readChunks(journal), journalKey(key), file);
    if (!run || !last) return;
    const wanted = folderOf(run.destination);
    if (wanted !== store) removeLeftovers(wanted, runId);
    const ended = await endedProof(run, key);
    if (ended) return await queueSeal(run, key, ended, tell);

    // Derived, so that one journal always gives the same proof, under the same name.
    const secret = key.derive(`recovery at ${last.entry_hash}`);
    const header = { ...run.header, proof_id: `proof_${secret.slice(0, 24)}` };
    const context = { ...run.context, ended_by: "the recorder stopped" };
    const proof = seal({ header, context, events, outputs: null, outputsSalt: secret.slice(32) }, key);
    const sealedIn = (path: string): void =>
      tell(`the recorder of ${header.run_id} had stopped early; what it saw is sealed, as running, in ${path}`);
    const [stored, copy] = [join(store, proofName(header)), join(wanted, proofName(header))];
    if (!existsSync(stored)) await file.finish(proof);
    sealedIn(stored);
    await queueSeal(run, key, { proof, last }, tell);

    // Not a file that was asked for: the command that is starting now may want the same one.
    if ("file" in run.destination || existsSync(copy)) return;
    try {
      prepareFolder(run.destination);
      await writeAtomically(copy, readChunks(stored));
      sealedIn(copy);
    } catch (error) {
      tell(reasonOf(error));
    }
  } finally {
    await file.discard();
  }
}

async function queueSeal({ ledger }: RunFacts, key: PrivateKey, { proof, last }: Ending, tell: Tell): Promise<void> {
  if (ledger === undefined) return;
  const { reportRecovered } = await import("../ledger/witness.ts");
  tell(reportRecovered(ledger, key, { event_count: proof.commitments.event_count, ...last }, proof));
}

/** The run's own final proof, wherever its recorder may have put it. */
async function endedProof({ header, destination }: RunFacts, key: PrivateKey): Promise<Ending | undefined> {
  const runId = header.run_id;
  const paths = [homePaths().proofs, folderOf(destination)].flatMap((folder) => proofsNamedFor(runId, folder));
  if ("file" in destination) paths.push(destination.file);
  for (const path of new Set(paths)) {
    let last: Replayed["last"];
    const proof = await ownProof(path, key, { runId }, ({ json, timestamp }) => {
      last = { entry_hash: json.get("entry_hash").string()!, at: timestamp };
    });
    if (proof && last) return { proof, last };
  }
  return undefined;
}
