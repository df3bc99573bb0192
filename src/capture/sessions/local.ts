// Lists the sessions of the agents on this machine, however each agent keeps them.
import { statSync } from "node:fs";
import { ifThere } from "../process/processes.ts";
import { LogFiles } from "./log-files.ts";
import { isMainLog, LOCAL_AGENTS, type LocalAgent, logFiles, mainLogs, ownerOf } from "./places.ts";
import type { SessionSource } from "./source.ts";
import { storeFor } from "./stores.ts";

export const localSessions = (): SessionSource[] =>
  LOCAL_AGENTS.flatMap((agent): SessionSource[] => {
    const store = storeFor(agent);
    return store
      ? logFiles(agent, process.env).flatMap((file) => store.sessionsIn(file, agent))
      : mainLogs(agent, process.env).map((log) => new LogFiles(log));
  });

/** Each call of the result gives the local sessions that may have changed since the last call, or at first all. */
export function changedSessions(): () => SessionSource[] {
  let stamps = new Map<string, number>();
  return () => {
    const before = stamps;
    stamps = new Map();
    return LOCAL_AGENTS.flatMap((agent): SessionSource[] => {
      const store = storeFor(agent);
      const files = logFiles(agent, process.env);
      for (const path of files) stamps.set(path, stampOf(path) + (store?.journal ? stampOf(path + store.journal) : 0));
      const changed = files.filter((path) => stamps.get(path) !== before.get(path));
      return store ? changed.flatMap((file) => store.sessionsIn(file, agent)) : sessionsOfLogs(agent, changed, files);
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
