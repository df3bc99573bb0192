// How `runproof run` starts an agent, and tells that agent's log from those of other sessions.

export type Variables = Record<string, string | undefined>;

/** A session's id, or the path of its log. */
export type SessionName = string;

/** Without the optional members, a log is taken for the run's if it grows and its `cwd` is the agent's folder. */
export interface Launcher {
  /** What people type to start it. */
  command: string;
  /** Matches its command, its package or its script, as a word of a command line. */
  program: RegExp;
  /** The options whose value is a `SessionName`. */
  sessionOptions?: string[];
  /** It works in a folder of its own, wherever it is started, so a session's folder does not show whose it is. */
  ownWorkspace?: true;
  /** It also runs inside an editor, whose processes cannot be told for its own. */
  alsoInEditor?: true;
  /** Matches an argument that turns its log off. `run` refuses that before the agent starts. */
  logOff?: RegExp;
  /** Matches an argument with which it takes one task and ends, and so begins no further session. */
  oneSession?: RegExp;
  /** Arguments without which it cannot be recorded. `help` runs it with `--help`, and gives what it printed. */
  extraArguments?(args: string[], help: () => string): string[];
  /** Whether, with these arguments, it puts its commands in a sandbox. On macOS that rules out the shield. */
  hasOwnSandbox?(args: string[]): boolean;
  /** Arguments that name a new session in advance. None if `args` already choose a session, or ask for none. */
  newSession?(args: string[], system: AgentSystem): string[];
  /** Where its arguments or settings move its logs: the variables that make `roots` give that folder. */
  logVariables?(args: string[], system: AgentSystem): Variables;
  /** The sessions that one of its processes is writing. `since` is when the run began, in Unix milliseconds. */
  writtenBy?(process: { pid: number; command(): string[] }, system: AgentSystem, since: number): SessionName[];
  /** Whether a log's session began in that folder, for logs that report no `cwd`. */
  beganIn?(log: string, folder: string, system: AgentSystem): boolean;
}

/** What a launcher may ask of the machine, in place of Node's API. */
export interface AgentSystem {
  env: Variables;
  cwd(): string;
  /** The agent's `LogFolders.roots`, as absolute paths. */
  roots: string[];
  /** Empty if the file is missing or is not JSON. */
  readJson(path: string): Record<string, unknown>;
  readStart(path: string, bytes: number): string;
  filesWrittenBy(pid: number): string[];
  randomUuid(): string;
}

export const hasArgument = (args: string[], pattern: RegExp): boolean => args.some((arg) => pattern.test(arg));

export const valuesOf = (args: string[], options: string[] = []): string[] =>
  args.flatMap((arg, index) => {
    const [name = "", ...value] = arg.split("=");
    return options.includes(name) ? value.join("=") || (args[index + 1] ?? []) : [];
  });
