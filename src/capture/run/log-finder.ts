import { realpathSync, statSync } from "node:fs";
import { basename, resolve } from "node:path";
import type { Environment } from "../../agents/format.ts";
import type { Job } from "../process/job.ts";
import { ifThere, processes } from "../process/processes.ts";
import { headOf, isMainLog, logFiles, subAgentLogs } from "../sessions/places.ts";
import type { History } from "../sessions/session.ts";
import { agentIn, isNamed, isPath, LAUNCHABLE, type Launchable, type SessionName, valuesOf } from "./agents.ts";

export interface FoundLog {
  log: string;
  /** What it and its sub-agents' logs held before the command started. */
  history: History;
}

export interface LogFinder {
  /** What to start. */
  readonly command: readonly string[];
  /** The logs that are newly known to be the job's. The `last` look is made when it has ended. */
  find(job: Job, last: boolean): FoundLog[];
  /** Why nothing was recorded, and what to do. */
  whyNone(): string;
  /** Logs that may be the job's, and may be another agent's. */
  readonly doubtful: ReadonlySet<string>;
}

/** What has been seen of one agent's processes. */
class Sightings {
  readonly names = new Set<SessionName>();
  /** The working folders of the job's own processes, and of other processes of the same agent. */
  readonly folders = new Set<string>();
  readonly rivalFolders = new Set<string>();
  found = false;
}

const sizeOf = (path: string): number => ifThere(() => statSync(path).size) ?? 0;

/**
 * Finds the logs of the agents that a command starts. A log is the job's if it was named in advance or one of the
 * job's processes shows that it writes it; or else if it grows in the agent's folder and no other such agent ran there.
 */
export class AgentLogFinder implements LogFinder {
  readonly command: readonly string[];
  readonly doubtful = new Set<string>();
  readonly #env: Environment;
  readonly #since = Date.now();
  readonly #sizes: Map<string, number>;
  readonly #seen = new Map(LAUNCHABLE.map((agent) => [agent, new Sightings()]));
  readonly #taken = new Set<string>();
  #nextScan = 0;

  constructor(command: readonly string[], env: Environment) {
    const { agent, args = [] } = agentIn(command) ?? {};
    this.#env = (agent ? [agent] : LAUNCHABLE).reduce((so, one) => one.relocate?.(args, so) ?? so, env);
    const fixed = agent?.fix?.(args, this.#env) ?? [];
    this.command = command.toSpliced(command.length - args.length, 0, ...fixed);
    const names = agent ? valuesOf([...fixed, ...args], agent.naming) : [];
    if (agent) {
      this.#seen.get(agent)!.folders.add(process.cwd());
      for (const name of names) this.#seen.get(agent)!.names.add(name);
    }
    const logs = [...LAUNCHABLE.flatMap(({ format }) => logFiles(format, this.#env)), ...names.filter(isPath)];
    this.#sizes = new Map(logs.map((log) => [resolve(log), sizeOf(log)]));
  }

  find(job: Job, last: boolean): FoundLog[] {
    this.#watch(job);
    const started = performance.now();
    if (started < this.#nextScan && !last) return [];
    const logs = [...this.#seen].flatMap(([agent, seen]) => this.#scan(agent, seen, last));
    // A long history is scanned less often.
    this.#nextScan = performance.now() + Math.min(500, 10 * (performance.now() - started));
    return logs.map((log) => {
      const earlier = [log, ...subAgentLogs(log)].filter((path) => this.#sizes.get(path));
      return { log, history: Object.fromEntries(earlier.map((path) => [path, { bytes: this.#sizes.get(path)! }])) };
    });
  }

  whyNone(): string {
    if (this.doubtful.size > 0) {
      const logs = [...this.doubtful].join(", ");
      return `another agent was running, and nothing shows whose log is whose (${logs}). Name the log with --session`;
    }
    return [...this.#seen.values()].some(({ folders }) => folders.size > 0)
      ? "the agent logged nothing new. If it keeps its log in an unusual place, name that with --session"
      : "no log appeared, and the command started no Claude Code, Codex, Gemini CLI or pi. Name its log with --session";
  }

  #watch({ members, others }: Job): void {
    for (const member of members) {
      const { agent, args = [] } = agentIn(member.command()) ?? {};
      if (!agent) continue;
      const { names, folders } = this.#seen.get(agent)!;
      folders.add(processes.folderOf(member.pid) ?? process.cwd());
      for (const name of valuesOf(args, agent.naming)) if (!isPath(name)) names.add(name);
      for (const name of agent.writtenBy?.(member, this.#env, this.#since) ?? []) names.add(name);
    }
    for (const { pid, command } of others) {
      const agent = agentIn(command())?.agent;
      const folder = agent && processes.folderOf(pid);
      if (folder) this.#seen.get(agent)!.rivalFolders.add(folder);
    }
  }

  #scan(agent: Launchable, seen: Sightings, last: boolean): string[] {
    if (seen.folders.size === 0) return [];
    // An agent that shows what it writes is believed. Only if it showed nothing is its log looked for by folder.
    const byFolder = !agent.writtenBy || (last && !seen.found);
    const given = agent.writtenBy ? [] : [...seen.names].filter(isPath).map((path) => resolve(path));
    const grown = [...new Set([...logFiles(agent.format, this.#env), ...given])].filter(
      (log) => !this.#taken.has(log) && sizeOf(log) > (this.#sizes.get(log) ?? 0) && isMainLog(agent.format, log),
    );
    const isOurs = (log: string): boolean => {
      // The system names an open file by its real path.
      if (seen.names.has(realpathSync(log)) || [...seen.names].some((name) => isNamed(log, name))) return true;
      const folder = byFolder && [...seen.folders].find((at) => agent.beganIn?.(log, at) ?? headOf(log).cwd === at);
      if (!folder) return false;
      const contested = agent.writtenBy ? seen.rivalFolders.size > 0 : seen.rivalFolders.has(folder);
      if (contested) this.doubtful.add(log);
      return !contested;
    };
    const ours = grown.filter((log) => ifThere(() => !this.#isStub(log) && isOurs(log)));
    for (const log of ours) {
      this.#taken.add(log);
      this.doubtful.delete(log);
      seen.found = true;
    }
    return ours;
  }

  /** On a resume, Gemini CLI briefly makes a second log of the same session. */
  #isStub(log: string): boolean {
    const ending = basename(log).slice(-14);
    const isTwin = (old: string): boolean => old.endsWith(ending) && headOf(old).id === headOf(log).id;
    return !this.#sizes.has(log) && headOf(log).id !== undefined && [...this.#sizes.keys()].some(isTwin);
  }
}
