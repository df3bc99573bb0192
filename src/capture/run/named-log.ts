import { existsSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { createSha256 } from "#platform";
import { UsageError } from "../../lib/errors.ts";
import { readChunks } from "../../lib/files/read.ts";
import { ifThere } from "../process/processes.ts";
import { LogFiles } from "../sessions/log-files.ts";
import type { Positions } from "../sessions/log-files-reader.ts";
import { LOCAL_AGENTS, subAgentLogs } from "../sessions/places.ts";
import { markIfStray } from "../strays/provenance.ts";
import type { LogFinder } from "./log-finder.ts";

/** Stands in for a search when the user has named the log. */
export async function namedLog(command: readonly string[], path: string): Promise<LogFinder> {
  const log = resolve(path);
  if (statSync(log, { throwIfNoEntry: false })?.isFile() === false) {
    throw new UsageError(`${path} is not a regular file. --session names the file that the agent logs to`);
  }
  if (LOCAL_AGENTS.some(({ folders }) => folders.queries && folders.logs.test(log) && !log.endsWith(".jsonl"))) {
    throw new UsageError(`${path} is a database of many sessions. Leave out --session, and the agent's is found in it`);
  }
  const cursor: Positions = {};
  for (const earlier of existsSync(log) ? [log, ...subAgentLogs(log)] : []) {
    // The digest shows later whether the agent appended to this log or started it afresh.
    const hash = createSha256();
    let bytes = 0;
    for await (const chunk of readChunks(earlier)) {
      hash.update(chunk);
      bytes += chunk.length;
    }
    if (bytes > 0) cursor[earlier] = { bytes, sha256: hash.hex() };
  }
  const pending = [{ source: new LogFiles(log), cursor: cursor[log] && cursor }];
  ifThere(() => markIfStray(pending[0]!.source));
  return {
    command,
    mayResume: () => (cursor[log] ? [new LogFiles(log)] : []),
    find: () => pending.splice(0),
    whyNone: () => (existsSync(log) ? `${path} holds nothing new in a known log format` : `no log appeared at ${path}`),
    doubtful: new Set(),
    unexplained: new Set(),
  };
}
