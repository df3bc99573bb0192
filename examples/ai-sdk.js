// A Vercel AI SDK agent that leaves a proof of each call. The model is scripted, so it needs no key and no network.
import { generateText, stepCountIs, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { withProof } from "runproof/ai-sdk";
import { z } from "zod";

const weather = tool({
  description: "The weather in a city",
  inputSchema: z.object({ city: z.string() }),
  execute: async ({ city }) => `18 °C in ${city}`,
});

const replies = [
  { type: "tool-call", toolCallId: "call_1", toolName: "weather", input: '{"city":"Lisbon"}' },
  { type: "text", text: "It is 18 °C in Lisbon." },
];
const model = new MockLanguageModelV3({
  doGenerate: async () => ({
    content: [replies.shift()],
    finishReason: { unified: replies.length > 0 ? "tool-calls" : "stop" },
    usage: { inputTokens: { total: 20 }, outputTokens: { total: 10 } },
    warnings: [],
  }),
});

const generate = withProof(generateText, {
  out: process.argv[2],
  onProof: ({ path }) => console.log(`Proof: ${path}`),
});

const { text } = await generate({ model, tools: { weather }, stopWhen: stepCountIs(5), prompt: "How warm is Lisbon?" });
console.log(text);
