// How a call ended: by the log's own event, or by the text that the model was given.
import type { Value } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import { exitCodeIn, textOf } from "../fields.ts";

export type Ending = { failed: boolean; exit_code?: number };

export function endingOf(item: Json): Ending {
  const status = item.get("status");
  const result = item.get("result");
  const exit_code = item.get("exit_code").number();
  const failed =
    status.is("failed") ||
    status.is("declined") ||
    item.get("success").is(false) ||
    result.has("Err") ||
    result.get("Ok").or(result).get("isError").is(true) ||
    Boolean(exit_code);
  return { failed, exit_code };
}

export function outputOf(item: Json): Value {
  const output = item.get("aggregated_output").or(item.get("error")).or(item.get("result"));
  return output.present ? output : (item.get("stdout").string() ?? "") + (item.get("stderr").string() ?? "");
}

/** Some versions first repeat the command, which can take many lines and say anything. */
const COMMAND = /^Command: .*?\n(?=Chunk ID: \w+\nWall time)/s;
const HEADER = /^(?=Exit code: |Chunk ID: |Wall time|Command: |Script ).*?(?=\nOutput:(\n|$))/s;

/** A call that Codex refused, or could not make, gets a bare sentence and no flag in the log. */
export const REFUSAL =
  /^(patch rejected(?!: empty patch)|(exec command|`.*`) rejected|rejected by |approval policy is |(Command|Tool call) blocked by PreToolUse hook)/;
const FAULTS = [
  "apply_patch verification failed",
  "\\w+ handler received ",
  "patch rejected: empty patch",
  "(exec_command|write_stdin|unified exec|collab \\w+|resources/[\\w/]+) failed",
  "failed (to parse function arguments|in sandbox)",
  "execution error: ",
  "unable to (locate|read|process) image",
  "unsupported (custom tool )?call",
  "(Wall time: .*\\n)?aborted( by user|$)",
];
const FAULT = new RegExp(`^(${FAULTS.join("|")})`);
const wasNotMade = (text: string): boolean => REFUSAL.test(text) || FAULT.test(text);

/** What Codex wraps an output in. Only the header counts: the command's own text follows it. */
export function readWrapper(output: Json, isPatch: boolean): Ending & { running: boolean } {
  const text = textOf(output);
  const header = HEADER.exec(text.replace(COMMAND, ""))?.[0] ?? "";
  const exit_code = text.startsWith("{")
    ? output.unwrap().get("metadata").get("exit_code").number()
    : exitCodeIn(header, /(?:^Exit code:|Wall time.*\nProcess exited with code) (-?\d+)/);
  const isBare = header === "" && exit_code === undefined;
  // A patch that was applied always says so, so any other sentence is a refusal.
  const refused = isBare && (isPatch ? !/^(Success|Done|Exit code: 0|\{|$)/.test(text) : wasNotMade(text));
  const failed = Boolean(exit_code) || refused || header.startsWith("Script failed");
  return { exit_code, failed, running: header.includes("\nProcess running with session ID") };
}
