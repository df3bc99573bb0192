// Copilot's calls: the model's, a program's, the person's and its hooks', and the late end of a background command.
import type { CallId } from "../../format/events.ts";
import { canonical } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import { commandBy, exitCodeIn, idOf, loggedCall, textOf } from "../fields.ts";
import type { LoggedCall, LoggedResult, LogSink } from "../format.ts";

/** When an event happened, and in which sub-agent. */
type EventPlace = Pick<LoggedCall, "log_time" | "parent_call_id">;

/** A call that starts a command, or reads or types into the shell of one. */
type ShellCall = { call_id: CallId; tool: string; command?: string; shellId?: string };

const SHELL = /^((read|write)_)?(bash|powershell)$/;
const EXITED = / with exit code (-?\d+)>\s*$/;

/** The last line of a result whose command goes on. Its group is the shell's id. */
const LEFT_RUNNING = /<command (?:started in [a-z ]*background )?with (?:shellId|sessionId|id): ([^\s>]+)[^\n]*\s*$/;

/** Each method takes an event's `data`. Those that answer say whether they understood it. */
export class CopilotCalls {
  /** VS Code logs whether a tool threw, and nothing of what it gave. */
  inEditor = false;
  readonly #log: LogSink;
  /** Calls that were asked for and have not started. They wait, since a start has the arguments that were used. */
  readonly #requested = new Map<CallId, LoggedCall>();
  readonly #typed = new Set<CallId>();
  readonly #withoutResult = new Set<CallId>();
  readonly #shellCalls = new Map<CallId, ShellCall>();
  /** The commands that outlived their calls, by their shells' ids. */
  readonly #background = new Map<string | undefined, ShellCall>();

  constructor(log: LogSink) {
    this.#log = log;
  }

  requested(requests: Json, place: EventPlace): boolean {
    for (const request of requests.items()) {
      const call = this.#callOf(request, request.get("name"), place);
      this.#release(call.call_id);
      this.#requested.set(call.call_id, call);
    }
    return requests.kind === "list" || !requests.present;
  }

