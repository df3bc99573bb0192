// Finds the local agents' logs, and the sub-agents' logs of a session. Each agent says where it keeps them.
import { closeSync, constants, existsSync, openSync, readdirSync, readFileSync, readSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, parse, resolve, sep } from "node:path";
import type { Agent, LogFolders } from "../../agents/agent.ts";
import type { SessionFacts } from "../../agents/format.ts";
import { AGENTS } from "../../agents/index.ts";
import type { Variables } from "../../agents/launcher.ts";
import { stampOf } from "../../lib/files/stamp.ts";
import { Unpacker } from "../../lib/files/zstd.ts";
import { tryParse } from "../../lib/json/json.ts";
import { SessionEvents } from "../logs/session-events.ts";
import { ifThere } from "../process/processes.ts";
import { isPacked } from "./growing-file.ts";

/** An agent that keeps its logs in folders of its own. `runtime` is what their proofs call it. */
export type LocalAgent = Agent & { folders: LogFolders; runtime: string };

export const LOCAL_AGENTS = AGENTS.toReversed().flatMap(({ folders, ...agent }): LocalAgent[] =>
  folders ? [{ ...agent, folders, runtime: folders.format.runtime }] : [],
);

const slashed = (path: string): string => (sep === "/" ? path : path.replaceAll(sep, "/"));

export const rootsOf = ({ folders }: LocalAgent, env: Variables): string[] =>
  folders.roots(env.HOME || homedir(), env).map((root) => resolve(root));

/** Every file in which an agent keeps sessions under this environment, as absolute paths. */
export function sessionFiles(agent: LocalAgent, env: Variables): { logs: string[]; stored: string[] } {
  const { depth = Infinity, logs, store } = agent.folders;
  const files = matching([...new Set(rootsOf(agent, env).flatMap((root) => filesIn(root, depth)))], logs);
  if (!store) return { logs: files, stored: [] };
  const isLog = (path: string): boolean => path.endsWith(".jsonl");
  return { logs: files.filter(isLog), stored: files.filter((path) => !isLog(path)) };
}

/** Those of them that are logs which grow, sub-agents' included. */
export const logFiles = (agent: LocalAgent, env: Variables): string[] => sessionFiles(agent, env).logs;

/** A folder that is missing, or closed to us, holds nothing. */
export function filesIn(folder: string, depth: number, found: string[] = []): string[] {
  for (const entry of ifThere(() => readdirSync(folder, { withFileTypes: true })) ?? []) {
    if (entry.isFile()) found.push(folder + sep + entry.name);
    else if (depth > 0 && entry.isDirectory()) filesIn(folder + sep + entry.name, depth - 1, found);
  }
  return found;
}

/** What a log says of itself in its first records. */
type LogHead = SessionFacts & { agent?: LocalAgent };

const HEAD_BYTES = 4 * 2 ** 20;
const heads = new Map<string, LogHead>();

