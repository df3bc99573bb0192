import { readFileSync } from "node:fs";
import { type Command, Option } from "commander";
import { Clone } from "../../git/clone.ts";
import { commitsIn } from "../../git/history.ts";
import { counted } from "../../lib/counted.ts";
import { reasonOf, UsageError } from "../../lib/errors.ts";
import { isStandIn, refuseInStandIn } from "../../store/inside.ts";
import { pushingOf } from "../../team/hook/pushing.ts";
import type { PushOrder } from "../../team/push-order.ts";
import { type PushTarget, shownAddress, targetOf } from "../../team/remote.ts";
import { askRecorder } from "../ask-recorder.ts";
import { carryOut } from "../push-outcome.ts";
import { chosenTarget, pushCommandFor, revisionsOf, short, some } from "../pushed.ts";
import { sendInBackground } from "../sending.ts";
import { note, print, printJson, TERMINAL, warn } from "../terminal.ts";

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
    .option("--dry-run", "say what the statement would cover, and keep nothing")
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

async function pushByHand(range: string[], { base, dryRun, json, ...flags }: PushFlags): Promise<void> {
  if (flags.withdraw) refuseInStandIn("withdrawing a statement");
  if (base !== undefined) refuseInStandIn("signing a statement for another base");
  const clone = await Clone.open();
  const to = await chosenTarget(clone, flags.remote);
  const revisions = range.length > 0 ? revisionsOf(range) : undefined;
  if (flags.withdraw) return takeBack(clone, to, revisions, json);
  const tip = await clone.find("HEAD");
  if (tip === undefined) throw new UsageError("this branch has no commit yet");
  const branches = revisions ? [] : [{ name: (await clone.branch()) ?? "HEAD", tip }];
  const order: PushOrder = { folder: folderOf(clone), to, branches, tagged: [], dryRun: !!dryRun, json: !!json };
  process.exitCode = isStandIn()
    ? await askRecorder({ ...order, commits: revisions && (await idsOf(clone, revisions)) })
    : await carryOut(clone, order, TERMINAL, { base, revisions }).finally(() => sendProofs(order));
}

/** Inside a shield, that is left to the recorder, at the end of its run. */
function sendProofs({ dryRun }: PushOrder): void {
  try {
    if (!dryRun) sendInBackground(warn);
  } catch (error) {
    warn(`proofs could not be sent: ${reasonOf(error)}`);
  }
}

const folderOf = ({ top, gitDir }: Clone): string => top ?? gitDir;

async function idsOf(clone: Clone, revisions: string[]): Promise<string[]> {
  const commits = await commitsIn(clone, revisions, ["--topo-order"]);
  if (commits.length === 0) throw new UsageError(`${revisions.join(" ")} names no commit`);
  return commits.map(({ id }) => id);
}

async function takeBack(clone: Clone, from: PushTarget, revisions?: string[], json?: true): Promise<void> {
  const withdrawn = await (await import("../../team/withdraw.ts")).withdraw(clone, from, revisions);
  const { files, alsoNamed, keptFailures } = withdrawn;
  if (json) return printJson(withdrawn);
  if (keptFailures.length > 0)
    print(
      `The failed check in ${some(keptFailures)} stays published for as long as its proof is in this machine's store.`,
    );
  else if (files.length === 0) print(`This key has no statement or waiver of these commits on ${shownAddress(from)}.`);
  if (files.length === 0) return;
  print(`Withdrew ${counted(files.length, "file")}. Clones that have fetched them keep them until their next fetch.`);
  if (alsoNamed.length > 0) print(`They also covered ${some(alsoNamed.map(short))}.`);
  print(
    `${pushCommandFor(from)}, or the next push of these commits, signs a new statement from this machine's proofs.`,
  );
}

async function pushInHook([name = "origin", address]: string[]): Promise<void> {
  const clone = await Clone.open();
  const [to, { branches, tagged, dryRun, copiesStatements, ...hook }] = await Promise.all([
    targetOf(clone, name, address),
    pushingOf(clone, name, readFileSync(0, "utf8")),
  ]);
  if (copiesStatements)
    note("this push also copies the statements fetched from each remote, in refs/runproof-remotes/");
  const limit = { startedAt: performance.timeOrigin, seconds: Number(process.env.RUNPROOF_HOOK_SECONDS || 20) };
  const order: PushOrder = { folder: folderOf(clone), to, branches, tagged, dryRun, json: false, hook, limit };
  process.exitCode = isStandIn()
    ? await askRecorder(order)
    : await carryOut(clone, order, TERMINAL).finally(() => sendProofs(order));
}
