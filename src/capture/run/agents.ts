// Recognises an agent in a command line, and gives its launcher what that needs from Node.
import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { closeSync, openSync, readFileSync, readSync } from "node:fs";
import { resolve } from "node:path";
import type { AgentSystem, Launcher, Variables } from "../../agents/launcher.ts";
import { UsageError } from "../../lib/errors.ts";
import { type Account, launch } from "../../store/account.ts";
import { ifThere, processes } from "../process/processes.ts";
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
