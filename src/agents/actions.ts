import type { Json } from "../lib/json/json.ts";
import type { Action, Meaning } from "./action.ts";
import { AGENTS } from "./index.ts";

export type { Action, FileChange } from "./action.ts";

const MEANINGS = new Map<string | undefined, Meaning[]>();
for (const [name, meaning] of AGENTS.flatMap(({ tools = {} }) => Object.entries(tools))) {
  MEANINGS.set(name, [...(MEANINGS.get(name) ?? []), meaning]);
}

/** Whether some agent has a tool of this name, whose input then says what it does. */
export const isKnownTool = (tool: string): boolean => MEANINGS.has(tool);

/** Whether this output of a failed call is some agent's word that the call was not let run. */
export const isRefusal = (output: string): boolean => AGENTS.some(({ refusal }) => refusal?.test(output));

/** Whether it is some agent's word that the call's outcome is unknown. */
export const isCutOff = (output: string): boolean => AGENTS.some(({ cutOff }) => cutOff?.test(output));

function detailsIn(action: Action): number {
  let count = 0;
  for (const detail of Object.values(action)) count += Array.isArray(detail) ? detail.length : detail ? 1 : 0;
  return count;
}

/**
 * What a call asks for. A proof names its agent only after its events, so every agent with a tool of this name is
 * asked. If the input fits several, the answer with the most details wins, and then the agent listed last.
 */
export function actionOf(tool: string | undefined, input: Json): Action {
  let best: Action | undefined;
  for (const meaning of MEANINGS.get(tool) ?? []) {
    const action = meaning(input);
    if (action && (!best || detailsIn(action) >= detailsIn(best))) best = action;
  }
  return best ?? { kind: "unknown" };
}
