import { realpathSync, statSync } from "node:fs";
import { basename, resolve } from "node:path";
import { hasArgument, type SessionName, type Variables, valuesOf } from "../../agents/launcher.ts";
import { reasonOf } from "../../lib/errors.ts";
import type { Job } from "../process/job.ts";
import { ifThere, processes } from "../process/processes.ts";
import { LogFiles } from "../sessions/log-files.ts";
import { headOf, isMainLog, logFiles, rootsOf, subAgentLogs } from "../sessions/places.ts";
import type { SessionSource } from "../sessions/source.ts";
import { agentIn, agentsAmong, logsUnder, RUNNABLE_AGENTS, type RunnableAgent, systemFor } from "./agents.ts";
import { beganIn, isNamed, isPath } from "./log-owner.ts";
import { type Resuming, resumableBy } from "./resumed.ts";
import { StoredSessions } from "./stored-sessions.ts";

export interface FoundLog {
  source: SessionSource;
  /** What it held before the command started. Undefined if it is new. */
  cursor: unknown;
}

/** A `routine` search may be put off, and an `urgent` one may not. The `last` is made once the job has ended. */
export type LogSearch = "routine" | "urgent" | "last";

export interface LogFinder extends Resuming {
  /** The logs that are newly known to be the job's. */
  find(job: Job, search: LogSearch): FoundLog[];
  /** Why nothing was recorded, and what to do. */
  whyNone(): string;
  /** Logs that may be the job's, and may be another agent's. */
  readonly doubtful: ReadonlySet<string>;
  /** Logs that grew in an agent's folder when each of the job's agents had its one session already. */
  readonly unexplained: ReadonlySet<string>;
}

/** What has been seen of one agent's processes. */
class AgentProcesses {
  readonly names = new Set<SessionName>();
  /** The working folders of the job's own processes, and of other processes of the same agent. */
  readonly folders = new Set<string>();
  readonly otherFolders = new Set<string>();
  /** By the id of each of the job's processes, how many sessions it may have; and how many have been taken. */
  readonly room = new Map<number, number>();
  taken = 0;
  /** Why a file in which it keeps sessions could not be read, the last time that was tried. */
  fault: unknown;
}

const sizeOf = (path: string): number => ifThere(() => statSync(path).size) ?? 0;

/**
 * Finds the logs of the agents that a command starts. A log is the job's if it was named in advance or one of the
 * job's processes shows that it writes it; or else if it grows in the agent's folder and no other such agent ran there,
 * and one of the job's processes can have begun it.
 */
export class AgentLogFinder implements LogFinder {
  readonly command: readonly string[];
  readonly doubtful = new Set<string>();
  readonly unexplained = new Set<string>();
  /** Those for which there was no room at one look. Their process may have started just after it. */
  readonly #waiting = new Set<string>();
  /** An agent may overwrite its own arguments with a title. */
  readonly #first: ReturnType<typeof agentIn>;
  readonly #env: Variables;
  readonly #beginsSession: boolean;
  readonly #since = Date.now();
  readonly #sizes: Map<string, number>;
  readonly #seen = new Map(RUNNABLE_AGENTS.map((agent) => [agent, new AgentProcesses()]));
  readonly #stored = new Map<RunnableAgent, StoredSessions>();
  readonly #taken = new Set<string>();
  #nextScan = 0;

