// The folder that stands in for RunProof's own inside a shield. A recorder that the agent starts works there, with a
// key that nobody trusts, and its proofs go to the store afterwards. Any name in it may be a link that the agent made.
import {
  closeSync,
  constants,
  existsSync,
  lstatSync,
  openSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { reasonOf } from "../../lib/errors.ts";
import { type Lock, lockNew, tryLock } from "../../lib/files/lock.ts";
import { JOURNAL_SUFFIX } from "../../seal/journal.ts";
import { ProofFile } from "../../seal/proof-file.ts";
import { snapshotJournal } from "../../seal/recover.ts";
import type { Warn } from "../../seal/seal.ts";
import { homePaths, makePrivateFolder } from "../../store/folders.ts";
import { STAND_IN_KEY, STAND_IN_NOTE, standInOf } from "../../store/inside.ts";
import { PrivateKey } from "../../store/keys.ts";
import { destinationOf, proofName, readProof } from "../../store/store.ts";
import { verifyProof } from "../../verify/verify.ts";
import { ifThere } from "../process/processes.ts";
import { occupantsOf } from "./occupants.ts";

const NOTE = `This program runs inside RunProof's shield, where this folder stands in for RunProof's own.
The signing key and the stored proofs are out of reach. A proof that is made here is kept, and is not trusted.
`;

export interface StandIn {
  /** Its real path. */
  folder: string;
  /** Keeps another recorder from clearing it away. */
  lock: Lock;
}

export function makeStandIn(runId: string): StandIn {
  const { inside, trust } = homePaths();
  const lock = lockNew(join(makePrivateFolder(inside), runId));
  const folder = realpathSync(makePrivateFolder(standInOf(runId)));
  writeFileSync(join(folder, STAND_IN_NOTE), NOTE);
  writeFileSync(join(folder, basename(trust)), "");
  return { folder, lock };
}

/** So that proofs can be verified inside. The file is written in place, since the shield has a mount on it. */
export function copyTrustTo(standIn: string): void {
  const { trust } = homePaths();
  if (existsSync(trust)) writeFileSync(join(standIn, basename(trust)), readFileSync(trust));
}

/** Moves its proofs to the store. It stays for a later start if anything still runs there, and might make more. */
export async function clearStandIn(
  runId: string,
  warn: Warn,
  isVacant = occupantsOf(runId).length === 0,
): Promise<void> {
  const standIn = standInOf(runId);
  try {
    const proofs = filesIn(join(standIn, "proofs"), ".runproof.json");
    if (isVacant) proofs.push(...(await sealJournals(standIn, warn)));
    for (const proof of proofs) await keep(proof, runId, warn);
    if (isVacant) rmSync(dirname(standIn), { recursive: true, force: true });
  } catch (error) {
    warn(`what was made inside ${runId} is left in ${standIn} (${reasonOf(error)})`);
  }
}

/** Clears those of killed recorders, and those whose processes have gone since their run ended. */
export async function clearOldStandIns(warn: Warn): Promise<void> {
  const { inside } = homePaths();
  for (const runId of (ifThere(() => readdirSync(inside)) ?? []).filter((name) => name.startsWith("run_"))) {
    const held = await tryLock(join(inside, runId)).catch(() => undefined);
    if (held) await clearStandIn(runId, warn).finally(held.release);
  }
}

const filesIn = (folder: string, suffix: string): string[] =>
  (ifThere(() => lstatSync(folder).isDirectory()) ? readdirSync(folder, { withFileTypes: true }) : []).flatMap(
    (entry) => (entry.isFile() && entry.name.endsWith(suffix) ? join(folder, entry.name) : []),
  );

function untrustedKeyIn(standIn: string): PrivateKey {
  // A link would lead to the real key, and a pipe would never end.
  const fd = openSync(join(standIn, STAND_IN_KEY), constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    return PrivateKey.parse(readFileSync(fd, "utf8"), STAND_IN_KEY);
  } finally {
    closeSync(fd);
  }
}

/** An agent may end its MCP servers with a kill. */
async function sealJournals(standIn: string, warn: Warn): Promise<string[]> {
  const proofs: string[] = [];
  for (const journal of filesIn(join(standIn, "journals"), JOURNAL_SUFFIX)) {
    try {
      const proof = await snapshotJournal(journal, untrustedKeyIn(standIn), dirname(standIn));
      if (proof) proofs.push(proof);
    } catch (error) {
      warn(`the journal ${basename(journal)}, from inside the shield, is dropped: it was altered (${reasonOf(error)})`);
    }
  }
  return proofs;
}

/** Only a proof that says where it was made enters the store. What is checked is the copy, which cannot change. */
async function keep(proof: string, runId: string, warn: Warn): Promise<void> {
  const copy = new ProofFile(destinationOf(undefined));
  async function* copying(): AsyncGenerator<Uint8Array> {
    for await (const chunk of readProof(proof)) {
      copy.write(chunk);
      yield chunk;
    }
  }
  try {
    const intact = (await verifyProof(copying(), {})).proof;
    if (intact?.inside === runId) {
      // The agent chose all that is in it, and an archive may be unable to remove anything.
      const path = await copy.putAs(proofName(intact.header), { staysHere: true });
      warn(`a proof was made inside ${runId}. It is kept, untrusted, in ${path}`);
    } else {
      warn(`${basename(proof)} was put in the store from inside ${runId}, and is dropped: it was not sealed there`);
    }
    rmSync(proof);
  } finally {
    await copy.discard();
  }
}
