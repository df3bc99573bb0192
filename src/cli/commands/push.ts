import { readFileSync } from "node:fs";
import { type Command, Option } from "commander";
import { Clone } from "../../git/clone.ts";
import { counted } from "../../lib/counted.ts";
import { UsageError } from "../../lib/errors.ts";
import { pushingOf } from "../../team/hook/pushing.ts";
import { type Pushed, type PushRequest, push, pushNothing } from "../../team/push.ts";
import { type PushTarget, shownAddress, targetOf } from "../../team/remote.ts";
import { Unsent } from "../../team/statement-files.ts";
import {
  chosenTarget,
  mendedLines,
  pushCommandFor,
  pushedLines,
  revisionsOf,
  short,
  some,
  unsentLines,
} from "../pushed.ts";
import { EXIT, note, print, printJson, warn } from "../terminal.ts";

type PushFlags = { base?: string; remote?: string; withdraw?: true; dryRun?: true; json?: true; hook?: true };

const HELP = `
The pre-push hook does this at each \`git push\`. This command pushes no code.

Exit status:
  0  all is sent, whatever the gate will say
  1  something is not
  2  a usage error`;

export function define(command: Command): void {
  command
    .description("sign a statement of this branch's commits, and send it")
    .argument("[range...]", "the commits; by default those that the remote's default branch lacks")
    .option("--base <revision>", "the branch that they would be merged into, if not the default branch")
    .option("--remote <name or address>", "by default, the one that `git push` would use")
    .option("--dry-run", "say what would be stated, and keep nothing")
    .addOption(
      new Option("--withdraw", "take back this key's statements and waivers of these commits").conflicts([
        "dryRun",
        "base",
      ]),
    )
    .option("--json", "print the result as JSON")
    .addOption(new Option("--hook").hideHelp())
    .addHelpText("after", HELP)
    .action((range: string[], flags: PushFlags) => (flags.hook ? pushInHook(range) : pushByHand(range, flags)));
}

const capitalised = (line: string): string => line.replace(/^(?![0-9a-f]{12})\w/, (first) => first.toUpperCase());

async function pushByHand(range: string[], { base, dryRun, json, ...flags }: PushFlags): Promise<void> {
  const clone = await Clone.open();
  const to = await chosenTarget(clone, flags.remote);
  const revisions = range.length > 0 ? revisionsOf(range) : undefined;
  if (flags.withdraw) return takeBack(clone, to, revisions, json);
  const tip = await clone.find("HEAD");
  if (tip === undefined) throw new UsageError("this branch has no commit yet");
  const branches = revisions ? [] : [{ name: (await clone.branch()) ?? "HEAD", tip }];
  const pushed = await push(clone, {
    to,
    base,
    branches,
    revisions,
    afresh: true,
    delivery: dryRun ? "try" : "send",
    warn,
  });
  if (json) printJson(factsOf(pushed));
  else for (const line of pushedLines(pushed, { dryRun })) print(capitalised(line));
  if (pushed.fault) process.exitCode = EXIT.failed;
}

function factsOf({ remote, commits, unstated, verdicts, ...pushed }: Pushed) {
  const { standing, sent, waiting, fault, findings, unread, failedProofs, restated } = pushed;
  return {
    remote: shownAddress(remote),
    stated: commits.map(({ id, added, removed }) => ({ commit: id, added, removed })),
    unstated: unstated.map(({ id, email }) => ({ commit: id, email })),
    ...{ standing, sent, waiting, fault, findings, unread, failedProofs, restated },
    gate: verdicts[0]?.result ?? null,
  };
}

async function takeBack(clone: Clone, from: PushTarget, revisions?: string[], json?: true): Promise<void> {
  const withdrawn = await (await import("../../team/withdraw.ts")).withdraw(clone, from, revisions);
  const { files, alsoNamed } = withdrawn;
  if (json) return printJson(withdrawn);
  if (files.length === 0)
    return print(`This key has no statement or waiver of these commits on ${shownAddress(from)}.`);
  print(`Withdrew ${counted(files.length, "file")}. Clones that have fetched them keep them until their next fetch.`);
  if (alsoNamed.length > 0) print(`They also covered ${some(alsoNamed.map(short))}.`);
  print(`${pushCommandFor(from)}, or the next push of these commits, states them again.`);
}

/** The launcher ends this process at its limit. Each call of the remote ends well before, so that a statement is kept. */
function patience(): number {
  const limit = 1000 * Number(process.env.RUNPROOF_HOOK_SECONDS || 20);
  return Math.max(0, Math.min(0.4 * limit, 0.9 * limit - performance.now()));
}

async function pushInHook([name = "origin", address]: string[]): Promise<void> {
  const clone = await Clone.open();
  clone.patience = patience;
  const [to, pushing] = await Promise.all([
    targetOf(clone, name, address),
    pushingOf(clone, name, readFileSync(0, "utf8")),
  ]);
  const { branches, tagged, dryRun, pid } = pushing;
  const unsent = await Unsent.of(clone, to.address);
  const swept = pushing.sweepsStatements && !dryRun ? await unsent.copyPublished() : 0;
  if (swept > 0)
    note(`this push DELETES the remote's statements. They are kept here, and ${pushCommandFor(to)} puts them back`);
  if (pushing.copiesStatements)
    note("this push also copies the statements fetched from each remote, in refs/runproof-remotes/");
  const delivery = dryRun ? "try" : pushing.movesStatements || swept > 0 ? "hold" : "send";
  const request: PushRequest = { to, branches, tagged, afresh: false, delivery, pid, warn };
  if (branches.length + tagged.length > 0) {
    const pushed = await push(clone, request);
    for (const line of pushedLines(pushed, { dryRun })) note(line);
  } else if (delivery === "send") {
    const sending = await pushNothing(clone, request);
    for (const line of mendedLines(sending)) note(line);
    if (sending.sent > sending.restated.length)
      note(`sent ${counted(sending.sent - sending.restated.length, "statement")} that had been waiting`);
    for (const line of unsentLines(sending, to)) note(line);
  }
}
