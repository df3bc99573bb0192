// What commands say and do about the proofs that are due in another store.
import { spawn } from "node:child_process";
import { fileURLToPath } from "node:url";
import { counted } from "../lib/counted.ts";
import { Queue } from "../store/sending/queue.ts";
import { describeWaiting, type Sending } from "../store/sending/send.ts";

export const describeArchive = (store: string): string =>
  `This machine's archive is ${store}. It gets each new proof of every project, with its prompts, commands and output.`;

export const describeSent = ({ store, sent }: Sending): string => `${counted(sent, "proof")} to ${store}`;

/** For a push, which waits for no archive. It can tell only of how the last try went. */
export function sendInBackground(warn: (message: string) => void): void {
  const due = Queue.all().filter(({ waiting }) => waiting > 0);
  if (due.length === 0) return;
  for (const { recipient, waiting, fault } of due)
    if (fault) warn(describeWaiting({ store: recipient.location, waiting, fault }));
  const program = fileURLToPath(new URL("./runproof.js", import.meta.url));
  // A SIGUSR1 in its first moments would open Node's debugger, so the secret address of that goes nowhere.
  spawn(process.execPath, ["--inspect-publish-uid=stderr", program, "archive"], { detached: true, stdio: "ignore" })
    .on("error", () => {})
    .unref();
}
