import { type Command, Option } from "commander";
import { counted } from "../../lib/counted.ts";
import { UsageError } from "../../lib/errors.ts";
import { refuseInStandIn } from "../../store/inside.ts";
import {
  archiveStatus,
  checkedArchive,
  queueEarlier,
  queueLost,
  setArchive,
  stopSending,
} from "../../store/sending/archive.ts";
import { archiveRecipient } from "../../store/sending/placement.ts";
import { sendAndTell } from "../../store/sending/send.ts";
import { recordedIn, storeAt } from "../../store/store.ts";
import { describeArchive, describeSent } from "../sending.ts";
import { EXIT, print, printJson, warn } from "../terminal.ts";

type ArchiveFlags = { all?: true; off?: true; json?: true };

const HELP = `
With no store, it sends the proofs that are waiting, for the archive or for a bucket that --out named.

Exit status:
  0  all is sent
  1  something is not
  2  a usage error, or a store that cannot be the archive`;

export function define(command: Command): void {
  command
    .description("name the store that gets a copy of this machine's proofs, and send what is waiting")
    .argument("[store]", "a folder or s3://bucket/prefix")
    .option("--all", "also send the earlier proofs, of every project, and any that the archive has lost")
    .addOption(new Option("--off", "send nothing more to this store, by default the archive").conflicts("all"))
    .option("--json", "print the result as JSON")
    .addHelpText("after", HELP)
    .action(archive);
}

async function archive(store: string | undefined, { all, off, json }: ArchiveFlags): Promise<void> {
  refuseInStandIn("the archive");
  if (off) return turnOff(store, json);
  if (store !== undefined) await setArchive(await checkedArchive(store, warn));
  if (all) {
    const recipient = archiveRecipient();
    if (!recipient) throw new UsageError("this machine has no archive. Name one: runproof archive STORE --all");
    await queueLost(recipient);
    await queueEarlier(recipient, await recordedIn(storeAt()));
  }
  const sent = (await sendAndTell({ warn })).filter(({ sent }) => sent > 0);
  const status = archiveStatus();
  if (status.waiting.length > 0) process.exitCode = EXIT.failed;
  if (json) return printJson({ ...status, sent: sent.map(({ store, sent }) => ({ store, sent })) });
  print(status.archive ? describeArchive(status.archive) : "This machine has no archive.");
  for (const sending of sent) print(`Sent ${describeSent(sending)}.`);
  for (const { store, waiting } of status.waiting) print(`Still waiting for ${store}: ${counted(waiting, "proof")}.`);
}

function turnOff(named: string | undefined, json?: true): void {
  const { store, dropped } = stopSending(named);
  if (json) printJson({ store, dropped });
  else
    print(`Nothing more is sent to ${store}. ${counted(dropped, "proof")} had been waiting; all stay on this machine.`);
}
