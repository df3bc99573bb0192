// Lists the sessions of the agents on this machine, however each agent keeps them.
import { statSync } from "node:fs";
import { ifThere } from "../process/processes.ts";
import { LogFiles } from "./log-files.ts";
import { isMainLog, LOCAL_AGENTS, type LocalAgent, mainLogs, ownerOf, sessionFiles } from "./places.ts";
import type { SessionSource } from "./source.ts";
import { sessionsIn, storeFor } from "./stores.ts";

export const localSessions = (): SessionSource[] =>
  LOCAL_AGENTS.flatMap((agent) => {
    const { logs, stored } = sessionFiles(agent, process.env);
    return [...mainLogs(agent, process.env, logs).map((log) => new LogFiles(log)), ...sessionsIn(stored, agent)];
  });

/** Each call of the result gives the local sessions that have changed since the last call, or at first all. */
export function changedSessions(): () => SessionSource[] {
  let stamps = new Map<string, number>();
  // One file can hold thousands of sessions, of which a change concerns one.
  const progress = new Map<string, string>();
  const hasMoved = (source: SessionSource): boolean => {
    const [before, now] = [progress.get(source.key), JSON.stringify(source.stat() ?? null)];
    progress.set(source.key, now);
    return now !== before;
  };
  return () => {
    const before = stamps;
    stamps = new Map();
    const changed = (files: string[], journal?: string): string[] =>
      files.filter((path) => {
        stamps.set(path, stampOf(path) + (journal ? stampOf(path + journal) : 0));
        return stamps.get(path) !== before.get(path);
      });
    return LOCAL_AGENTS.flatMap((agent) => {
      const { logs, stored } = sessionFiles(agent, process.env);
      const inStore = sessionsIn(changed(stored, storeFor(agent)?.journal), agent);
      return [...sessionsOfLogs(agent, changed(logs), logs), ...inStore.filter(hasMoved)];
    });
  };
}

function sessionsOfLogs(agent: LocalAgent, logs: string[], all: string[]): SessionSource[] {
  const mains = new Set(logs.length > 0 ? mainLogs(agent, process.env, all) : []);
  const isMain = (path: string): boolean => mains.has(path) && isMainLog(agent, path) !== undefined;
  return logs.flatMap((path) => ownerOf(path) ?? (isMain(path) ? path : [])).map((log) => new LogFiles(log));
}

function stampOf(path: string): number {
  const stats = ifThere(() => statSync(path));
  return stats ? stats.size + stats.ctimeMs : 0;
}