  started(data: Json, place: EventPlace): boolean {
    const call = this.#callOf(data, data.get("toolName"), place);
    const program = idOf(data.get("programToolCallId"));
    if (program !== null) Object.assign(call, { inner: true, parent_call_id: program });
    this.#requested.delete(call.call_id);
    // Only its end tells whether it has a result.
    if (this.#isBlind(call)) this.#requested.set(call.call_id, call);
    else if (!this.#typed.has(call.call_id)) this.#log.call(call);
    return true;
  }

  typed(data: Json, { log_time }: EventPlace): boolean {
    const call = this.#callOf(data, data.get("toolName"), { log_time });
    const command = data.get("arguments").get("command");
    const isShell = command.kind === "string" && (call.tool === "local_shell" || SHELL.test(call.tool ?? ""));
    this.#typed.add(call.call_id);
    this.#log.call(isShell ? commandBy("user", call.call_id, command, log_time) : { ...call, by: "user" });
    return true;
  }

  completed(data: Json, { log_time }: EventPlace): boolean {
    const call_id = idOf(data.get("toolCallId"));
    const error = data.get("error");
    const output = data.get("result").get("content").or(error.get("message")).or(error).or(data.get("result"));
    const failed = data.get("success").is(false);
    const saysNothing = !failed && !output.present;
    this.#release(call_id, saysNothing);
    if (this.#withoutResult.delete(call_id) && saysNothing) return true;

    const shell = this.#shellCalls.get(call_id);
    const isCommand = this.#typed.delete(call_id) || shell !== undefined;
    const stated = data.get("shellExecution").get("exitCode").number();
    const lastLine = isCommand && stated === undefined ? textOf(output).slice(-512) : "";
    const exit_code = stated ?? exitCodeIn(lastLine, EXITED);
    const result = { call_id, output: this.#wholeOutput(output) ?? output, failed, exit_code, log_time };
    this.#shellCalls.delete(call_id);
    if (shell?.command !== undefined) {
      const shellId = exit_code === undefined ? LEFT_RUNNING.exec(lastLine)?.[1] : undefined;
      if (shellId !== undefined) this.#background.set(shellId, shell);
    } else if (shell && exit_code !== undefined) this.#endInBackground(shell.shellId, result);
    if (failed) this.#keepEdits(call_id, data.get("fileEdits"), log_time);
    this.#log.result(result);
    return true;
  }

  notified(data: Json, { log_time }: EventPlace): void {
    const kind = data.get("kind");
    if (!kind.get("type").is("shell_completed") && !kind.get("type").is("shell_detached_completed")) return;
    const ending = { output: data.get("content"), failed: false, exit_code: kind.get("exitCode").number(), log_time };
    this.#endInBackground(kind.get("shellId").string(), ending);
  }

  /** Calls that ran with no events of their own. Their arguments are not logged, so they may have done anything. */
  summarised(outcomes: Json, { log_time, parent_call_id }: EventPlace): boolean {
    for (const outcome of outcomes.items()) {
      const call = loggedCall(outcome.get("toolCallId"), outcome.get("toolName"), null, log_time, parent_call_id);
      const failed = outcome.get("success").is(false);
      this.#log.call(call, { call_id: call.call_id, output: outcome.get("errorCode"), failed, log_time });
    }
    return outcomes.kind === "list";
  }

  /** The log names the occasion and not the command, so a hook is a tool that may have done anything. */
  hookStarted(data: Json, place: EventPlace): boolean {
    const input = { hookType: data.get("hookType") };
    this.#log.call({ call_id: idOf(data.get("hookInvocationId")), tool: "hook", input, by: "hook", ...place });
    return true;
  }

  hookEnded(data: Json, { log_time }: EventPlace): boolean {
    const output = data.get("error").or(data.get("output"));
    const failed = data.get("success").is(false);
    this.#log.result({ call_id: idOf(data.get("hookInvocationId")), output, failed, tool: "hook", log_time });
    return true;
  }

  /** A new process numbers its shells from the start. */
  resumed(): void {
    this.#background.clear();
  }

  end(): void {
    for (const id of this.#requested.keys()) this.#release(id, true);
  }

  #callOf(data: Json, name: Json, { log_time, parent_call_id }: EventPlace): LoggedCall {
    const input = data.get("arguments").unwrap();
    const call = loggedCall(data.get("toolCallId"), name, canonical(input), log_time, parent_call_id);
    const { call_id, tool } = call;
    if (tool !== null && SHELL.test(tool)) {
      const shellId = input.get("shellId").or(input.get("sessionId")).string();
      this.#shellCalls.set(call_id, { call_id, tool, command: input.get("command").string(), shellId });
    }
    return call;
  }

  /** The log has only the start of a long output. Asking for the rest lets the proof say that it lacks that. */
  #wholeOutput(output: Json): string | undefined {
    if (!output.startsWith("Output too large to read at once")) return undefined;
    const name = /^.*Saved to: .*[/\\](.+)/.exec(output.string()!)?.[1];
    return name === undefined ? undefined : this.#log.sideFile?.(name);
  }

  /** A command in VS Code is a success whatever it exited with. */
  #isBlind({ tool }: LoggedCall): boolean {
    return this.inEditor && (tool === "run_in_terminal" || tool === "runTests" || tool === "run_task");
  }

  #release(id: CallId, saysNothing = false): void {
    const call = this.#requested.get(id);
    if (!call) return;
    this.#requested.delete(id);
    if (saysNothing && this.#isBlind(call)) {
      call.result_logged = false;
      this.#withoutResult.add(id);
    }
    this.#log.call(call);
  }

  #endInBackground(shellId: string | undefined, ending: Omit<LoggedResult, "call_id">): void {
    const started = this.#background.get(shellId);
    if (!started) return;
    this.#background.delete(shellId);
    const { call_id, tool, command } = started;
    const call = { call_id, tool, input: { command, shellId }, parent_call_id: call_id, log_time: ending.log_time };
    this.#log.call({ ...call, inner: true }, { ...ending, call_id });
  }

  /** A patch that fails part of the way has still changed the files before that point. */
  #keepEdits(parent_call_id: CallId, fileEdits: Json, log_time: string | undefined): void {
    if (fileEdits.items().length === 0) return;
    const call_id = `${parent_call_id}/fileEdits`;
    const call = { call_id, tool: "fileEdits", input: { fileEdits }, parent_call_id, log_time };
    this.#log.call({ ...call, inner: true }, { call_id, output: null, failed: false, log_time });
  }
}
