import type { Command } from "commander";
import { Clone } from "../../git/clone.ts";
import { checkCommand } from "../../review/gate/checks.ts";
import { commandsFor } from "../../review/gate/statement-findings.ts";
import { refuseInStandIn } from "../../store/inside.ts";
import { type PushTarget, unusualRemote } from "../../team/remote.ts";
import { type Waived, waive } from "../../team/waive.ts";
import { collect } from "../option-values.ts";
import { chosenTarget, placeOf, revisionsOf, short, some, unsentLines } from "../pushed.ts";
import { EXIT, print, printJson, warn } from "../terminal.ts";

type WaiveFlags = { reason: string; base?: string; remote?: string; fork?: string[]; json?: true };

const HELP = `
Exit status:
  0  the waiver is sent, or none was needed
  1  something could not be waived or sent, or this key is not trusted
  2  a usage error`;

export function define(command: Command): void {
  command
    .description("sign an exception for commits that the gate refuses")
    .argument("<range...>", "a commit, or a range such as main..fix")
    .requiredOption("--reason <text>", "why; it becomes public")
    .option("--base <revision>", "the branch that they would be merged into, if not the default branch")
    .option("--remote <name or address>", "the repository whose gate is meant; by default upstream, or else origin")
    .option("--fork <address>", "also read the statements of this fork (repeatable)", collect)
    .option("--json", "print the result as JSON")
    .addHelpText("after", HELP)
    .action(waiveCommits);
}

async function waiveCommits(range: string[], { reason, base, remote, fork = [], json }: WaiveFlags): Promise<void> {
  refuseInStandIn("signing a waiver");
  const clone = await Clone.open();
  const remotes = await clone.remotes();
  // The branch of a fork's pull request pushes to the fork, which is not where the gate runs.
  const to = await chosenTarget(clone, remote ?? ["upstream", "origin"].find((name) => remotes.includes(name)));
  const waived = await waive(clone, { to, revisions: revisionsOf(range), base, reason, forks: fork, warn });
  if (json) printJson(waived);
  else for (const line of [...linesOf(waived, to), ...unsentLines(waived, to)]) print(line);
  if (waived.waiting + waived.left.length + waived.edited.length > 0) process.exitCode = EXIT.failed;
}

function* linesOf({ commits, left, edited, untested, sent, waiting }: Waived, to: PushTarget): Iterable<string> {
  const { push } = commandsFor(undefined, unusualRemote(to));
  for (const { id, change, subject, uncovered, findings, untrustedFindings } of commits) {
    yield `Waived for ${short(id)} (${subject}):`;
    if (uncovered) yield "  that no trusted statement covers it under today's policy";
    for (const finding of findings) yield `  the finding under ${placeOf(finding)}`;
    if (untrustedFindings.length > 0)
      yield `  Note that an untrusted statement of it has findings, which now pass: ${some(untrustedFindings.map(placeOf))}`;
    if (!change)
      yield "  It may hold a secret, which a hash of its change could give away. So the waiver names it by id alone, and you must waive it again after a rebase.";
  }
  for (const finding of left)
    yield `NOT waived: the finding under ${placeOf(finding)}. This key signed its statement, so another trusted key must waive it.`;
  for (const name of edited)
    yield `NOT waived: the statement ${name} was edited. Remove it with \`runproof push --withdraw COMMIT\`.`;
  if (commits.length + left.length + edited.length === 0)
    yield sent > 0
      ? "Sent this machine's statement, after which these commits need no waiver. Run the gate in CI again."
      : "Nothing to waive: these commits need no exception.";
  if (untested)
    yield `The policy's tests have not passed on ${short(untested.commit)}, and no waiver replaces them. If you trust its code, run \`git switch --detach ${short(untested.commit)} && ${checkCommand(untested.tests, push)}\``;
  if (commits.length > 0 && waiting === 0) yield "The waiver is sent. Run the gate in CI again.";
}
