// pi's results, the calls that its scripts make, and the commands that a person types after `!`.
import type { Json } from "../../lib/json/json.ts";
import { commandBy, exitCodeIn, idOf, loggedCall, textOf } from "../fields.ts";
import type { LoggedCall, LoggedResult, LogSink } from "../format.ts";

/** A shell's result is flagged unless it exited 0, and then its last line has the code. */
const impliedExitCode =
  (failed: boolean, output: Json) =>
  ({ tool }: LoggedCall): number | undefined => {
    if (tool !== "bash" && tool !== "powershell") return undefined;
    return failed ? exitCodeIn(textOf(output).slice(-64), /(?:^|\n)Command exited with code (\d+)$/) : 0;
  };

/** pi logs only the end of a long output. Asking for the rest lets the proof say that it lacks that. */
function wholeOutput(log: LogSink, details: Json): string | undefined {
  const name = details.get("fullOutputPath").string()?.split(/[/\\]/).at(-1);
  return name ? log.sideFile?.(name) : undefined;
}

export function resultOf(log: LogSink, head: Json, body: Json, log_time?: string): LoggedResult {
  const output = body.get("content");
  const details = body.get("details");
  const failed = head.get("isError").is(true);
  return {
    call_id: idOf(head.get("toolCallId")),
    output: wholeOutput(log, details) ?? output,
    failed,
    exit_code: details.get("exitCode").number() ?? impliedExitCode(failed, output),
    tool: head.get("toolName").string(),
    log_time,
  };
}

/**
 * Reports the calls that a result says its tool made, and tells whether those are all. pi keeps no output of theirs but
 * an error's start, leaves out long arguments, and stops listing them after 256.
 */
export function reportNested(log: LogSink, result: Json, log_time?: string): boolean {
  const nested = result.get("nestedCalls");
  if (!nested.present) return !result.get("toolName").is("codemode") || !showsCalls(result);
  const script = idOf(result.get("toolCallId"));
  for (const made of nested.get("calls").items()) {
    const call = loggedCall(made.get("id"), made.get("name"), made.get("arguments"), log_time, script);
    const [failed, output] = [made.get("status").is("error"), made.get("error")];
    const ended = failed || made.get("status").is("ok");
    const outcome = { call_id: call.call_id, output, failed, exit_code: impliedExitCode(failed, output), log_time };
    log.call({ ...call, inner: true }, ended ? outcome : undefined);
  }
  return nested.get("complete").is(true) && nested.get("calls").kind === "list";
}

/** A script's `details` has a shortened list for the screen, in which its uses of models are too. */
const showsCalls = (result: Json): boolean =>
  result
    .get("details")
    .get("calls")
    .items()
    .some((call) => !call.get("name").startsWith("models."));

export function reportTyped(log: LogSink, entry: Json, log_time?: string): boolean {
  const message = entry.get("message");
  const command = message.get("command");
  if (command.kind !== "string") return false;
  // The oldest files give their entries no id.
  const call_id = idOf(entry.get("id").or(message.get("timestamp")));
  const exit_code = message.get("exitCode").number();
  const failed = message.get("cancelled").is(true) || (exit_code ?? 0) !== 0;
  const result = { call_id, output: wholeOutput(log, message) ?? message.get("output"), failed, exit_code, log_time };
  log.call(commandBy("user", call_id, command, log_time), result);
  return true;
}
