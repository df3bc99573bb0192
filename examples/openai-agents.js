// An OpenAI Agents agent that leaves a proof of each run. The model is scripted, so it needs no key and no network.
import { Agent, Runner, setTraceProcessors, tool, Usage } from "@openai/agents";
import { withProof } from "runproof/openai-agents";
import { z } from "zod";

const weather = tool({
  name: "weather",
  description: "The weather in a city",
  parameters: z.object({ city: z.string() }),
  execute: async ({ city }) => `18 °C in ${city}`,
});

const replies = [
  { type: "function_call", callId: "call_1", name: "weather", arguments: '{"city":"Lisbon"}' },
  { type: "message", role: "assistant", content: [{ type: "output_text", text: "It is 18 °C in Lisbon." }] },
];
const model = { getResponse: async () => ({ output: [replies.shift()], usage: new Usage() }) };
const agent = new Agent({ name: "forecaster", model, tools: [weather] });

// The SDK uploads traces to OpenAI unless told not to. Tracing stays on, since it shows any agent that a tool starts.
setTraceProcessors([]);
const runner = withProof(new Runner(), { out: process.argv[2], onProof: ({ path }) => console.log(`Proof: ${path}`) });

const { finalOutput } = await runner.run(agent, "How warm is Lisbon?");
console.log(finalOutput);
