// Seals what is new in the local sessions that may have worked on a repository.
import { archiveSession } from "../capture/archive/archive.ts";
import { localSessions } from "../capture/sessions/local.ts";
import { headOf } from "../capture/sessions/places.ts";
import type { SessionSource, StoredSession } from "../capture/sessions/source.ts";
import { reasonOf } from "../lib/errors.ts";
import { rootOf } from "../review/gate/folders.ts";
import { recoverJournals } from "../seal/recover.ts";
import type { Worktrees } from "./places.ts";

/** A session whose calls are in no proof, and so cannot be credited. `writtenAt` is in Unix milliseconds. */
export type UnreadLog = { log: string; reason: string; writtenAt: number };

export interface Sealing {
  /** How many sessions of each agent concern the repository. */
  sessions: Map<string, number>;
  unread: UnreadLog[];
  /** Proofs, outside the store, of what other recorders have of the sessions that they hold. */
  snapshots: string[];
}

export async function sealSessions(worktrees: Worktrees, warn: (message: string) => void): Promise<Sealing> {
  const sealing: Sealing = { sessions: new Map(), unread: [], snapshots: [] };
  await recoverJournals(warn);
  for (const source of localSessions()) {
    if (!worktrees.concerns(rootOf(folderOf(source)))) continue;
    const unread = (reason: string): void =>
      void sealing.unread.push({ log: source.name, reason, writtenAt: source.stat()?.writtenAt ?? 0 });
    const sealed = await archiveSession(source, { onWarning: warn }).catch((error) => unread(reasonOf(error)));
    if (sealed === "busy") unread("another recorder has it open");
  }
  return sealing;
}

const folderOf = (source: SessionSource | StoredSession): string | undefined =>
  ("facts" in source ? source.facts() : headOf(source.name)).cwd;
