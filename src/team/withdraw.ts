// Takes statements and waivers back.
import { fingerprintOf } from "../format/keys.ts";
import type { StatedRun } from "../format/statement.ts";
import { changesOf, fingerprintOfChange } from "../git/changes.ts";
import type { Clone } from "../git/clone.ts";
import { signedTreeOf } from "../git/commits.ts";
import { commitsIn } from "../git/history.ts";
import { publishStatements } from "../git/statement-refs.ts";
import { RunProofError } from "../lib/errors.ts";
import { findProof, NoSuchRunError } from "../store/find-proof.ts";
import { signingKey } from "../store/own-key.ts";
import { verifyStatement } from "../verify/statement.ts";
import { openRemote, type PushTarget, shownAddress } from "./remote.ts";
import { filesByKey } from "./statement-files.ts";

export interface Withdrawn {
  /** Each by its key's fingerprint and its name, or by its name alone if it was still unsent. */
  files: string[];
  /** The other commits that those files named. */
  alsoNamed: string[];
  /** The runs whose failed checks of these commits stay published, since their proofs are still here. */
  keptFailures: string[];
}

/**
 * Removes this key's files that name one of the commits, by its id or by its change, or that have a check of its files,
 * and any that are not intact.
 * A file with a wrong signature is no one's word, so it goes from any key's ref. By default, the commits are the branch's.
 */
export async function withdraw(clone: Clone, from: PushTarget, revisions?: string[]): Promise<Withdrawn> {
  const own = fingerprintOf((await signingKey()).publicKey);
  const { fault, base, unsent } = await openRemote(clone, from);
  if (fault) throw new RunProofError(`cannot reach ${shownAddress(from)}, so nothing is withdrawn (${fault})`);
  const commits = await commitsIn(clone, revisions ?? ["HEAD", ...(base ? [`^${base}`] : [])]);
  const names = new Set(commits.map(({ id }) => id));
  for await (const { files } of changesOf(clone, commits)) if (files.length > 0) names.add(fingerprintOfChange(files));
  const trees = new Set<string | undefined>();
  for (const { id } of commits) trees.add(await signedTreeOf(clone, id));
  const isOfCommits = ({ tree }: { tree?: string }): boolean => trees.has(tree);

  const withdrawn: Withdrawn = { files: [], alsoNamed: [], keptFailures: [] };
  const sets = [[undefined, unsent.files()] as const, ...(await filesByKey(clone, from.address))];
  for (const [key, files] of sets) {
    const isOwn = key === undefined || key === own;
    const remove: string[] = [];
    for (const { name, bytes } of files) {
      const { intact, errors, statement, waiver } = await verifyStatement(bytes, { signers: "any" });
      const named = (statement ?? waiver)?.commits ?? [];
      const others = named.filter(({ id, change = id }) => !names.has(id) && !names.has(change));
      const checks = isOwn ? (statement?.checked ?? []).filter((run) => run.checks.some(isOfCommits)) : [];
      const isNamed = isOwn ? !intact || others.length < named.length : errors[0]?.code === "SIGNATURE";
      if (!isNamed && checks.length === 0) continue;
      // Such a file can go while the commits keep their statements, and the gate would then pass them.
      const standing = isNamed ? [] : await failuresWithProofs(checks);
      withdrawn.keptFailures.push(...standing);
      if (standing.length > 0) continue;
      remove.push(name);
      withdrawn.alsoNamed = [...new Set([...withdrawn.alsoNamed, ...others.map(({ id }) => id)])];
    }
    if (key === undefined) for (const name of remove) unsent.drop(name);
    else if (remove.length > 0) await publishStatements(clone, from.address, key, { remove });
    withdrawn.files.push(...remove.map((name) => (key ? `${key}/${name}` : name)));
  }
  return withdrawn;
}

async function failuresWithProofs(runs: StatedRun[]): Promise<string[]> {
  const found: string[] = [];
  for (const { run_id } of runs.filter(({ checks }) => checks.some(({ exit_code }) => exit_code !== 0)))
    if (await findProof(run_id).catch((error) => !(error instanceof NoSuchRunError))) found.push(run_id);
  return found;
}
