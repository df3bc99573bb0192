// A run's command line is recorded before the agent has shown which session it resumes, and may quote that session's
// secrets. So they are learnt first, from each session that it can mean. A wrong guess only masks more secrets.
import { existsSync, statSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { type Variables, valuesOf } from "../../agents/launcher.ts";
import { isDistinctive } from "../../seal/masking/memory.ts";
import type { Recorder } from "../../seal/recorder.ts";
import { type Account, withRightsOf, withRightsOfAsync } from "../../store/account.ts";
import { storedSecretsOf } from "../archive/stretches.ts";
import { SessionEvents } from "../logs/session-events.ts";
import { ifThere } from "../process/processes.ts";
import { LogFiles } from "../sessions/log-files.ts";
import { isMainLog, sessionFiles } from "../sessions/places.ts";
import type { SessionSource } from "../sessions/source.ts";
import { sessionsIn } from "../sessions/stores.ts";
import { agentIn, RUNNABLE_AGENTS, type RunnableAgent } from "./agents.ts";
import { beganIn, isPath } from "./log-owner.ts";

/** An agent may put only this much of a session's id in its log's name. */
const UUID_START = /\b[\da-f]{8}(?=-[\da-f]{4}-)/g;

export interface Resuming {
  /** What to start. */
  readonly command: readonly string[];
  /** The sessions with which that may go on, as far as can be told before it starts. */
  mayResume(): SessionSource[];
}

export async function learnResumedSecrets(recorder: Recorder, finder: Resuming, account: Account): Promise<void> {
  const mayQuoteSecret = finder.command.slice(1).some((word) => !/^--[a-z-]+$/.test(word) && isDistinctive(word));
  if (!recorder.masker || !mayQuoteSecret) return;
  for (const source of withRightsOf(account, () => finder.mayResume())) {
    // If the run does resume a session that cannot be read, its follower says so.
    for (const stored of ifThere(() => storedSecretsOf(source)) ?? []) await recorder.recall(stored);
    await withRightsOfAsync(account, () => study(source, recorder)).catch(() => {});
  }
}

async function study(source: SessionSource, recorder: Recorder): Promise<void> {
  const events = new SessionEvents({ event: (event) => recorder.study(event) });
  const reader = source.open(events, { onChange() {} });
  await reader.read("end", { last: true });
  reader.end();
  events.end();
}

/** Those that the command names; or else the latest in this folder and, if its agent is known, that agent's latest. */
export function resumableBy(command: readonly string[], env: Variables): SessionSource[] {
  const known = agentIn(command)?.agent;
  const sessions = (known ? [known] : RUNNABLE_AGENTS).flatMap((agent) => sessionsOf(agent, command.join(" "), env));
  const named = sessions.filter(({ isNamed }) => isNamed);
  if (named.length > 0) return named.map(({ source }) => source);
  sessions.sort((a, b) => b.writtenAt - a.writtenAt);
  const latestHere = sessions.find(({ isMain, beganHere }) => ifThere(() => beganHere() && isMain()));
  const latest = known && sessions.find(({ isMain }) => ifThere(isMain));
  return [...new Set([latestHere, latest])].flatMap((session) => session?.source ?? []);
}

function sessionsOf(agent: RunnableAgent, line: string, env: Variables) {
  const words = line.split(/[\s"'=]+/);
  const [names, ids] = [valuesOf(words, agent.launcher.sessionOptions), line.match(UUID_START) ?? []];
  const paths = names.filter(isPath).map((path) => resolve(path));
  const { logs, stored } = sessionFiles(agent, env);
  const inLogs = [...new Set([...logs, ...paths.filter(existsSync)])].map((log) => ({
    source: new LogFiles(log) as SessionSource,
    writtenAt: ifThere(() => statSync(log).mtimeMs) ?? 0,
    isNamed:
      paths.includes(log) ||
      names.includes(basename(log, ".jsonl")) ||
      ids.some((id) => basename(log).includes(id) || basename(dirname(log)).startsWith(id)),
    isMain: () => isMainLog(agent, log),
    beganHere: () => beganIn(agent, env, log, process.cwd()),
  }));
  const inStores = (agent.folders.store ? sessionsIn(stored, agent) : []).map((source) => {
    const { id, cwd } = ifThere(() => source.facts()) ?? {};
    return {
      source,
      writtenAt: ifThere(() => source.stat())?.writtenAt ?? 0,
      isNamed: id !== undefined && words.includes(id),
      isMain: () => true,
      beganHere: () => cwd === process.cwd(),
    };
  });
  return [...inLogs, ...inStores];
}
