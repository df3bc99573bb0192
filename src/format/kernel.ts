// The kernel record: what `run --trace` saw the agent's processes do, beside what the log claims.

export type KernelProgram = {
  /** Its words, quoted as for a shell. As one text, they are masked like a logged command. */
  command: string;
  /** The file that ran, where a link gives it another name. */
  file?: string;
  /** As a shell gives it. Absent if it became another program, still ran, or stands for several that differ. */
  exit_code?: number;
  /** How often it ran, if more than once. */
  times?: number;
  /** It had further arguments, which are not kept. With an empty `command`, its name is not kept either. */
  cut?: true;
  /** A script's `#!` line started it. */
  interpreter?: true;
};

/** Stands for paths that were too many to list. */
export type FoldedFolder = {
  folder: string;
  times: number;
  /** Each name below it that starts with a dot or has an ending fits one of these, such as `.env`, `.tmp*` or `*.js`. */
  names: string[];
};

/** A path is from the run's folder, or starts with `~/`. A folder that was made or removed ends in a slash. */
export type KernelPath = string | FoldedFolder;

/** `agent` is its own process and its git. `helper` is any other program that no logged command accounts for. */
export type KernelOwner = "call" | "check" | "agent" | "helper";

export type KernelSaw = {
  type: "kernel_saw";
  by: KernelOwner;
  /** The `seq` of the call or the check. One whose processes go on has several such events. */
  call_seq?: number;
  /** How the call's own process ended. */
  exit_code?: number;
  programs?: KernelProgram[];
  read?: KernelPath[];
  changed?: KernelPath[];
  /** Those that the system did not let it open or change. */
  refused?: KernelPath[];
  /** Files in `read` that were opened under another name. */
  links?: { name: string; path: string }[];
  /** Addresses with their ports, and sockets' paths. `…` stands for more. */
  connections?: string[];
  /** What `~` stands for. */
  home?: string;
};

/** The log says something of a command that the kernel contradicts. `exit_code` is the kernel's. */
export type KernelMismatch = {
  type: "kernel_mismatch";
  call_seq: number;
  cause: "never_ran" | "ended_otherwise" | "wrote_log";
  exit_code?: number;
  command?: string;
  logged_exit_code?: number;
};

export type KernelGap = {
  type: "kernel_gap";
  cause: "broke_off" | "left_running" | "unparsed" | "escaped" | "remounted" | "unplaced" | "unmatched";
};

const quoted = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

export const joinWords = (words: readonly string[]): string => words.map(quoted).join(" ");

/** Undoes `joinWords`. Masking may have taken a quote away, so any text gives words. */
export const splitWords = (command: string): string[] =>
  (command.match(/(?:'[^']*'?|\\'|[^ '])+/g) ?? []).map((word) => word.replace(/'([^']*)'?|\\(')/g, "$1$2"));
