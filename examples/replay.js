// A LangGraph agent, run with its tool and recorded, or run again from a proof without it. The model is scripted.
//   node examples/replay.js record PROOF CITY...
//   node examples/replay.js replay PROOF CITY...
import { AIMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import { openReplay } from "runproof";
import { replayTools, withProof } from "runproof/langgraph";
import { z } from "zod";

const [mode, proof, ...cities] = process.argv.slice(2);
const input = { messages: ["How warm is it?"] };

function model({ messages }) {
  const answers = messages.filter(({ type }) => type === "tool").map(({ content }) => content);
  const tool_calls = cities.map((city) => ({ id: crypto.randomUUID(), name: "weather", args: { city } }));
  return { messages: [new AIMessage(answers.length > 0 ? answers.join("; ") : { content: "", tool_calls })] };
}

const agentWith = (tools) =>
  new StateGraph(MessagesAnnotation)
    .addNode("model", model)
    .addNode("tools", new ToolNode(tools))
    .addEdge(START, "model")
    .addConditionalEdges("model", toolsCondition)
    .addEdge("tools", "model")
    .compile();

async function record() {
  const weather = tool(async ({ city }) => `${city.length * 3} °C in ${city}`, {
    name: "weather",
    description: "The weather in a city",
    schema: z.object({ city: z.string() }),
  });
  return withProof(agentWith([weather]), { out: proof }).invoke(input);
}

async function runAgain() {
  const replay = await openReplay(proof);
  const state = await agentWith(replayTools(replay)).invoke(input, { signal: replay.signal });
  replay.end();
  return state;
}

try {
  const { messages } = await (mode === "record" ? record() : runAgain());
  console.log(messages.at(-1).content);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
