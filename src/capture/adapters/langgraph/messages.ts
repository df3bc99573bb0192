// Finding tool calls and their answers in a graph's state and updates.
import { AIMessage, type ToolCall, ToolMessage } from "@langchain/core/messages";
import { isCommand } from "@langchain/langgraph";

export const contentOf = ({ content, artifact }: ToolMessage): unknown =>
  artifact === undefined ? content : { content, artifact };

/** The messages in a state, an update or a list of them. LangChain puts a bare value under `input` or `output`. */
function messagesIn(value: unknown): unknown[] {
  if (Array.isArray(value)) return value.flatMap(messagesIn);
  if (isCommand(value)) return messagesIn(value.update);
  if (typeof value !== "object" || value === null) return [];
  const { messages, input, output } = value as Record<string, unknown>;
  const inner = messages ?? input ?? output;
  return inner ? messagesIn(inner) : [value];
}

export const answersIn = (value: unknown): ToolMessage[] => messagesIn(value).filter(ToolMessage.isInstance);

/** The one call that a `Send` gave a node to run. */
export const sentCall = (input: unknown): ToolCall | undefined =>
  (input as { lg_tool_call?: ToolCall } | undefined)?.lg_tool_call;

/** The calls that a node was given to run: the one sent to it, or those of the last reply that have no answer. */
export function pendingCalls(input: unknown): ToolCall[] {
  const sent = sentCall(input);
  if (sent) return [sent];
  const messages = messagesIn(input);
  const last = messages.findLastIndex(AIMessage.isInstance);
  const answers = messages.slice(last).filter(ToolMessage.isInstance);
  const calls = (messages[last] as AIMessage | undefined)?.tool_calls ?? [];
  return calls.filter(({ id }) => !answers.some((answer) => answer.tool_call_id === id));
}
