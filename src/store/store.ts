// Where proofs go, and finding them again.
import { existsSync, readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Header } from "../format/document.ts";
import { codeOf, reasonOf, UsageError } from "../lib/errors.ts";
import { homePaths } from "./folders.ts";

export const PROOF_SUFFIX = ".runproof.json";

/** A path that cannot be looked at is no folder; whoever opens it says what is wrong. */
export const isFolder = (path: string): boolean =>
  /[/\\]$/.test(path) || (existsSync(path) && statSync(path).isDirectory());

/** A file to write, or a folder to name one in. */
export type Destination = { file: string } | { folder: string };

/** What `--out` means: a folder if it is one or ends in a slash. The default is the store. */
export function destinationOf(out: string | undefined): Destination {
  if (out === undefined) return { folder: homePaths().proofs };
  if (out === "") throw new UsageError("--out is empty. Name a file or a folder");
  return isFolder(out) ? { folder: resolve(out) } : { file: resolve(out) };
}

/** Names sort by time, and never collide. */
export function proofName({ started_at, agent_id, run_id, proof_id }: Header): string {
  const time = started_at.slice(0, 19).replace(/[-:]/g, "").replace("T", "-");
  return `${time}-${agent_id.replace(/[^\w.]+/g, "-").slice(0, 40)}-${run_id.replace(/\W/g, "").slice(-8)}-${proof_id.slice(-6)}${PROOF_SUFFIX}`;
}

/** The proofs in a folder, by default the store, oldest first. */
export function proofsIn(folder = homePaths().proofs): string[] {
  let names: string[] = [];
  try {
    names = readdirSync(folder);
  } catch (error) {
    if (codeOf(error) !== "ENOENT") throw new UsageError(`cannot read ${folder}: ${reasonOf(error)}`);
  }
  return names
    .filter((name) => name.endsWith(PROOF_SUFFIX) || name === "runproof.json")
    .sort()
    .map((name) => join(folder, name));
}
