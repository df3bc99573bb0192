// Lets a question about stored runs see the sessions that have happened since the last push.
import { existsSync } from "node:fs";
import { Clone } from "../git/clone.ts";
import { isStandIn } from "../store/inside.ts";
import type { UnreadLog } from "./catalog.ts";
import { launcherOf } from "./hook/launcher.ts";

/**
 * Seals what is new in this clone's sessions, and gives the logs that could not be read. Only where RunProof is
 * turned on, since sealing copies transcripts, which no one has asked for elsewhere.
 */
export async function catchUp(warn: (message: string) => void): Promise<UnreadLog[]> {
  const clone = isStandIn() ? undefined : await Clone.open().catch(() => undefined);
  if (!clone || !existsSync(launcherOf(clone))) return [];
  const [{ sealSessions }, { Worktrees }] = await Promise.all([import("./sealing.ts"), import("./places.ts")]);
  return (await sealSessions(await Worktrees.of(clone), warn)).unread;
}
