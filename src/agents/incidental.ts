// The ids and times that each agent writes into its own tools' inputs and outputs, and that differ from run to run.
// The patterns see canonical JSON, in which a quote or a line feed is escaped once for each string around it.
import type { Plain } from "../lib/json/canonical.ts";

const member = (names: string): string => String.raw`"(?:${names})\\{0,7}": ?\\{0,7}"?`;

/** For those tools, the word or path that follows any of those leads. */
function after(tools: string, ...leads: string[]): [string, RegExp][] {
  const pattern = new RegExp(String.raw`(${leads.join("|")})[\w./-]+`, "g");
  return tools.split(" ").map((tool) => [tool, pattern]);
}

const claudeCode = [
  ...after("Agent Task", "agentId: ", "SendMessage with to: '", "duration_ms: ", "_tokens: ", "output_file: "),
  ...after("Bash Monitor", "in background with ID: ", "Output is being written to: ", "Full output saved to: "),
  ...after("BashOutput TaskOutput TaskStop", member("bash_id|task_id"), "<task_id>", "<timestamp>"),
];

const codex = [
  ...after(
    "exec exec_command write_stdin wait shell shell_command local_shell apply_patch",
    member("chunk_id|wall_time_seconds|duration_seconds|session_id|cell_id"),
    "Chunk ID: ",
    "Wall time:? ",
    "running with (?:session|cell) ID ",
  ),
  ...after("CommandExecution exec_command_end", member("process_id")),
  ...after("spawn_agent", member("agent_id|nickname")),
];

const gemini = after(
  "run_shell_command",
  "Process Group PGID: ",
  "Background PIDs: ",
  "For full output see: ",
  String.raw`\(PID: `,
);

const pi = after("bash", "Full output: ");

const langGraph: [string, RegExp][] = [["memory", /("(?:createdAt|updatedAt)":")[^"]+/g]];

const PATTERNS = new Map([...claudeCode, ...codex, ...gemini, ...pi, ...langGraph]);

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

/** The same JSON with `0` in place of each, which is as valid in a string as outside one. */
export function withoutIncidentals(tool: string, json: string): string {
  const text = json.includes(MESSAGE) ? JSON.stringify(JSON.parse(json, withoutMessageIds)) : json;
  const pattern = PATTERNS.get(tool);
  return pattern ? text.replace(pattern, (_, lead: string) => `${lead}0`) : text;
}
