// Code mode: the model makes one call, `exec`, whose input is JavaScript that calls the real tools.
import type { CallId } from "../../format/events.ts";
import type { Json } from "../../lib/json/json.ts";
import type { Action } from "../action.ts";

const STARTS_COMMAND = /\btools\.(exec_command|shell_command|shell)\(/g;
const TYPES_TEXT = /\bchars["']?\s*(?:[,}]|:(?!\s*(?:""|'')))/;

/** A tool that is picked by a computed name, or passed around, starts commands that cannot be counted. */
const HIDES_TOOL = /\btools\[|=\s*tools\s*(?:[;\n]|$)|\btools\.(?:exec_command|shell_command|shell)\b(?!\()/;

export const script = (source: string): Action => ({
  kind: "script",
  source,
  commands: source.match(STARTS_COMMAND)?.length ?? 0,
  opaque: (source.includes("write_stdin") && TYPES_TEXT.test(source)) || HIDES_TOOL.test(source),
});

export type Script = { id: CallId; source: string };

/**
 * The log does not say which script ran a command. It is looked for among the running scripts that contain the
 * command's text, then among all that do, then among all that are running. If several fit equally, none is named.
 */
export function scriptThatRan(item: Json, scripts: Script[], isRunning: (script: Script) => boolean) {
  const running = scripts.filter(isRunning);
  const command = item.get("command").items().at(-1)?.string();
  const spellings = command ? [command, JSON.stringify(command).slice(1, -1)] : [];
  const contains = ({ source }: Script): boolean => spellings.some((text) => source.includes(text));
  let candidates = running.filter(contains);
  if (candidates.length === 0) candidates = scripts.filter(contains);
  if (candidates.length === 0) candidates = running;
  return candidates.length === 1 ? candidates[0]!.id : undefined;
}
