import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { reasonOf } from "../errors.ts";
import { tryLock } from "../files/lock.ts";
import { readChunks } from "../files/read.ts";
import { homePaths } from "../home/folders.ts";
import type { PrivateKey } from "../home/keys.ts";
import { signingKey } from "../home/own-key.ts";
import { type Destination, destinationOf } from "../home/store.ts";
import { JsonError } from "../json/scan.ts";
import { seal } from "../proof/seal.ts";
import { JOURNAL_SUFFIX, journalKey, type RunFacts, replayJournal } from "./journal.ts";
import { ProofFile } from "./proof-file.ts";
import { newId, newSalt } from "./random.ts";

interface Recovered {
  path: string;
  run: RunFacts;
  proofHash: string;
}

/**
 * Seals what killed recorders left, as `running` proofs in the store, and says so through `tell`. A run that was
 * meant for a folder, such as a team's, gets its proof there too. One journal's fault stops no other.
 */
export async function recoverJournals(tell: (message: string) => void): Promise<Recovered[]> {
  const folder = homePaths().journals;
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(JOURNAL_SUFFIX)) : [];
  const recovered: Recovered[] = [];
  for (const journal of names.map((name) => join(folder, name))) {
    let held: ReturnType<typeof tryLock>;
    try {
      held = tryLock(journal);
      if (!held || !existsSync(journal)) continue;
      const proof = await recover(journal, await signingKey(), tell);
      if (proof) recovered.push(proof);
      rmSync(journal);
    } catch (error) {
      const fault = error instanceof JsonError ? "was altered, or written under another key" : "cannot be sealed";
      tell(`the journal ${journal} ${fault} (${reasonOf(error)}). It is kept, and nothing in it is signed`);
    } finally {
      held?.release();
    }
  }
  return recovered;
}

async function recover(
  journal: string,
  key: PrivateKey,
  tell: (message: string) => void,
): Promise<Recovered | undefined> {
  const ids = { proof_id: newId("proof"), salt: newSalt() };
  const sealInto = async (destination: Destination, isFirst = false): Promise<Recovered | undefined> => {
    const file = new ProofFile(destination);
    try {
      const { run, events, last } = await replayJournal(readChunks(journal), journalKey(key), file);
      if (!run || !last) return undefined;
      const header = { ...run.header, proof_id: ids.proof_id };
      const context = { ...run.context, ended_by: "the recorder stopped" };
      const document = seal({ header, context, events, outputs: null, outputsSalt: ids.salt }, key);
      const path = await file.finish(document);
      tell(`the recorder of ${header.run_id} had stopped early; what it saw is sealed, as running, in ${path}`);
      if (run.ledger !== undefined && isFirst) {
        const { reportRecovered } = await import("../ledger/witness.ts");
        tell(reportRecovered(run.ledger, key, { event_count: events.count, ...last }, document));
      }
      return { path, run, proofHash: document.commitments.proof_hash };
    } finally {
      await file.discard();
    }
  };

  const stored = await sealInto(destinationOf(undefined), true);
  const wanted = stored?.run.destination;
  // Not a file that was asked for: the command that is starting now may want the same one.
  if (wanted && "folder" in wanted && wanted.folder !== homePaths().proofs) {
    await sealInto(wanted).catch((error) => tell(reasonOf(error)));
  }
  return stored;
}
