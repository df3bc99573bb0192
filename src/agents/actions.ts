import type { Json } from "../lib/json/json.ts";
import type { Action, Meaning } from "./action.ts";
import { claudeCode } from "./claude-code/tools.ts";
import { codex } from "./codex/tools.ts";
import { copilot } from "./copilot/tools.ts";
import { gemini } from "./gemini/tools.ts";
import { pi } from "./pi/tools.ts";
import { runproof } from "./runproof/tools.ts";

export type { Action, FileChange } from "./action.ts";
export { endedInBackground, goesOn } from "./background.ts";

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
