import { existsSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { UsageError } from "../lib/errors.ts";
import { MAX_LINE_BYTES } from "../lib/json/lines.ts";
import { homePaths } from "./folders.ts";
import { isFolder, proofsIn } from "./store.ts";

/** `runId` is what the file claims before it is verified: have the verifier hold it to that. */
type Found = { file: string; runId?: string };

/** The proof that a user means: a file, a folder's or the store's latest, or a stored run by the start of its id. */
export async function findProof(named: string | undefined): Promise<Found> {
  if (named === "-") return { file: named };
  if (named === undefined || isFolder(named)) {
    const folder = named ?? homePaths().proofs;
    const file = latestFirst(folder)[0];
    if (file) return { file };
    throw new UsageError(`there are no proofs in ${folder}; name a proof, or make one with \`runproof run\``);
  }
  if (existsSync(named) || !/^[\w-]{1,100}$/.test(named)) return { file: named };

  const runs = new Map<string, string>();
  for (const file of latestFirst(homePaths().proofs)) {
    const runId = await claimedRunId(file).catch(() => undefined);
    if (runId && !runs.has(runId) && (runId.startsWith(named) || runId.startsWith(`run_${named}`)))
      runs.set(runId, file);
  }
  const [runId, other] = runs.has(named) ? [named] : runs.keys();
  if (other)
    throw new UsageError(`${named} fits ${runs.size} stored runs, such as ${runId} and ${other}; give more of the id`);
  if (!runId) throw new UsageError(`${named} is neither a file nor a stored run; \`runproof list\` shows those`);
  return { file: runs.get(runId)!, runId };
}

/** By when they were sealed: a log that was just imported may be of an old run. */
const latestFirst = (folder: string): string[] =>
  proofsIn(folder)
    .map((file) => ({ file, time: statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .sort((a, b) => a.time - b.time)
    .map(({ file }) => file)
    .reverse();

const TAILS = [2 ** 16, 2 ** 22, MAX_LINE_BYTES + 2 ** 16];
const RUN_ID = /^ *"header": ?\{(?:.*?|[^}]*?)"run_id": ?"([\w-]+)"/m;

/** Our writer puts the header after the trace, so only the end of a file is read, unless its outputs are long. */
async function claimedRunId(path: string): Promise<string | undefined> {
  const file = await open(path);
  try {
    const { size } = await file.stat();
    for (const length of TAILS) {
      const tail = Buffer.alloc(Math.min(length, size));
      await file.read(tail, 0, tail.length, size - tail.length);
      const runId = RUN_ID.exec(tail.toString("latin1"))?.[1];
      if (runId || length >= size) return runId;
    }
    return undefined;
  } finally {
    await file.close();
  }
}
