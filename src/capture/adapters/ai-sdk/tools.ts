// No callback reaches inside a tool, which may run an agent or, in SDK 7, call other tools. So a run gets copies of them.
import type { Tool, ToolExecutionOptions, ToolSet } from "ai";
import { type OnOutcome, withOutcome } from "../../library/run.ts";
import { within } from "../within.ts";
import { currentNest, type Nest } from "./nest.ts";
import type { ToolCall } from "./parts.ts";

/** For a tool's name, those that may call it. */
export type ToolCallers = Record<string, readonly string[] | undefined>;

/** Gives the nest that the call runs in and, unless a callback has told of the call, what hears how it ends. */
export type OnEntered = (call: ToolCall, callers: readonly string[] | undefined) => { nest: Nest; tell?: OnOutcome };

export function heardTools(tools: ToolSet, toolCallers: ToolCallers | undefined, entered: OnEntered): ToolSet {
  function heard(toolName: string, tool: Tool): Tool {
    const execute = tool.execute?.bind(tool);
    if (!execute) return tool;
    function value(input: unknown, options: ToolExecutionOptions): unknown {
      const { nest, tell: tellRun } = entered(
        { toolCallId: options?.toolCallId, toolName, input },
        toolCallers?.[toolName],
      );
      const tell: OnOutcome = (status, output) => {
        nest.context?.close(status);
        tellRun?.(status, output);
      };
      const returned = withOutcome(
        () => currentNest.run(nest, execute!, input, options),
        (status, output) => (status === "ok" && isStream(output)) || tell(status, output),
      );
      return isStream(returned)
        ? toItsEnd(
            within(currentNest, nest, () => returned),
            tell,
          )
        : returned;
    }
    // The SDK marks a tool with members that spreading would drop.
    const members = { ...Object.getOwnPropertyDescriptors(tool), execute: { value, enumerable: true, writable: true } };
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
