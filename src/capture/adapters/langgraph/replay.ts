// Tools that are answered from a proof. They keep their schemas and callbacks, so the graph sees no difference.
import { coerceMessageLikeToMessage, type MessageContent, ToolMessage } from "@langchain/core/messages";
import { type DynamicStructuredTool, StructuredTool, Tool, type ToolRunnableConfig } from "@langchain/core/tools";
import { Command, Send } from "@langchain/langgraph";
import type { Plain } from "../../../lib/json/canonical.ts";
import { errorOf, type RecordedResult, type Replay } from "../../../review/replay/replay.ts";

/** A tool, or only what a model is told of one. */
export interface ToolDefinition {
  name: string;
  description?: string;
  schema?: unknown;
  returnDirect?: boolean;
}

/** Stand-ins for those tools, whose own functions are never called; by default, for each tool that the proof calls. */
export function replayTools(
  replay: Replay,
  tools: readonly ToolDefinition[] = replay.toolNames.map((name) => ({ name })),
): StructuredTool[] {
  return tools.map((tool) => new StandIn(replay, tool));
}

class StandIn extends StructuredTool {
  readonly name: string;
  readonly description: string;
  readonly schema: DynamicStructuredTool["schema"];
  readonly #replay: Replay;
  readonly #takesText: boolean;

  constructor(replay: Replay, tool: ToolDefinition) {
    super();
    this.name = tool.name;
    this.description = tool.description ?? "";
    this.schema = (tool.schema ?? { type: "object" }) as DynamicStructuredTool["schema"];
    this.returnDirect = tool.returnDirect ?? false;
    this.#replay = replay;
    this.#takesText = tool instanceof Tool;
  }

  /** `_call` gets the arguments with the schema's defaults, whereas a proof has them as they were given. */
  override call(given: never, config?: ToolRunnableConfig, tags?: string[]): Promise<never> {
    const input = this.#takesText && typeof given === "string" ? { input: given } : given;
    const passed = { runName: this.name, ...config, given: input };
    return super.call(input as never, passed, tags) as Promise<never>;
  }

  protected async _call(_: unknown, __: unknown, config?: ToolRunnableConfig & { given?: unknown }): Promise<unknown> {
    return resultOf(await this.#replay.answer(this.name, config?.given), this.name, config?.toolCall?.id);
  }
}

function resultOf({ status, output }: RecordedResult, name: string, id: string | undefined): unknown {
  if (status === "error" && errorOf(output) instanceof Error) throw errorOf(output);
  const { lg_name, content = output, artifact } = Object(output);
  if (lg_name === "Command") return commandOf(output, id);
  if (id === undefined) return output;
  const fields = { name, tool_call_id: id, content: content as MessageContent, artifact };
  return new ToolMessage({ ...fields, status: status === "ok" ? "success" : "error" });
}

/** Its messages become objects again, and its answer to the call takes the id that the call has now. */
function commandOf(output: Plain, id: string | undefined): Command {
  const { update, goto } = JSON.parse(JSON.stringify(output), (_, value) => {
    if (value?.lg_name === "Send") return new Send(value.node, value.args);
    if (value?.lc !== 1 || value.id?.[1] !== "messages") return value;
    const message = coerceMessageLikeToMessage(value);
    return ToolMessage.isInstance(message) && id ? Object.assign(message, { tool_call_id: id }) : message;
  });
  return new Command({ update, goto });
}
