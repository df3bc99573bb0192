// What a tool gave back to the model, as Gemini CLI logs it.
import type { Json } from "../../lib/json/json.ts";
import type { LoggedResult, LogSink } from "../format.ts";

const MOVED = "Output too large. Showing first ";

export function resultIn(
  parts: Json,
  failed: boolean,
  log: LogSink,
): Pick<LoggedResult, "output" | "exit_code" | "tool"> {
  const [first = parts, ...others] = parts.items();
  const wrapper = first.get("functionResponse");
  const response = wrapper.get("response");
  const alone = response.present && others.length === 0 && !wrapper.has("parts");
  const only = response.members().length === 1 ? response.get("output").or(response.get("error")) : response;
  const sideFile = only.startsWith(MOVED) ? /^.* For full output see: .*[/\\](.+)/.exec(only.string()!) : null;
  const whole = sideFile ? log.sideFile?.(sideFile[1]!) : undefined;
  return {
    output: alone ? (whole ?? only.or(response)) : parts,
    exit_code: ({ tool }) => (tool === "run_shell_command" ? exitCode(response, failed) : undefined),
    tool: wrapper.get("name").string(),
  };
}

/** Gemini's own last lines, after whatever the command printed. Newer versions leave out a code of 0. */
const TRAILER =
  /(?:\nExit Code: (.*))?(?:\nSignal: (.*))?(?:\nBackground PIDs: .*)?\nProcess Group PGID: .*(?:\n<\/untrusted_context>)?$/;

function exitCode(response: Json, failed: boolean): number | undefined {
  const text = response.get("output").or(response.get("error")).string() ?? "";
  const trailer = TRAILER.exec(text.slice(-4096));
  // A cancelled command has no trailer, so what looks like one is its own output.
  if (!trailer || /^(<untrusted_context>\n)?Command was /.test(text)) return undefined;
  const [, code, signal = "0"] = trailer;
  // In a terminal, a command that a signal ended is given code 0.
  if (signal !== "0" && signal !== "(none)") return Number(code) || undefined;
  if (code !== undefined) return /^-?\d+$/.test(code) ? Number(code) : undefined;
  return failed ? undefined : 0;
}
