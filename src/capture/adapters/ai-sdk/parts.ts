// Reading the SDK's steps and their parts. The types of SDK 6 are installed, so those of SDK 7 are spelt out.
import type { ContentPart, LanguageModelUsage, ModelMessage, StepResult, TextStreamPart, ToolSet } from "ai";
import type { FrameworkCall, Tokens } from "../event-writer.ts";

export type ToolCall = { toolCallId: string; toolName: string; input: unknown };
export type Step = StepResult<ToolSet> & { experimental_steeringMessages?: ModelMessage[] };

type PartOfSdk7 =
  | { type: "steering-message"; message: ModelMessage }
  | { type: "tool-approval-response"; toolCall: ToolCall; approved: boolean; reason?: string };
export type Part = ContentPart<ToolSet> | TextStreamPart<ToolSet> | PartOfSdk7;

/** How a call ended, in SDK 7. */
export type ToolOutput = { type: string; output?: unknown; error?: unknown };

export const outcomeOf = ({ type, output, error }: ToolOutput): ["ok" | "error", unknown] =>
  type === "tool-result" ? ["ok", output] : ["error", error];

export const callOf = ({ toolCallId, toolName, input }: ToolCall): FrameworkCall => ({
  call_id: toolCallId ?? null,
  tool: toolName,
  input,
});

export const tokensOf = ({ inputTokens, outputTokens, inputTokenDetails }: LanguageModelUsage): Tokens => ({
  input: inputTokens,
  output: outputTokens,
  cacheRead: inputTokenDetails.cacheReadTokens,
  cacheWrite: inputTokenDetails.cacheWriteTokens,
});
