// The proofs that `run --out` put outside this machine's store. A push states those runs too.
import { existsSync, readFileSync } from "node:fs";
import { appendFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { homePaths, makePrivateFolder } from "./folders.ts";

const listPath = (): string => join(homePaths().state, "elsewhere");

export async function noteElsewhere(proof: string): Promise<void> {
  if (dirname(proof) === homePaths().proofs) return;
  makePrivateFolder(homePaths().state);
  await appendFile(listPath(), `${proof}\0`, { mode: 0o600 });
}

/** Some may have been moved or removed since. */
export const proofsElsewhere = (): string[] =>
  existsSync(listPath()) ? readFileSync(listPath(), "utf8").split("\0").slice(0, -1) : [];
