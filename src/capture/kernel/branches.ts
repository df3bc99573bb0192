// The tree of processes, cut where a call may begin. A log is often written late, so which call began a branch is
// known only afterwards. A shell's descendants stay in its branch, however many they are.
import { basename } from "node:path";
import { joinWords } from "../../format/kernel.ts";
import { agentIn } from "../run/agents.ts";
import { Fold } from "./fold.ts";
import type { Ran } from "./folded-programs.ts";

const SHELL = /^-?(sh|bash|zsh|dash|ksh|ash|fish)$/;

/** `agent` has the agent's own process, `git` one that it runs itself, and `shell` a shell that was given a text. */
type BranchKind = "agent" | "git" | "shell" | "program" | "check";

let started = 0;

/** How many branches there have been. One that starts later has a greater `order`. */
export const branchesSoFar = (): number => started;

export class Branch {
  readonly order = ++started;
  readonly kind: BranchKind;
  readonly parent: Branch | undefined;
  /** What its first process was asked to run. A shell that becomes another shell has two texts. */
  readonly texts: string[] = [];
  fold = new Fold();
  /** A shell's own words. They repeat the log's command in the agent's wrapping, so they are kept only if there is none. */
  shell: Ran | undefined;
  /** How its first process ended. */
  exit: { code: number; killed: boolean } | undefined;
  /** How many threads it has now. */
  living = 0;
  /** The `seq` of the call or the check that began it. */
  seq: number | undefined;
  /** It has opened for writing a log that is being recorded. */
  wroteLog = false;

  constructor(kind: BranchKind, parent?: Branch) {
    this.kind = kind;
    this.parent = parent;
  }

  /** Itself or the nearest branch above it that a call or a check began. */
  get owner(): Branch | undefined {
    return this.seq === undefined ? this.parent?.owner : this;
  }

  get isBelowShell(): boolean {
    return this.parent !== undefined && (this.parent.kind === "shell" || this.parent.isBelowShell);
  }

  /** The branch of one of its processes that now runs these words. It is a new one if a call may begin there. */
  after(words: string[], isFirstProcess: boolean): Branch {
    const script = scriptIn(words);
    if (this.kind === "check") return this;
    if (agentIn(words)) return this.kind === "agent" ? this : new Branch("agent", this);
    if (this.kind === "shell") {
      if (isFirstProcess && script !== undefined && this.texts.length < 4) this.texts.push(script);
      return this;
    }
    if (this.kind === "agent" && isFirstProcess) return this;
    const isOwnGit = basename(words[0] ?? "") === "git" && (this.kind === "agent" || this.kind === "git");
    const branch = new Branch(script !== undefined ? "shell" : isOwnGit ? "git" : "program", this);
    branch.texts.push(script ?? joinWords(words));
    return branch;
  }
}

/** A shell's options, and what follows them. */
function shellArguments([program = "", ...args]: string[]): { options: string[]; operand?: string } | undefined {
  if (!SHELL.test(basename(program))) return undefined;
  let at = 0;
  while (/^[-+]\S*$/.test(args[at] ?? "")) at += /^([-+][a-z]*[oO]|--(rc|init-)file)$/.test(args[at]!) ? 2 : 1;
  return { options: args.slice(0, at), operand: args[at] };
}

/** The text after a shell's `-c`. */
export function scriptIn(words: string[]): string | undefined {
  const { options = [], operand } = shellArguments(words) ?? {};
  return options.some((option) => /^-[a-zA-Z]*c[a-zA-Z]*$/.test(option)) ? operand : undefined;
}

/** Whether it is a shell that takes commands on its input, where no tracer of calls sees their text. */
export function isTypedInto(words: string[]): boolean {
  const shell = shellArguments(words);
  return shell !== undefined && shell.operand === undefined && !shell.options.includes("--version");
}
