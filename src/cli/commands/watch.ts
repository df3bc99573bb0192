import type { Command } from "commander";
import { Watcher } from "../../capture/archive/watch.ts";
import { LOCAL_AGENTS } from "../../capture/sessions/places.ts";
import { printableJson } from "../../lib/printable.ts";
import { checkDestination } from "../../seal/proof-file.ts";
import { recoverJournals } from "../../seal/recover.ts";
import { placementOf } from "../../store/sending/placement.ts";
import { keepSending, type Sending, sendAndTell } from "../../store/sending/send.ts";
import {
  addLiveFlags,
  folderOf,
  noteSealed,
  type RecordingFlags,
  recordingOptionsOf,
  reportOn,
  sealedFacts,
  seconds,
} from "../recording.ts";
import { describeSent } from "../sending.ts";
import { note, print, warn, writeData } from "../terminal.ts";

export function define(command: Command): void {
  addLiveFlags(command, "a folder or s3://bucket/prefix for the proofs")
    .description("record every local agent's sessions as they happen")
    .option("--idle <seconds>", "seal a session once it has been silent this long", seconds, 300)
    .option("--json", "print a line of JSON for each proof")
    .action(watch);
}

async function watch(flags: RecordingFlags & { idle: number; json?: true }): Promise<void> {
  const out = folderOf(flags.out);
  checkDestination(await placementOf(out));
  const stop = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, () => stop.abort());
  await recoverJournals(note);
  const onSent = (sending: Sending): void => note(`sent ${describeSent(sending)}`);
  const sending = keepSending(stop.signal, { warn, onSent });
  await new Watcher({
    ...recordingOptionsOf({ ...flags, out }),
    idleMs: flags.idle * 1000,
    signal: stop.signal,
    onReady: () => note(`watching the sessions of ${LOCAL_AGENTS.map(({ runtime }) => runtime).join(", ")}`),
    onSealed(sealed, log) {
      noteSealed(sealed);
      if (flags.json) writeData(`${printableJson({ log, ...sealedFacts(sealed) })}\n`);
      else print(sealed.path);
    },
    onError(error, log) {
      const status = reportOn(log, error);
      if (stop.signal.aborted) process.exitCode = status;
    },
  })
    .run()
    .finally(() => stop.abort());
  await sending;
  for (const last of await sendAndTell({ warn, hurried: true })) if (last.sent > 0) onSent(last);
}
