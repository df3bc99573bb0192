// How commands ended: the model's own, those that it left in the background, and those that a person typed after `!`.
import type { CallId } from "../../format/events.ts";
import { inspect, type Value } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import { commandBy, exitCodeIn, textOf } from "../fields.ts";
import type { LoggedCall, LogSink } from "../format.ts";
import { wholeOf } from "./outputs.ts";
import { tagged } from "./speech.ts";

const isShell = ({ tool }: LoggedCall): boolean => tool === "Bash" || tool === "PowerShell";

/** Commands whose exit code 1 Claude Code does not flag, since it means "no match" or "they differ". */
const UNFLAGGED_EXIT_1 = /(^|[|;&\n])\s*(git\s+)?([ef]?grep|rg|find|findstr|robocopy|diff|test|\[)\s/;

/** `details` is the record's richer copy of the result. */
export function exitCodeOf(call: LoggedCall, content: Json, failed: boolean, details: Json): number | undefined {
  if (!isShell(call)) return undefined;
  if (failed) return exitCodeIn(textOf(content), /^Exit code (\d+)/);
  if (details.has("backgroundTaskId") || details.has("returnCodeInterpretation")) return undefined;
  if (details.get("interrupted").is(true)) return undefined;
  const input = inspect(call.input);
  if (input.get("run_in_background").is(true)) return undefined;
  if (details.present) return 0;
  // A sub-agent's results come without details, so the text and the command must tell.
  const backgrounded = content.startsWith("Command ") && /^.*background/.test(textOf(content));
  return backgrounded || UNFLAGGED_EXIT_1.test(input.get("command").string() ?? "") ? undefined : 0;
}

const ENDED = ["completed", "failed", "killed", "stopped"];
/** The model's own description comes first, in quotes, and may say anything. */
const exitCodeInSummary = (summary: string): number | undefined =>
  exitCodeIn(summary.slice(summary.lastIndexOf('"') + 1), /\bexit(?: code)? (-?\d+)/);

type Ending = { status?: string; exitCode?: number; output: Value };

/** Reports each background command's end once, though a log may tell it in a queue, a notice and a poll. */
export class Background {
  readonly #log: LogSink;
  /** By the id of its task. */
  readonly #running = new Map<string | undefined, LoggedCall>();

  constructor(log: LogSink) {
    this.#log = log;
  }

  /** Takes each call that succeeded, since it may have started, polled or stopped a task. */
  answered(call: LoggedCall, content: Json, details: Json, time?: string): void {
    const { tool } = call;
    if (isShell(call) || tool === "Monitor") {
      const named = details.get("backgroundTaskId").or(details.get("taskId")).string();
      const mayName = content.startsWith("Command ") || content.startsWith("Monitor ");
      const task =
        named ?? (mayName ? /^.*(?:background.*\bID:|\(task) ([\w-]+)/.exec(textOf(content))?.[1] : undefined);
      if (task !== undefined) this.#running.set(task, call);
    } else if (this.#running.size > 0) {
      const input = inspect(call.input);
      const task = input.get("task_id").or(input.get("bash_id")).or(input.get("shell_id")).string();
      if (tool === "TaskStop" || tool === "KillShell" || tool === "KillBash") {
        this.#end(task, { status: "killed", output: content }, time);
      } else if (tool === "TaskOutput" || tool === "BashOutput") {
        const [head = ""] = textOf(content).split(/<(?:output|stdout|stderr)>/, 1);
        const exitCode = exitCodeIn(head, /<exit_code>(-?\d+)</);
        this.#end(task, { status: tagged(head, "status"), exitCode, output: content }, time);
      }
    }
  }

  /** Takes a text that may hold notices of ended tasks. */
  notified(text: Json, time?: string): void {
    if (this.#running.size === 0) return;
    const notices = textOf(text);
    if (!/^\s*<(system-reminder|(task|bash)-notification)>/.test(notices)) return;
    for (const notice of notices.split(/<(?:task|bash)-notification>/).slice(1)) {
      const task = tagged(notice, "task-id") ?? tagged(notice, "shell-id");
      this.ended(task, tagged(notice, "status"), tagged(notice, "summary"), time);
    }
  }

  ended(task: string | undefined, status: string | undefined, summary: string | undefined, time?: string): void {
    this.#end(task, { status, exitCode: exitCodeInSummary(summary ?? ""), output: summary ?? "" }, time);
  }

  #end(task: string | undefined, { status = "", exitCode, output }: Ending, log_time?: string): void {
    const call = this.#running.get(task);
    if (!call || !ENDED.includes(status)) return;
    this.#running.delete(task);
    const { call_id, tool, input } = call;
    this.#log.call(
      { call_id, tool, input, parent_call_id: call_id, inner: true, log_time },
      { call_id, output, failed: status === "failed", exit_code: exitCode, log_time },
    );
  }
}

const TYPED = /^<bash-input>([\s\S]*?)<\/bash-input>\s*($|<bash-std[\s\S]*)/;
const PRINTED = /^(?:<bash-stdout>([\s\S]*)<\/bash-stdout>)?\s*(?:<bash-stderr>([\s\S]*)<\/bash-stderr>)?([\s\S]*)$/;

/** A command that the person typed is logged as one text of theirs, and what it printed as the next. */
export class TypedCommands {
  readonly #log: LogSink;
  #open: { id: CallId } | undefined;

  constructor(log: LogSink) {
    this.#log = log;
  }

  /** Says whether the text was such a command, or its output. */
  read(text: Json, id: CallId, time?: string): boolean {
    if (!text.startsWith("<bash-")) return false;
    const [, command, printed = text.string()!] = TYPED.exec(text.string()!) ?? [];
    if (command !== undefined) {
      this.#log.call(commandBy("user", id, command, time));
      this.#open = { id };
      if (printed === "") return true;
    }
    if (!this.#open || !printed.startsWith("<bash-std")) return false;
    const [, stdout = "", stderr = "", rest = ""] = PRINTED.exec(printed)!;
    const exit_code = exitCodeIn(rest, /<bash-exit-code>(\d+)</);
    const parts = [wholeOf(stdout, this.#log) ?? stdout, stderr, exit_code === undefined ? rest : ""];
    const output = parts.filter(Boolean).join("\n");
    this.#log.result({ call_id: this.#open.id, output, failed: Boolean(exit_code), exit_code, log_time: time });
    this.#open = undefined;
    return true;
  }
}
