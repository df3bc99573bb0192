// Finds the local agents' logs, and the sub-agents' logs of a session. Each format says where its agent keeps them.
import { closeSync, type Dirent, openSync, readdirSync, readFileSync, readSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, parse, resolve, sep } from "node:path";
import type { Environment, LogFormat, Place, SessionFacts } from "../../agents/format.ts";
import { FORMATS } from "../../agents/formats.ts";
import { tryParse } from "../../lib/json/json.ts";
import { RunLogs } from "../logs/run-logs.ts";

export type Agent = LogFormat & { place: Place };

/** The formats that an agent keeps in a folder of its own. `runtime` names the agent. */
export const AGENTS = FORMATS.filter((format): format is Agent => format.place !== undefined);

const slashed = (path: string): string => (sep === "/" ? path : path.replaceAll(sep, "/"));

export const rootsOf = ({ place }: Agent, env: Environment): string[] =>
  place.roots(env.HOME || homedir(), env).map((root) => resolve(root));

/** Every log that an agent has under this environment, sub-agents' included, as absolute paths. */
export const logFiles = (agent: Agent, env: Environment): string[] =>
  matching([...new Set(rootsOf(agent, env).flatMap((root) => filesIn(root, Infinity)))], agent.place.logs);

/** A folder that is missing, or closed to us, holds nothing. */
function filesIn(folder: string, depth: number, found: string[] = []): string[] {
  let entries: Dirent[];
  try {
    entries = readdirSync(folder, { withFileTypes: true });
  } catch {
    return found;
  }
  for (const entry of entries) {
    if (entry.isFile()) found.push(folder + sep + entry.name);
    else if (depth > 0 && entry.isDirectory()) filesIn(folder + sep + entry.name, depth - 1, found);
  }
  return found;
}

/** What a log says of itself in its first records. */
type Head = SessionFacts & { agent?: Agent };

const HEAD_BYTES = 4 * 2 ** 20;
const heads = new Map<string, Head>();

/** It has no `id` while too little of the log has been written, or if the file is no log. */
export function headOf(path: string): Head {
  const known = heads.get(path);
  if (known) return known;
  const { reader, facts } = new RunLogs({ event() {} }).open();
  let fd: number | undefined;
  try {
    fd = openSync(path, "r");
    while (facts.id === undefined && reader.bytes < HEAD_BYTES && (!reader.format || reader.format.place)) {
      const chunk = Buffer.allocUnsafe(16_384);
      const length = readSync(fd, chunk);
      if (length === 0) break;
      reader.push(chunk.subarray(0, length));
    }
  } catch {
    // Whoever reads the log itself reports what is wrong with it.
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
  const head = { ...facts, agent: AGENTS.find((agent) => agent === reader.format) };
  if (head.id !== undefined) heads.set(path, head);
  return head;
}

/** Whether a log is a session's own, not a sub-agent's. Undefined while too little of it has been written to tell. */
export function isMainLog({ place }: Agent, path: string): boolean | undefined {
  if (!place.subAgents?.logs.test(slashed(path))) return true;
  if (place.subAgents.own) return false;
  const { id, parentId } = headOf(path);
  return id === undefined ? undefined : parentId === undefined;
}

const UUID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/;

/** The logs that each stand for a session. So does a sub-agent's whose parent's log is gone. */
export function mainLogs(agent: Agent, env: Environment, files = logFiles(agent, env)): string[] {
  const ids = new Set(files.map((path) => UUID.exec(basename(path))?.[0]));
  const isStray = (path: string): boolean => {
    const { parentId } = headOf(path);
    return parentId !== undefined && UUID.test(parentId) && !ids.has(parentId);
  };
  return files.filter((path) => isMainLog(agent, path) !== false || isStray(path)).sort();
}

const matching = (paths: string[], pattern: RegExp): string[] => paths.filter((path) => pattern.test(slashed(path)));

/** A folder's date can be too coarse to show a change made soon after the one before. */
const SETTLED_MS = 2000;
let listed = { folder: "", modified: 0, logs: [] as string[] };

/** Thousands of sessions can share a folder, so its listing is kept while it does not change. */
function logsBeside(folder: string, pattern: RegExp): string[] {
  const modified = statSync(folder, { throwIfNoEntry: false })?.ctimeMs;
  if (modified === undefined) return [];
  if (listed.folder === folder && listed.modified === modified) return listed.logs;
  const settled = Date.now() - modified > SETTLED_MS;
  const logs = matching(filesIn(folder, 0), pattern);
  if (settled) listed = { folder, modified, logs };
  return logs;
}

/** The logs of a session's sub-agents so far, and of theirs. */
export function subAgentLogs(log: string): string[] {
  const { id, agent } = headOf(log);
  const layout = agent?.place.subAgents;
  if (id === undefined || !layout) return [];
  const { dir, name: stem } = parse(resolve(log));
  const modified = statSync(log, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();

  const session = { id, folder: slashed(dir), stem, modified };
  const nearby = (layout.shared?.(session) ?? []).flatMap((folder) => logsBeside(resolve(folder), layout.logs));
  const found = new Set<string>();
  const family = new Set([id]);
  for (const parent of family) {
    const folders = layout.own?.({ ...session, id: parent }) ?? [];
    const own = folders.flatMap((folder) => matching(filesIn(resolve(folder), Infinity), layout.logs));
    for (const path of [...own, ...nearby.filter((other) => headOf(other).parentId === parent)]) {
      if (path === resolve(log)) continue;
      found.add(path);
      family.add(headOf(path).id ?? id);
    }
  }
  return [...found].sort();
}

/** The call that started a sub-agent, where the agent notes that beside the sub-agent's log. */
export function linkedCall({ place }: Agent, log: string): string | undefined {
  const link = place.subAgents?.link;
  try {
    return (
      link &&
      tryParse(readFileSync(log.replace(/\.jsonl$/, link.suffix)))
        ?.get(link.member)
        .string()
    );
  } catch {
    return undefined;
  }
}

export const projectInPath = (log: string): string | undefined =>
  AGENTS.flatMap(({ place }) => place.project?.exec(slashed(resolve(log)))?.[1] ?? [])[0];

/** What tells a log from all others, wherever its agent moves it. */
export const logKey = (log: string): string =>
  AGENTS.some(({ place }) => place.moves && place.logs.test(slashed(resolve(log)))) ? basename(log) : resolve(log);