  constructor(command: readonly string[], env: Variables) {
    this.#first = agentIn(command);
    const { agent, args = [] } = this.#first ?? {};
    this.#env = { ...env };
    for (const one of agent ? [agent] : RUNNABLE_AGENTS) {
      Object.assign(this.#env, one.launcher.logVariables?.(args, systemFor(one, this.#env)));
    }
    const added = agent?.launcher.newSession?.(args, systemFor(agent, this.#env)) ?? [];
    this.#beginsSession = added.length > 0;
    this.command = command.toSpliced(command.length - args.length, 0, ...added);
    const names = valuesOf([...added, ...args], agent?.launcher.sessionOptions);
    if (agent) {
      this.#seen.get(agent)!.folders.add(process.cwd());
      for (const name of names) this.#seen.get(agent)!.names.add(name);
    }
    const logs = names.filter(isPath);
    for (const one of RUNNABLE_AGENTS) {
      if (one.folders.store) this.#stored.set(one, new StoredSessions(one, this.#env));
      for (const log of logFiles(one, this.#env)) logs.push(log);
    }
    this.#sizes = new Map(logs.map((log) => [resolve(log), sizeOf(log)]));
  }

  mayResume(): SessionSource[] {
    return this.#beginsSession ? [] : resumableBy(this.command, this.#env);
  }

  find(job: Job, search: LogSearch): FoundLog[] {
    const last = search === "last";
    this.#watch(job);
    const started = performance.now();
    if (started < this.#nextScan && search === "routine") return [];
    const found = [...this.#seen].flatMap(([agent, seen]) => {
      if (seen.folders.size === 0) return [];
      return [...this.#scan(agent, seen, last).map((log) => this.#found(log)), ...this.#scanStore(agent, seen, last)];
    });
    // The longer a scan takes, the longer the wait until the next.
    this.#nextScan = performance.now() + Math.min(500, 10 * (performance.now() - started));
    return found;
  }

  whyNone(): string {
    for (const { fault } of this.#seen.values()) if (fault) return reasonOf(fault);
    if (this.doubtful.size > 0) {
      const logs = [...this.doubtful].join(", ");
      return `another agent was running, and nothing shows whose log is whose (${logs}). Name the log with --session`;
    }
    const agents = RUNNABLE_AGENTS.map(({ name }) => name).sort();
    const anyAgent = `${agents.slice(0, -1).join(", ")} or ${agents.at(-1)}`;
    return [...this.#seen.values()].some(({ folders }) => folders.size > 0)
      ? "the agent logged nothing new. If it keeps its log in an unusual place, name that with --session"
      : `no log appeared, and the command started no ${anyAgent}. Name its log with --session`;
  }

  #watch({ child, members, others }: Job): void {
    if (this.#first) this.#makeRoom(child.pid!, this.#first.agent, this.#first.args);
    for (const { agent, args, process: member, launcher: pid } of agentsAmong(members)) {
      const { names, folders } = this.#seen.get(agent)!;
      this.#makeRoom(pid, agent, args);
      folders.add(processes.folderOf(member.pid) ?? process.cwd());
      const { launcher } = agent;
      for (const name of valuesOf(args, launcher.sessionOptions)) if (!isPath(name)) names.add(name);
      for (const name of launcher.writtenBy?.(member, systemFor(agent, this.#env), this.#since) ?? []) names.add(name);
    }
    for (const other of agentsAmong(others)) {
      const { agent } = other;
      const folder = processes.folderOf(other.process.pid);
      if (folder && logsUnder(rootsOf(agent, this.#env), other)) this.#seen.get(agent)!.otherFolders.add(folder);
    }
  }

  #makeRoom(pid: number, agent: RunnableAgent, args: string[]): void {
    const [{ room }, { oneSession }] = [this.#seen.get(agent)!, agent.launcher];
    if (!room.has(pid)) room.set(pid, oneSession && hasArgument(args, oneSession) ? 1 : Infinity);
  }

  /** Whether some process can have begun one more session. If not, no later process is taken to have begun this one. */
  #hasRoomFor(name: string, { room, taken }: AgentProcesses, last: boolean): boolean {
    if (this.unexplained.has(name)) return false;
    if (taken < [...room.values()].reduce((sum, sessions) => sum + sessions, 0)) return true;
    if (last || this.#waiting.has(name)) this.unexplained.add(name);
    this.#waiting.add(name);
    return false;
  }

  #found(log: string): FoundLog {
    const earlier = [log, ...subAgentLogs(log)].filter((path) => this.#sizes.get(path));
    const cursor = Object.fromEntries(earlier.map((path) => [path, { bytes: this.#sizes.get(path)! }]));
    return { source: new LogFiles(log), cursor: earlier.length > 0 ? cursor : undefined };
  }

  #scanStore(agent: RunnableAgent, seen: AgentProcesses, last: boolean): FoundLog[] {
    const changed = this.#stored.get(agent)?.changed() ?? [];
    seen.fault = changed.find(({ source }) => source.fault)?.source.fault;
    return changed.filter(({ source }) => {
      if (source.fault || this.#taken.has(source.key)) return false;
      const { id = "", cwd = "" } = ifThere(() => source.facts()) ?? {};
      const { ownWorkspace } = agent.launcher;
      const mayBeOurs = ownWorkspace || seen.folders.has(cwd);
      const contested = ownWorkspace ? seen.otherFolders.size > 0 : seen.otherFolders.has(cwd);
      const isOurs = seen.names.has(id) || (mayBeOurs && !contested && this.#hasRoomFor(source.name, seen, last));
      if (isOurs) this.#take(source.key, seen);
      else if (mayBeOurs && contested) this.doubtful.add(source.name);
      return isOurs;
    });
  }

  #scan(agent: RunnableAgent, seen: AgentProcesses, last: boolean): string[] {
    const { launcher } = agent;
    // If the agent's processes can show what they write, the working folder is only a last resort.
    const byFolder = !launcher.writtenBy || (last && seen.taken === 0);
    const given = launcher.writtenBy ? [] : [...seen.names].filter(isPath).map((path) => resolve(path));
    const grown = [...new Set([...logFiles(agent, this.#env), ...given])].filter(
      (log) => !this.#taken.has(log) && sizeOf(log) > (this.#sizes.get(log) ?? 0) && isMainLog(agent, log),
    );
    // The system names an open file by its real path.
    const hasName = (log: string): boolean =>
      seen.names.has(realpathSync(log)) || [...seen.names].some((name) => isNamed(log, name));
    const isOursByFolder = (log: string): boolean => {
      const folder = byFolder && [...seen.folders].find((at) => beganIn(agent, this.#env, log, at));
      if (!folder) return false;
      const contested = launcher.writtenBy ? seen.otherFolders.size > 0 : seen.otherFolders.has(folder);
      if (contested) this.doubtful.add(log);
      return !contested && this.#hasRoomFor(log, seen, last);
    };
    // The named ones first, so that no other takes their room.
    for (const isOurs of [hasName, isOursByFolder])
      for (const log of grown)
        if (!this.#taken.has(log) && ifThere(() => !this.#isDuplicate(log) && isOurs(log))) this.#take(log, seen);
    return grown.filter((log) => this.#taken.has(log));
  }

  #take(key: string, seen: AgentProcesses): void {
    this.#taken.add(key);
    this.doubtful.delete(key);
    this.unexplained.delete(key);
    seen.taken++;
  }

  /** An agent that resumes a session may briefly make a second log of it, whose name ends like the first one's. */
  #isDuplicate(log: string): boolean {
    const ending = basename(log).slice(-14);
    const isTwin = (old: string): boolean => old.endsWith(ending) && headOf(old).id === headOf(log).id;
    return !this.#sizes.has(log) && headOf(log).id !== undefined && [...this.#sizes.keys()].some(isTwin);
  }
}
