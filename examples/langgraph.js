// A LangGraph agent that leaves a proof of each run. The model is scripted, so it needs no key and no network.
import { AIMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { InMemoryStore, MemorySaver, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { withProof } from "runproof/langgraph";
import { z } from "zod";

const weather = tool(async ({ city }) => `18 °C in ${city}`, {
  name: "weather",
  description: "The weather in a city",
  schema: z.object({ city: z.string() }),
});

async function agent({ messages }, { store }) {
  const last = messages.at(-1);
  if (last.type === "human") {
    const call = { id: "call_1", name: "weather", args: { city: "Lisbon" } };
    return { messages: [new AIMessage({ content: "", tool_calls: [call] })] };
  }
  await store.put(["answers"], "weather", { text: last.content });
  return { messages: [new AIMessage(`It is ${last.content}.`)] };
}

const compiled = new StateGraph(MessagesAnnotation)
  .addNode("agent", agent)
  .addNode("tools", new ToolNode([weather]))
  .addEdge(START, "agent")
  .addConditionalEdges("agent", toolsCondition)
  .addEdge("tools", "agent")
  .compile({ checkpointer: new MemorySaver(), store: new InMemoryStore() });

const graph = withProof(compiled, { out: process.argv[2], onProof: ({ path }) => console.log(`Proof: ${path}`) });

const { messages } = await graph.invoke({ messages: ["How warm is Lisbon?"] }, { configurable: { thread_id: "1" } });
console.log(messages.at(-1).content);
