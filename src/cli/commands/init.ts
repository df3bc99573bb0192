import { relative } from "node:path";
import { type Command, Option } from "commander";
import { Clone } from "../../git/clone.ts";
import { counted } from "../../lib/counted.ts";
import { refuseInStandIn } from "../../store/inside.ts";
import { init, type TurnedOff, type TurnedOn, undo, WORKFLOW_PATH } from "../../team/init.ts";
import { POLICY_PATH, TRUST_PATH } from "../../team/team-files.ts";
import { aboutStanding } from "../pushed.ts";
import { describeArchive, describeSent } from "../sending.ts";
import { print, printJson, warn } from "../terminal.ts";

export function define(command: Command): void {
  command
    .description("turn RunProof on in this clone: a key, a pre-push hook, and the team's files")
    .addOption(
      new Option("--out <store>", "also make this folder or s3://bucket/prefix this machine's archive").conflicts(
        "undo",
      ),
    )
    .option("--undo", "turn it off again; the key, the proofs and the statements stay")
    .option("--json", "print the result as JSON")
    .action(turn);
}

async function turn(flags: { out?: string; undo?: true; json?: true }): Promise<void> {
  refuseInStandIn(`turning RunProof ${flags.undo ? "off" : "on"}`);
  const clone = await Clone.open();
  const result = flags.undo ? await undo(clone) : await init(clone, warn, flags.out);
  if (flags.json) printJson(result);
  else for (const line of "key" in result ? turnedOn(result, clone) : turnedOff(result)) print(line);
}

const WROTE: Record<string, string> = {
  [TRUST_PATH]: `Added the key to ${TRUST_PATH}.`,
  [WORKFLOW_PATH]: `Wrote ${WORKFLOW_PATH}, which fails until its line marked FILL IN names your copy of RunProof.`,
};

const PUBLIC = [
  "Each push now sends a signed statement, which all who can read the repository can read:",
  "  your commits, short hashes of the lines that agents wrote, and those runs' agents, models, times and findings.",
];
const NOTHING_ELSE = "No prompt, reply, command or output leaves this machine.";

function* turnedOn(result: TurnedOn, { top }: Clone): Iterable<string> {
  const { fingerprint, hook, written, sessions, unread, archive, sent } = result;
  const path = hook.path.startsWith(`${top}/`) ? relative(top!, hook.path) : hook.path;
  yield `This machine signs with the key ${fingerprint}.`;
  yield hook.added ? `Added the pre-push hook to ${path}.` : `The pre-push hook is in place, in ${path}.`;
  for (const file of written) yield WROTE[file] ?? `Wrote ${file}.`;
  const found = Object.entries(sessions).map(([agent, count]) => `${counted(count, "session")} of ${agent}`);
  if (found.length > 0) yield `Sealed ${found.join(", ")}, privately. \`runproof blame FILE\` works on past history.`;
  if (unread.length > 0) yield `${counted(unread.length, "log")} could not be read. \`runproof status\` says why.`;
  if (result.policyLacksStatements)
    yield `${POLICY_PATH} is as it was. For the gate to go by statements, add \`statements: required\` to it.`;
  for (const sending of sent) yield `Sent ${describeSent(sending)}.`;
  yield* ["", ...PUBLIC, archive ? describeArchive(archive) : NOTHING_ELSE, "", ...nextStep(result)];
}

function nextStep({ standing, written }: TurnedOn): string[] {
  const files = written.length > 0 ? "these files" : "the changes in .runproof/";
  const commit = `${written.includes(WORKFLOW_PATH) ? "fill in the workflow, " : ""}commit ${files}`;
  if (standing === "no keys") return [`Next: ${commit}, and get them onto the default branch. That turns the gate on.`];
  if (standing === "unlisted")
    return [
      `Next: ${commit} on a branch, push it, and open a pull request.`,
      `The gate does not trust your key until that is merged, so a trusted teammate must waive it. The push tells you how.`,
    ];
  if (standing !== "trusted") return [`Next: ${aboutStanding(standing).join(". ")}.`];
  return [written.length > 0 ? `Next: ${commit}.` : "Next: work as usual, and `git push`. The team trusts this key."];
}

function* turnedOff({ hookRemoved, restored, kept }: TurnedOff): Iterable<string> {
  yield hookRemoved
    ? "Removed the pre-push hook. Pushes from this clone no longer send statements."
    : "RunProof was not on here.";
  for (const path of restored) yield `Undid the change to ${path}.`;
  for (const path of kept) yield `Kept ${path}, which is in git, has been edited since, or serves other clones.`;
  yield "The key, the proofs and the statements stay.";
}
