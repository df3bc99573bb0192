// How agents say that a command goes on after its result, and that it has ended.
import type { Json } from "../lib/json/json.ts";

const GOES_ON = [
  /^Command .*background/m, // Claude Code and Gemini CLI
  /^Process running with session ID/m, // Codex
  /^<command .*(still running|background)/m, // Copilot CLI
];

/** Asked of a result that has no exit code. */
export const goesOn = (output: string): boolean => GOES_ON.some((pattern) => pattern.test(output));

/** The call whose background command a message, not the model's, reports the end of. */
export function endedInBackground(text: Json): string | undefined {
  if (!text.startsWith("<task-notification>")) return undefined;
  return /<tool-use-id>([^<]+)<\/tool-use-id>[\s\S]*?<status>(completed|failed|killed)</.exec(text.string()!)?.[1];
}