/** It has no `id` while too little of the log has been written, or if the file is no log. */
export function headOf(path: string): LogHead {
  const known = heads.get(path);
  if (known) return known;
  const { reader, facts } = new SessionEvents({ event() {} }).open();
  const agentOf = () => LOCAL_AGENTS.find(({ folders }) => folders.format === reader.format);
  let fd: number | undefined;
  try {
    // Opening a pipe would otherwise wait for ever.
    fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const unpacker = isPacked(path) ? new Unpacker(path) : undefined;
    while (facts.id === undefined && reader.bytes < HEAD_BYTES && (!reader.format || agentOf())) {
      const chunk = Buffer.allocUnsafe(16_384);
      const length = readSync(fd, chunk);
      if (length === 0) break;
      const read = chunk.subarray(0, length);
      for (const bytes of unpacker?.unpack(read) ?? [read]) if (reader.bytes < HEAD_BYTES) reader.push(bytes);
    }
  } catch {
    // Whoever reads the log itself reports what is wrong with it.
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
  const head = { ...facts, agent: agentOf() };
  if (head.id !== undefined) heads.set(path, head);
  return head;
}

/** Whether a log is a session's own, not a sub-agent's. Undefined while too little of it has been written to tell. */
export function isMainLog({ folders }: LocalAgent, path: string): boolean | undefined {
  if (!folders.subAgents?.logs.test(slashed(path))) return true;
  if (folders.subAgents.own) return false;
  const { id, parentId } = headOf(path);
  return id === undefined ? undefined : parentId === undefined;
}

const UUID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/;

/** Each session's main log. A sub-agent's log counts as one if its parent's log is gone. */
export function mainLogs(agent: LocalAgent, env: Variables, files = logFiles(agent, env), among = files): string[] {
  const ids = new Set(files.map((path) => UUID.exec(basename(path))?.[0]));
  const isStray = (path: string): boolean => {
    const { parentId } = headOf(path);
    return parentId !== undefined && UUID.test(parentId) && !ids.has(parentId);
  };
  return among.filter((path) => isMainLog(agent, path) !== false || isStray(path)).sort();
}

const matching = (paths: string[], pattern: RegExp): string[] => paths.filter((path) => pattern.test(slashed(path)));

let listed = { folder: "", stamp: 0, logs: [] as string[] };

/** Thousands of sessions can share a folder, so its listing is kept while it does not change. */
function logsBeside(folder: string, pattern: RegExp): string[] {
  const stats = statSync(folder, { throwIfNoEntry: false });
  if (!stats) return [];
  const stamp = stampOf(stats);
  if (listed.folder !== folder || listed.stamp !== stamp)
    listed = { folder, stamp, logs: matching(filesIn(folder, 0), pattern) };
  return listed.logs;
}

const recalledParents = new Map<string, string | undefined>();

/** Saves reading the start of a log that has not changed since a cache learnt its parent. */
export const recallParent = (log: string, parentId: string | undefined): void =>
  void recalledParents.set(log, parentId);

const parentOf = (log: string): string | undefined =>
  recalledParents.has(log) ? recalledParents.get(log) : headOf(log).parentId;

const owners = new Map<string, string>();

/** The main log of a sub-agent's log, once `subAgentLogs` has found it. */
export const ownerOf = (log: string): string | undefined => owners.get(log);

/** The logs of a session's sub-agents so far, and of theirs. */
export function subAgentLogs(log: string): string[] {
  const { id, agent } = headOf(log);
  const layout = agent?.folders.subAgents;
  if (id === undefined || !layout) return [];
  const { dir, name: stem } = parse(resolve(log));
  const modified = statSync(log, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();

  const session = { id, folder: slashed(dir), stem, modified };
  const nearby = (layout.shared?.(session) ?? []).flatMap((folder) => logsBeside(resolve(folder), layout.logs));
  const found = new Set<string>();
  const family = new Set([id]);
  for (const parent of family) {
    // Most sessions have no such folder, and an error costs more than a look.
    const folders = (layout.own?.({ ...session, id: parent }) ?? []).filter((folder) => existsSync(folder));
    const own = folders.flatMap((folder) => matching(filesIn(resolve(folder), Infinity), layout.logs));
    for (const path of [...own, ...nearby.filter((other) => parentOf(other) === parent)]) {
      if (path === resolve(log)) continue;
      found.add(path);
      owners.set(path, log);
      family.add(headOf(path).id ?? id);
    }
  }
  return [...found].sort();
}

/** The call that started a sub-agent, where the agent notes that beside the sub-agent's log. */
export function linkedCall({ folders }: LocalAgent, log: string): string | undefined {
  const link = folders.subAgents?.link;
  const note = link && ifThere(() => tryParse(readFileSync(log.replace(/\.\w+$/, link.suffix))));
  return link && note?.get(link.member).string();
}

export const projectInPath = (log: string): string | undefined =>
  LOCAL_AGENTS.flatMap(({ folders }) => folders.project?.exec(slashed(resolve(log)))?.[1] ?? [])[0];

/** A name for a log that no other has, and that stays the same if its agent moves or compresses it. */
export const logKey = (log: string): string =>
  LOCAL_AGENTS.some(({ folders }) => folders.moves && folders.logs.test(slashed(resolve(log))))
    ? basename(log, ".zst")
    : resolve(log);
