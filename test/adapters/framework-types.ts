// Compiled, never run.
import { MessagesAnnotation, StateGraph } from "@langchain/langgraph";
import { Agent, Runner, run } from "@openai/agents";
import { generateText, streamText, ToolLoopAgent } from "ai";
import { createAgent } from "langchain";
import * as aiSdk from "runproof/ai-sdk";
import * as langgraph from "runproof/langgraph";
import * as openaiAgents from "runproof/openai-agents";
import { expectTypeOf } from "vitest";

const builder = new StateGraph(MessagesAnnotation);
const graph = builder.compile();
const agent = new ToolLoopAgent({ model: "model" });
const chain = createAgent({ model: "model" });

expectTypeOf(langgraph.withProof(graph)).toEqualTypeOf(graph);
expectTypeOf(langgraph.withProof(chain)).toEqualTypeOf(chain);
expectTypeOf(aiSdk.withProof(generateText)).toEqualTypeOf(generateText);
expectTypeOf(aiSdk.withProof(streamText)).toEqualTypeOf(streamText);
expectTypeOf(aiSdk.withProof(agent)).toEqualTypeOf(agent);
expectTypeOf(openaiAgents.withProof(run)).toEqualTypeOf(run);
expectTypeOf(openaiAgents.withProof(new Runner(), { onProof: ({ path }) => path.length })).toEqualTypeOf<Runner>();
openaiAgents.withProof(run, { agents: [new Agent<{ user: string }>({ name: "a" })] });
// @ts-expect-error: not compiled
langgraph.withProof(builder);
