// How each agent is started, and what ties a session's log to one of its processes.
import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { closeSync, openSync, readFileSync, readSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { sha256 } from "#platform";
import type { Environment } from "../../agents/format.ts";
import type { Account } from "../../store/account.ts";
import { ifThere, type Process, processes } from "../process/processes.ts";
import { AGENTS, type Agent, headOf, rootsOf } from "../sessions/places.ts";

/** A session's id, or the path of its log. */
export type SessionName = string;

export interface Launchable {
  format: Agent;
  /** Matches its command, its package, or its script. */
  program: RegExp;
  /** The options whose value names the session. */
  naming: string[];
  /** Arguments that fix a new session in advance. None if these arguments choose a session, or want none. */
  fix?(args: string[], env: Environment): string[];
  /** The variables that say where its logs are, once its arguments and settings are counted in. */
  relocate?(args: string[], env: Environment): Environment;
  /** The sessions that a process, started after that time, shows itself to be writing. */
  writtenBy?(process: Process, env: Environment, since: number): SessionName[];
  beganIn?(log: string, folder: string): boolean;
}

const formatOf = (name: string): Agent => AGENTS.find((agent) => agent.name === name)!;
const jsonIn = (path: string): Record<string, unknown> => ifThere(() => JSON.parse(readFileSync(path, "utf8"))) ?? {};
const has = (args: string[], option: RegExp): boolean => args.some((arg) => option.test(arg));

export const valuesOf = (args: string[], options: string[]): string[] =>
  args.flatMap((arg, index) => {
    const [name = "", ...value] = arg.split("=");
    return options.includes(name) ? value.join("=") || (args[index + 1] ?? []) : [];
  });

const claudeCode: Launchable = {
  format: formatOf("claude-code"),
  program: /(^|\/)claude(\.exe)?$|@anthropic-ai\/claude-code(@|\/cli\.js$|$)/,
  naming: ["--session-id"],
  fix: (args) =>
    has(args, /^(-[a-z]*[cr][a-z]*$|--(continue|resume|session-id|from-pr|teleport|cloud|bg|background)\b)/)
      ? []
      : ["--session-id", randomUUID()],
  // Each process keeps a note of its current session, which outlives it if it is killed.
  writtenBy({ pid }, env, since) {
    const { sessionId, startedAt } = jsonIn(join(rootsOf(this.format, env)[0]!, `../sessions/${pid}.json`));
    return typeof sessionId === "string" && Number(startedAt) >= since ? [sessionId] : [];
  },
};

const codex: Launchable = {
  format: formatOf("codex"),
  program: /(^|\/)codex(\.js|-\w+-[\w-]+)?$|@openai\/codex(@|$)/,
  naming: [],
  // The shared server also writes the sessions of every other Codex.
  writtenBy: ({ pid, command }) => (command().includes("app-server") ? [] : processes.filesWrittenBy(pid)),
};

const gemini: Launchable = {
  format: formatOf("gemini"),
  program: /(^|\/)gemini(\.js)?$|@google\/gemini-cli(@|\/dist\/index\.js$|$)/,
  naming: ["--session-id", "--resume", "-r"],
  fix: (args) =>
    has(args, /^(-[a-z]*r[a-z]*(=|$)|--(resume|session-id|session-file)\b)/) ? [] : ["--session-id", randomUUID()],
  beganIn(log, folder) {
    const [start, fd] = [Buffer.alloc(256), openSync(log, "r")];
    readSync(fd, start);
    closeSync(fd);
    return start.includes(`"projectHash":"${sha256(folder)}"`);
  },
};

const pi: Launchable = {
  format: formatOf("pi"),
  program: /(^|\/)pi$|\/pi-coding-agent(@|\/dist\/cli\.js$|$)/,
  naming: ["--session"],
  relocate(args, env) {
    const settings = [".pi", dirname(rootsOf(this.format, env)[0]!)].map((at) => jsonIn(join(at, "settings.json")));
    const [chosen] = [
      ...valuesOf(args, ["--session-dir"]),
      env.PI_CODING_AGENT_SESSION_DIR,
      ...settings.map(({ sessionDir }) => sessionDir),
    ].filter((folder) => folder && typeof folder === "string") as string[];
    return { ...env, PI_CODING_AGENT_SESSION_DIR: chosen };
  },
  // Where pi would have put it, and named alike, so that `--continue` finds it.
  fix(args, env) {
    if (has(args, /^(-[cr]|--(continue|resume|session|fork|no-session))$/)) return [];
    const [usual, chosen] = rootsOf(this.format, env);
    const folder =
      chosen ??
      join(
        usual!,
        `--${process
          .cwd()
          .slice(1)
          .replace(/[/\\:]/g, "-")}--`,
      );
    return ["--session", join(folder, `${new Date().toISOString().replace(/[:.]/g, "-")}_${randomUUID()}.jsonl`)];
  },
};

export const LAUNCHABLE = [claudeCode, codex, gemini, pi];

/** Words that may stand before a program, and leave the arguments after it to that program. */
const RUNNER = /(^|\/)(node|nodejs|bun|bunx|npx|pnpx|pnpm|yarn|dlx|env)$|^-|^\w+=/;

/** The agent that a command line starts, and where its own arguments begin. */
export function agentIn(command: readonly string[]): { agent: Launchable; args: string[] } | undefined {
  const at = command.findIndex(
    (word, index) => !RUNNER.test(word) && !/^(-p|--package)$/.test(command[index - 1] ?? ""),
  );
  const agent = LAUNCHABLE.find(({ program }) => program.test(command[at] ?? ""));
  return agent && { agent, args: command.slice(at + 1) };
}

/** An interactive Codex hands its session to a server that all share, unless told not to. Older ones have neither. */
export function withoutSharedServer(command: readonly string[], account: Account): readonly string[] {
  const { agent, args = [] } = agentIn(command) ?? {};
  if (agent !== codex || has(args, /^(exec|e|review|--no-daemon|--remote(=.*)?)$/)) return command;
  const at = command.length - args.length;
  const help = spawnSync(command[0]!, [...command.slice(1, at), "--help"], { ...account, encoding: "utf8" });
  return help.stdout?.includes("--no-daemon") ? command.toSpliced(at, 0, "--no-daemon") : command;
}

export const isPath = (name: SessionName): boolean => name.includes("/") || name.endsWith(".jsonl");

export const isNamed = (log: string, name: SessionName): boolean =>
  isPath(name) ? resolve(name) === log : basename(log, ".jsonl") === name || headOf(log).id === name;
