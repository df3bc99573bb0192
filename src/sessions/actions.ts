import type { Json } from "../json/json.ts";
import type { Action, Meaning } from "./actions/action.ts";
import { claudeCode } from "./actions/claude-code.ts";
import { codex } from "./actions/codex.ts";
import { copilot } from "./actions/copilot.ts";
import { gemini } from "./actions/gemini.ts";
import { pi } from "./actions/pi.ts";
import { runproof } from "./actions/runproof.ts";

export type { Action, FileChange } from "./actions/action.ts";
export { endedInBackground, goesOn } from "./actions/background.ts";

const MEANINGS = new Map<string | undefined, Meaning[]>();
// Copilot's `bash` is pi's with more options, so it is asked first.
for (const tools of [claudeCode, codex, gemini, copilot, pi, runproof]) {
  for (const [name, meaning] of Object.entries(tools)) MEANINGS.set(name, [...(MEANINGS.get(name) ?? []), meaning]);
}

/** What a call asks for. It goes by the tool's name and the input's shape, since a proof names its agent last. */
export function actionOf(tool: string | undefined, input: Json): Action {
  for (const meaning of MEANINGS.get(tool) ?? []) {
    const action = meaning(input);
    if (action) return action;
  }
  return { kind: "unknown" };
}
