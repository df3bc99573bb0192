import type { Command } from "commander";
import { Clone } from "../../git/clone.ts";
import { counted } from "../../lib/counted.ts";
import { UsageError } from "../../lib/errors.ts";
import { pushRemoteOf } from "../../team/team-files.ts";
import { waive } from "../../team/waive.ts";
import { EXIT, note, print, warn } from "../terminal.ts";

export function define(command: Command): void {
  command
    .description("sign an exception for commits that the gate refuses")
    .argument("<range...>", "a commit, or a range such as main..fix")
    .requiredOption("--reason <text>", "why; it becomes public")
    .option("--remote <name>", "by default, the one that `git push` would use")
    .action(waiveCommits);
}

async function waiveCommits(range: string[], flags: { reason: string; remote?: string }): Promise<void> {
  const clone = await Clone.open();
  const remote = flags.remote ?? (await pushRemoteOf(clone));
  if (remote === undefined) throw new UsageError("this clone has no remote");
  const revisions = range.map((one) => (/\.\.|^\^|\^!$/.test(one) ? one : `${one}^!`));
  const { commits, findings, left, fault } = await waive(clone, remote, revisions, flags.reason, warn);
  print(`Waived ${counted(commits.length, "commit")} and ${counted(findings.length, "finding")}.`);
  if (left.length > 0)
    note(`${counted(left.length, "finding")} of this key's own sessions must be waived by another key`);
  if (fault) note(`not sent: ${fault}`);
  if (fault || left.length > 0) process.exitCode = EXIT.failed;
}
