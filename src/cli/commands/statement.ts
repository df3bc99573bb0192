import type { Command } from "commander";
import { changesOf, fingerprintOfChange } from "../../git/changes.ts";
import { Clone } from "../../git/clone.ts";
import { commitsIn } from "../../git/history.ts";
import { RunProofError } from "../../lib/errors.ts";
import { writeAtomically } from "../../lib/files/write.ts";
import { decode } from "../../lib/json/bytes.ts";
import type { NamedResult } from "../../review/statements/published.ts";
import { openRemote, shownAddress } from "../../team/remote.ts";
import { chosenTarget } from "../pushed.ts";
import { printJson, warn } from "../terminal.ts";

type StatementFlags = { out?: string; remote?: string; waiver?: true };

export function define(command: Command): void {
  command
    .description("print a commit's signed statement, for `runproof verify` or cosign")
    .argument("[commit]", "a revision", "HEAD")
    .option("-o, --out <file>", "write it to this file")
    .option("--waiver", "its waiver instead")
    .option("--remote <name>", "by default, the one that `git push` would use")
    .action(save);
}

async function save(revision: string, { out, waiver, ...flags }: StatementFlags): Promise<void> {
  const clone = await Clone.open();
  const id = await clone.commit(revision);
  const from = await chosenTarget(clone, flags.remote);
  const name = shownAddress(from);
  const { published, fault } = await openRemote(clone, from);
  if (fault) warn(`the statements of ${name} were not fetched (${fault})`);
  const names = [id];
  for await (const { files } of changesOf(clone, await commitsIn(clone, [id], ["-1"])))
    if (files.length > 0) names.push(fingerprintOfChange(files));

  const kind = waiver ? "waiver" : "statement";
  const found = await published.check("commit", ...names);
  const isOwn = (one: NamedResult): boolean => one[kind]!.commits.some((commit) => commit.id === id);
  const [best] = found
    .filter((one) => one[kind])
    .sort(
      (a, b) =>
        Number(b.valid) - Number(a.valid) ||
        Number(isOwn(b)) - Number(isOwn(a)) ||
        b[kind]!.signed_at.localeCompare(a[kind]!.signed_at),
    );
  for (const { name, errors } of found.filter(({ intact }) => !intact))
    warn(`${name} was edited: ${errors[0]!.message}`);
  if (!best) {
    const step = waiver ? "" : " Its author runs: runproof push";
    throw new RunProofError(`${name} has no ${kind} of ${id.slice(0, 12)}.${step}`);
  }
  if (!best.valid) warn(`its key, ${best.signer!.fingerprint}, is not one that the team trusts`);
  if (!isOwn(best)) {
    const earlier = best[kind]!.commits.find(({ change }) => change === names[1])!.id;
    warn(`it is of the same change in another commit, so its subject is ${earlier}`);
  }
  if (out === undefined) printJson(JSON.parse(decode(best.bytes).trimStart()));
  else await writeAtomically(out, best.bytes, 0o644);
}
