// The logs on this machine that a stream may have been read from. A stream has no name or time of its own to judge.
import { createHash } from "node:crypto";
import { realpathSync, statSync } from "node:fs";
import type { LogDigest } from "../../format/events.ts";
import { isSameFile } from "../../lib/files/paths.ts";
import { readChunks } from "../../lib/files/read.ts";
import { ifThere } from "../process/processes.ts";
import { isNamed } from "../run/log-owner.ts";
import { LOCAL_AGENTS, logFiles } from "../sessions/places.ts";
import { openNotes, pastSpans } from "./notes.ts";

/** The file that a path such as `/dev/stdin` stands for, if it has a name. Any other path stands for itself. */
export function fileBehind(path: string): string | undefined {
  const real = /^\/(dev\/(stdin$|fd\/)|proc\/)/.test(path) ? ifThere(() => realpathSync.native(path)) : path;
  return real && isSameFile(real, path) && statSync(real).isFile() ? real : undefined;
}

/** The agents' logs that have this session's id, or the very bytes that were read. */
export async function originalsOf(id: string | undefined, read: LogDigest): Promise<string[]> {
  if (openNotes().length + pastSpans().length === 0) return [];
  const originals: string[] = [];
  for (const log of LOCAL_AGENTS.flatMap((agent) => logFiles(agent, process.env)))
    if ((id !== undefined && isNamed(log, id)) || (await hasDigest(log, read).catch(() => false))) originals.push(log);
  return originals;
}

async function hasDigest(log: string, { bytes, sha256 }: LogDigest): Promise<boolean> {
  if (statSync(log).size !== bytes) return false;
  const hash = createHash("sha256");
  for await (const chunk of readChunks(log)) hash.update(chunk);
  return sha256.endsWith(hash.digest("hex"));
}
