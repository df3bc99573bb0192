// The sessions that `run` or `watch` is recording. Each is stated from a proof of its journal, which is not kept.
import { mkdtempSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { hasRead, type LiveNote, liveNotes } from "../capture/archive/live-notes.ts";
import type { SessionSource } from "../capture/sessions/source.ts";
import { fingerprintOf } from "../format/keys.ts";
import { RunProofError } from "../lib/errors.ts";
import { journalPath } from "../seal/journal.ts";
import { snapshotJournal } from "../seal/recover.ts";
import { homePaths, makePrivateFolder } from "../store/folders.ts";
import { signerFor } from "../store/signer.ts";

const POLL_MS = 10;
/** A recorder looks at its logs several times a second. This allows for a busy machine. */
const CATCH_UP_MS = 3000;
/** Only a command that was killed leaves its snapshots for so long. */
const ABANDONED_MS = 3_600_000;

/** Says whether the condition came to hold in time. */
export async function until(holds: () => boolean | Promise<boolean>, limitMs: number): Promise<boolean> {
  const deadline = performance.now() + limitMs;
  while (!(await holds())) {
    if (performance.now() > deadline) return false;
    await sleep(POLL_MS);
  }
  return true;
}

/** Waits until the recorder has all that these sessions hold now, or has sealed its run. Gives those that it lacks. */
export async function awaitRecorder({ runId }: LiveNote, sources: SessionSource[]): Promise<SessionSource[]> {
  const stats = new Map(sources.map((source) => [source.key, source.stat()]));
  const behind = (): SessionSource[] => {
    const sessions = liveNotes().find((note) => note.runId === runId)?.sessions ?? [];
    return sources.filter(({ key }) => sessions.some((held) => held.key === key && !hasRead(held, stats.get(key))));
  };
  return (await until(() => behind().length === 0, CATCH_UP_MS)) ? [] : behind();
}

/** The path of a `running` proof of the journal so far. It is removed when this process ends. */
export async function snapshotOf({ runId, signer }: LiveNote): Promise<string | undefined> {
  const own = await signerFor(undefined);
  if (own.publicKey !== signer)
    throw new RunProofError(
      `it is being recorded under the key ${fingerprintOf(signer)}, which this command does not have: ` +
        "`runproof run` hides RUNPROOF_SIGNING_KEY from the agent. " +
        "When the recording has ended, run `runproof push` with that key",
    );
  const folder = newFolder();
  process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
  return snapshotJournal(journalPath(runId), own, folder);
}

function newFolder(): string {
  const all = makePrivateFolder(join(homePaths().state, "snapshots"));
  for (const folder of readdirSync(all).map((name) => join(all, name))) {
    const madeAt = statSync(folder, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Date.now() - madeAt > ABANDONED_MS) rmSync(folder, { recursive: true, force: true });
  }
  return mkdtempSync(join(all, "of-"));
}
