// A LangChain agent that asks a person before it refunds. The model is scripted, so it needs no key and no network.
import { Command, MemorySaver } from "@langchain/langgraph";
import { createAgent, FakeToolCallingModel, humanInTheLoopMiddleware, tool } from "langchain";
import { withProof } from "runproof/langgraph";
import { z } from "zod";

const refund = tool(async ({ order }) => `Refunded order ${order}`, {
  name: "refund",
  description: "Refunds an order",
  schema: z.object({ order: z.number() }),
});

const plain = createAgent({
  model: new FakeToolCallingModel({ toolCalls: [[{ id: "call_1", name: "refund", args: { order: 7 } }], []] }),
  tools: [refund],
  middleware: [humanInTheLoopMiddleware({ interruptOn: { refund: true } })],
  checkpointer: new MemorySaver(),
});

const agent = withProof(plain, { out: process.argv[2], onProof: ({ path }) => console.log(`Proof: ${path}`) });

const config = { configurable: { thread_id: "1" }, metadata: { customer: "c-42" }, tags: ["refunds"] };
await agent.invoke({ messages: ["Please refund order 7."] }, config);
const { messages } = await agent.invoke(new Command({ resume: { decisions: [{ type: "approve" }] } }), config);
console.log(messages.find(({ type }) => type === "tool").content);
