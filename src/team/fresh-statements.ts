// Keeps a clone's copy of a remote's statements as new as its copy of the remote's branches.
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "#platform";
import { type Clone, NoAnswerError } from "../git/clone.ts";
import { fetchStatements } from "../git/statement-refs.ts";
import { homePaths, makePrivateFolder } from "../store/folders.ts";

const LIMIT_MS = 5000;
/** How long a remote that did not answer is left alone. */
const REST_MS = 600_000;

/**
 * Fetches them if the remote's branches have moved, or `git fetch` has run, since they were last fetched. Only with
 * `always`, which the user asked for, may git take its time or ask for a password.
 */
export async function refreshStatements(clone: Clone, remote: string, { always = false } = {}): Promise<void> {
  const name = sha256(`${clone.folder}\n${remote}`).slice(0, 16);
  const record = join(makePrivateFolder(join(homePaths().state, "fetched")), name);
  const stamp = await stampOf(clone, remote);
  const last = !always && existsSync(record) ? readFileSync(record, "utf8") : undefined;
  if (last === stamp) return;
  const unanswered = `${stamp} unanswered`;
  if (last === unanswered && Date.now() - statSync(record).mtimeMs < REST_MS)
    throw new NoAnswerError("it gave no answer a moment ago");
  await fetchStatements(clone, remote, { limitMs: always ? undefined : LIMIT_MS }).catch((error) => {
    if (error instanceof NoAnswerError) writeFileSync(record, unanswered);
    throw error;
  });
  writeFileSync(record, stamp);
}

/** A waiver moves no branch, so any fetch counts. So does a new clone in an old one's place, which has a new config. */
async function stampOf(clone: Clone, remote: string): Promise<string> {
  const branches = await clone.git(["for-each-ref", "--format=%(objectname)", `refs/remotes/${remote}/`]);
  const files = [join(clone.folder, "config"), join(clone.folder, "FETCH_HEAD"), join(clone.gitDir, "FETCH_HEAD")];
  return sha256(JSON.stringify([branches, files.map((file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs)]));
}
