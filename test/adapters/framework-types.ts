// Compiled, never run.
import { MessagesAnnotation, StateGraph } from "@langchain/langgraph";
import { Runner, run } from "@openai/agents";
import { generateText, streamText, ToolLoopAgent } from "ai";
import * as aiSdk from "runproof/ai-sdk";
import * as langgraph from "runproof/langgraph";
import * as openaiAgents from "runproof/openai-agents";
import { expectTypeOf } from "vitest";

const builder = new StateGraph(MessagesAnnotation);
const graph = builder.compile();
const agent = new ToolLoopAgent({ model: "model" });

expectTypeOf(langgraph.withProof(graph)).toEqualTypeOf(graph);
expectTypeOf(aiSdk.withProof(generateText)).toEqualTypeOf(generateText);
expectTypeOf(aiSdk.withProof(streamText)).toEqualTypeOf(streamText);
expectTypeOf(aiSdk.withProof(agent)).toEqualTypeOf(agent);
expectTypeOf(openaiAgents.withProof(run)).toEqualTypeOf(run);
expectTypeOf(openaiAgents.withProof(new Runner(), { onProof: ({ path }) => path.length })).toEqualTypeOf<Runner>();
// @ts-expect-error: not compiled
langgraph.withProof(builder);
