// LangGraph writes no log: `runproof/langgraph` records it from inside the program.
import type { Plain } from "../../lib/json/canonical.ts";
import type { Agent } from "../agent.ts";

export const langGraph: Agent = {
  name: "LangGraph",
  refusal: /^User rejected the tool call for /,
  incidentals: [
    (_, json) => (json.includes(MESSAGE) ? JSON.stringify(JSON.parse(json, withoutMessageIds)) : json),
    (tool, json) => (tool === "memory" ? json.replace(/(?<="(?:createdAt|updatedAt)":")[^"]+/g, "0") : json),
  ],
};

/** Marks a LangChain message, wherever it is. */
const MESSAGE = '"id":["langchain_core","messages",';
const OF_MESSAGE = [
  "id",
  "tool_call_id",
  "additional_kwargs",
  "response_metadata",
  "usage_metadata",
  "tool_call_chunks",
];

function withoutMessageIds(name: string, value: Plain): Plain {
  if (name !== "kwargs" || typeof value !== "object" || value === null || Array.isArray(value)) return value;
  for (const incidental of OF_MESSAGE) delete value[incidental];
  for (const call of Array.isArray(value.tool_calls) ? value.tool_calls : []) delete Object(call).id;
  return value;
}
