// The commands that the log claims, each matched to the process that ran it.
import { actionOf } from "../../agents/actions.ts";
import type { CallId, RunEvent, ToolCalled, ToolResult } from "../../format/events.ts";
import type { KernelMismatch } from "../../format/kernel.ts";
import { inspect } from "../../lib/json/canonical.ts";
import { remember } from "../../model/calls.ts";
import { type Branch, branchesSoFar } from "./branches.ts";
import { isBarePatch, isSame, isWrapped, mayRun, spellingsOf } from "./wrappings.ts";

/** How long a result waits for a process that fits it in every way. */
const GRACE_MS = 2000;
const MOST_OPEN = 10_000;

interface LoggedCommand {
  seq: number;
  text: string;
  /** The log may be right although no process has this text: a hook's text is filled in before it runs. */
  excused: boolean;
  /** The log dates it before the run, as it does the history that a forked session copies. */
  earlier: boolean;
  result?: { failed: boolean; exitCode: number | undefined; at: number; branches: number };
  branch?: Branch;
}

interface MatchListener {
  mismatch(found: Omit<KernelMismatch, "type">): void;
  /** Nothing shows whether a command ran. */
  unmatched(): void;
}

export class LoggedCommands {
  /** A command may have run in a way that leaves no branch to match. */
  mayMiss = false;
  readonly #listener: MatchListener;
  readonly #startedAt = Date.now();
  /** Those that are not settled, and the same by the `seq` of each call that awaits a result. */
  readonly #open = new Set<LoggedCommand>();
  readonly #bySeq = new Map<number, LoggedCommand>();
  /** Those whose end may be logged later, as a call of its own. */
  readonly #slow = new Map<CallId, LoggedCommand>();

  constructor(listener: MatchListener) {
    this.#listener = listener;
  }

  /** Takes each event of the run, once strace's output up to then has been read. */
  add(event: RunEvent, seq: number): void {
    if (event.type === "tool_called") this.#called(event, seq);
    else if (event.type === "tool_result") this.#answered(event);
  }

  /** Gives branches to their commands, and reports what differs. With `last`, nothing more is to come. */
  settle(branches: Iterable<Branch>, last: boolean): void {
    const due = [...this.#open].filter(({ result }) => last || result);
    if (due.length === 0) return;
    const free = [...branches].filter(({ seq, texts }) => seq === undefined && texts.length > 0);
    // The same text may have run twice, or have been refused once, so those that fit best choose first.
    for (const command of due)
      if (claimsToHaveRun(command) || command.result?.exitCode !== undefined) this.#match(command, free, true);
    const overdue = due.filter(({ result }) => last || performance.now() - result!.at > GRACE_MS);
    for (const command of overdue) if (claimsToHaveRun(command)) this.#match(command, free, false);
    for (const command of overdue) this.#match(command, free, false);
    for (const command of due) this.#judge(command, free, overdue.includes(command), last);
  }

  #called({ tool, input, call_id, parent_call_id, inner, by, log_time }: ToolCalled, seq: number): void {
    const action = actionOf(tool ?? undefined, inspect(input ?? null));
    const slow = inner && parent_call_id === call_id ? this.#slow.get(call_id) : undefined;
    if (slow) return void remember(this.#bySeq, seq, slow);
    if (action.kind !== "command") return;
    const text = action.command;
    const excused = by === "hook" || isBarePatch(text) || text.trim() === "";
    const command = { seq, text, excused, earlier: Date.parse(log_time ?? "") < this.#startedAt - 1000 };
    remember(this.#bySeq, seq, command);
    if (this.#open.size < MOST_OPEN) this.#open.add(command);
    else this.#listener.unmatched();
  }

  #answered({ call_seq, call_id, status, exit_code }: ToolResult): void {
    const command = this.#bySeq.get(call_seq!);
    if (!command) return;
    this.#bySeq.delete(call_seq!);
    // With no exit code, the log may have answered before the process began.
    const branches = exit_code === undefined && status === "ok" ? Infinity : branchesSoFar();
    command.result = { failed: status !== "ok", exitCode: exit_code, at: performance.now(), branches };
    if (branches === Infinity) remember(this.#slow, call_id, command);
    else this.#slow.delete(call_id);
    if (command.branch) this.#open.add(command);
  }

  #match(command: LoggedCommand, free: Branch[], mustAgree: boolean): void {
    if (command.branch) return;
    const { exitCode, branches = Infinity } = command.result ?? {};
    const agrees = ({ exit }: Branch): boolean => exitCode === undefined || exit?.code === exitCode;
    const fitting = free.filter((one) => one.seq === undefined && one.order <= branches && (!mustAgree || agrees(one)));
    for (const text of spellingsOf(command.text)) {
      for (const runs of [isSame, isWrapped])
        command.branch ??= fitting.find((one) => one.texts.some((script) => runs(script, text)));
    }
    if (command.branch) command.branch.seq = command.seq;
  }

  #judge(command: LoggedCommand, free: Branch[], isOverdue: boolean, last: boolean): void {
    const { seq, text, branch, result } = command;
    const logged = result?.exitCode;
    const found = { call_seq: seq, command: text, logged_exit_code: logged };
    if (branch) {
      // An agent may report on a command whose shell it then keeps, or ends.
      if (logged !== undefined && !branch.exit && !last) return;
      if (logged !== undefined && branch.exit && differs(logged, branch.exit))
        this.#listener.mismatch({ ...found, cause: "ended_otherwise", exit_code: branch.exit.code });
    } else if (!isOverdue || (result?.branches === Infinity && !last)) return;
    else if (claimsToHaveRun(command) && !command.excused) {
      if (this.mayMiss || command.earlier || mayBeAmong(free, command)) this.#listener.unmatched();
      else this.#listener.mismatch({ ...found, cause: "never_ran" });
    }
    this.#open.delete(command);
  }
}

/** Whether a process that is no other call's was given its text, in a wrapping that is not known. */
const mayBeAmong = (free: Branch[], { text, result }: LoggedCommand): boolean =>
  free
    .filter(({ seq, order }) => seq === undefined && order <= result!.branches)
    .some(({ texts }) => texts.some((script) => spellingsOf(text).some((one) => mayRun(script, one))));

/** Agents make up such codes for a command that they could not start, or that they ended. */
const mayBeMadeUp = (code: number): boolean => code < 0 || code >= 124;

/** A failure with no exit code may be the agent's own refusal. */
const claimsToHaveRun = ({ result }: LoggedCommand): boolean =>
  result !== undefined && (result.exitCode === undefined ? !result.failed : !mayBeMadeUp(result.exitCode));

const differs = (logged: number, { code, killed }: NonNullable<Branch["exit"]>): boolean =>
  logged !== code && (logged === 0 || !(killed || mayBeMadeUp(logged)));
