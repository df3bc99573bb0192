// Recognises an agent in a command line, and gives its launcher what that needs from Node.
import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { closeSync, openSync, readFileSync, readSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import type { AgentSystem, Launcher, Variables } from "../../agents/launcher.ts";
import { UsageError } from "../../lib/errors.ts";
import { type Account, launch } from "../../store/account.ts";
import { ifThere, type Process, processes } from "../process/processes.ts";
import { LOCAL_AGENTS, type LocalAgent, rootsOf } from "../sessions/places.ts";

export type RunnableAgent = LocalAgent & { launcher: Launcher };

export const RUNNABLE_AGENTS = LOCAL_AGENTS.filter((agent): agent is RunnableAgent => agent.launcher !== undefined);

export const systemFor = (agent: LocalAgent, env: Variables): AgentSystem => ({
  env,
  cwd: () => process.cwd(),
  roots: rootsOf(agent, env),
  readJson: (path) => ifThere(() => JSON.parse(readFileSync(resolve(path), "utf8"))) ?? {},
  readStart(path, bytes) {
    const [start, fd] = [Buffer.alloc(bytes), openSync(path, "r")];
    const length = readSync(fd, start);
    closeSync(fd);
    return start.toString("utf8", 0, length);
  },
  filesWrittenBy: processes.filesWrittenBy,
  randomUuid: randomUUID,
});

/** Words that may stand before a program, and leave the arguments after it to that program. */
const RUNNER = /(^|\/)(node|nodejs|bun|bunx|npx|pnpx|pnpm|yarn|dlx|env)$|^-|^\w+=/;

/** The agent that a command line starts, and that agent's own arguments. */
export function agentIn(command: readonly string[]): { agent: RunnableAgent; args: string[] } | undefined {
  const at = command.findIndex(
    (word, index) => !RUNNER.test(word) && !/^(-p|--package)$/.test(command[index - 1] ?? ""),
  );
  const agent = RUNNABLE_AGENTS.find(({ launcher }) => launcher.program.test(command[at] ?? ""));
  return agent && { agent, args: command.slice(at + 1) };
}

export interface AgentProcess {
  process: Process;
  agent: RunnableAgent;
  args: string[];
  /** Many an agent's command only starts the real program, with the same arguments. Both then have the first one's id. */
  launcher: number;
}

/** With only this, a process begins no session, and so explains no log. Copilot asks itself so when it starts. */
const QUESTION = /^--(help|([a-z]+-)?version)$/;

export function agentsAmong(all: Process[]): AgentProcess[] {
  const found = new Map<number, AgentProcess & { command: string }>();
  for (const process of all) {
    const words = process.command().filter(Boolean);
    const started = agentIn(words);
    if (started && !QUESTION.test(started.args.join(" ")))
      found.set(process.pid, { ...started, process, launcher: process.pid, command: words.join(" ") });
  }
  for (const one of found.values()) {
    const parent = found.get(one.process.parent);
    const isAlike = parent?.agent === one.agent && parent.args.join(" ") === one.args.join(" ");
    // An agent that gives its processes a title shows no arguments in any.
    if (isAlike && (one.process.forked || one.args.length > 0 || parent.command !== one.command))
      one.launcher = parent.launcher;
  }
  return [...found.values()];
}

/** An agent with another home cannot have written the logs under these folders. */
export function logsUnder(roots: string[], { process: { pid }, agent, args }: AgentProcess): boolean {
  const pairs = processes.environmentOf(pid).split("\0");
  const env: Variables = Object.fromEntries(pairs.map((pair) => pair.split(/=(.*)/s, 2)));
  if (!env.HOME) return true;
  Object.assign(env, agent.launcher.logVariables?.(args, systemFor(agent, env)));
  const real = (some: string[]): string[] => some.map((root) => ifThere(() => realpathSync(root)) ?? root);
  const ours = real(roots);
  return real(rootsOf(agent, env)).some((root) => ours.includes(root));
}

/** Without its log, the agent would do its work and leave no evidence of it. */
export function refuseLogOff(command: readonly string[]): void {
  const { agent, args = [] } = agentIn(command) ?? {};
  // An option's value may be the next word.
  const spellings = [...args, ...args.slice(1).map((value, at) => `${args[at]}=${value}`)];
  const flag = spellings.find((arg) => agent?.launcher.logOff?.test(arg));
  if (flag) throw new UsageError(`${flag} turns ${agent!.name}'s log off, so nothing could be recorded. Leave it out`);
}

/** Adds the arguments without which the command's agent cannot be recorded. */
export function withExtraArguments(command: readonly string[], account: Account): readonly string[] {
  const { agent, args = [] } = agentIn(command) ?? {};
  const at = command.length - args.length;
  const help = (): string =>
    spawnSync(...launch(account, [...command.slice(0, at), "--help"], {})).stdout?.toString() ?? "";
  return command.toSpliced(at, 0, ...(agent?.launcher.extraArguments?.(args, help) ?? []));
}

export function hasOwnSandbox(command: readonly string[]): boolean {
  const { agent, args = [] } = agentIn(command) ?? {};
  return agent?.launcher.hasOwnSandbox?.(args) ?? false;
}
