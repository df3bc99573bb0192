import { text } from "node:stream/consumers";
import { type Command, Option } from "commander";
import { Clone } from "../../git/clone.ts";
import { counted } from "../../lib/counted.ts";
import { UsageError } from "../../lib/errors.ts";
import { push, withdraw } from "../../team/push.ts";
import { pushRemoteOf } from "../../team/team-files.ts";
import { EXIT, note, print, warn } from "../terminal.ts";

type PushFlags = { remote?: string; withdraw?: true; hook?: true };

export function define(command: Command): void {
  command
    .description("sign a statement of this branch's commits, and send it")
    .argument("[range...]", "the commits; by default those that the remote's default branch lacks")
    .option("--remote <name>", "by default, the one that `git push` would use")
    .option("--withdraw", "take back this key's statements and waivers of these commits")
    .addOption(new Option("--hook").hideHelp())
    .action((range: string[], flags: PushFlags) => (flags.hook ? pushInHook(range[0]!) : pushByHand(range, flags)));
}

async function pushByHand(range: string[], flags: PushFlags): Promise<void> {
  const clone = await Clone.open();
  const remote = flags.remote ?? (await pushRemoteOf(clone));
  if (remote === undefined) throw new UsageError("this clone has no remote");
  const revisions = range.length > 0 ? range.map((one) => (/\.\.|^\^|\^!$/.test(one) ? one : `${one}^!`)) : undefined;
  if (flags.withdraw)
    return print(`Withdrew ${counted(await withdraw(clone, remote, revisions ?? ["HEAD^!"]), "file")}.`);
  const pushed = await push(clone, { remote, tips: [await clone.commit("HEAD")], revisions, afresh: true, warn });
  print(`Stated ${counted(pushed.commits.length, "commit")}.`);
  for (const { result } of pushed.verdicts) print(result.passed ? "The gate will pass." : "The gate will refuse.");
  if (pushed.fault === undefined) return;
  note(`not sent: ${pushed.fault}`);
  process.exitCode = EXIT.failed;
}

async function pushInHook(remote: string): Promise<void> {
  const clone = await Clone.open();
  const ids = (await text(process.stdin)).split("\n").flatMap((line) => line.split(" ").at(-3) ?? []);
  const tips = (await Promise.all(ids.map((id) => clone.find(id)))).filter((tip) => tip !== undefined);
  if (tips.length === 0) return;
  const pushed = await push(clone, { remote, tips, afresh: false, warn });
  note(`stated ${counted(pushed.commits.length, "commit")}`);
  for (const { result } of pushed.verdicts) note(result.passed ? "the gate will pass" : "the gate will refuse");
  if (pushed.fault !== undefined) note(`not sent: ${pushed.fault}`);
}
