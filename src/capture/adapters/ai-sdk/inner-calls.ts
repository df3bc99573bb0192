// In SDK 7 a tool, such as one that runs the model's code, can call others. No callback tells of those calls.
import type { Tool, ToolExecutionOptions, ToolSet } from "ai";
import { type OnOutcome, withOutcome } from "../../library/run.ts";

export type ToolCall = { toolCallId: string; toolName: string; input: unknown };

/** For a tool's name, those that may call it. */
export type ToolCallers = Record<string, readonly string[] | undefined>;

type OnEntered = (call: ToolCall, callers: readonly string[]) => OnOutcome | undefined;

/** The tools, with a copy in place of each that another may call. */
export function withInnerCalls(tools: ToolSet, toolCallers: ToolCallers, entered: OnEntered): ToolSet {
  function heard(toolName: string, tool: Tool): Tool {
    const [callers, execute] = [toolCallers[toolName], tool.execute?.bind(tool)];
    if (!Array.isArray(callers) || !execute) return tool;
    function value(input: unknown, options: ToolExecutionOptions): unknown {
      const tell = entered({ toolCallId: options?.toolCallId, toolName, input }, callers!);
      if (!tell) return execute!(input, options);
      const returned = withOutcome(
        () => execute!(input, options),
        (status, output) => (status === "ok" && isStream(output)) || tell(status, output),
      );
      return isStream(returned) ? toItsEnd(returned, tell) : returned;
    }
    // The SDK marks a tool with members that spreading would drop.
    const members = { ...Object.getOwnPropertyDescriptors(tool), execute: { value, enumerable: true } };
    return Object.create(Object.getPrototypeOf(tool), members);
  }
  return Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, tool && heard(name, tool)]));
}

const isStream = (value: unknown): value is AsyncIterable<unknown> => Symbol.asyncIterator in Object(value);

/** A streaming tool's result is the last thing that it yields. */
async function* toItsEnd(outputs: AsyncIterable<unknown>, tell: OnOutcome): AsyncGenerator<unknown> {
  let last: unknown;
  try {
    for await (last of outputs) yield last;
  } catch (error) {
    tell("error", error);
    throw error;
  }
  tell("ok", last);
}
