import * as langgraph from "@langchain/langgraph";
import * as agents from "@openai/agents";
import * as langchain from "langchain";
import { expect, test } from "vitest";
import { z } from "zod";
import { collector } from "../support/frameworks.js";
import { Scripted } from "../support/langchain.js";

agents.setTraceProcessors([]);

/** Every member of every class that these values lead to, exported or not. */
function classesFrom(roots) {
  const [reached, classes] = [new Set(roots), new Map()];
  for (const one of reached) {
    const members = Object.getOwnPropertyDescriptors(one);
    if (Object.hasOwn(members, "constructor") || Object.hasOwn(members, "prototype")) classes.set(one, members);
    const next = [Object.getPrototypeOf(one), ...Reflect.ownKeys(members).map((name) => members[name].value)];
    for (const value of next) if (Object(value) === value) reached.add(value);
  }
  return classes;
}

function changesSince(classes) {
  return [...classes].flatMap(([one, before]) => {
    const now = Object.getOwnPropertyDescriptors(one);
    const differs = (name) =>
      ["value", "get", "set"].some((part) => !Object.is(before[name]?.[part], now[name]?.[part]));
    return Reflect.ownKeys({ ...before, ...now }).filter(differs);
  });
}

test("no class of LangChain, LangGraph or OpenAI Agents is changed, during a run or after it", async () => {
  const { options, all } = collector();
  const during = [];
  let classes = new Map();
  const look = () => `${during.push(changesSince(classes))}`;
  const schema = z.object({});
  const tools = [langchain.tool(look, { name: "look", description: "looks", schema })];
  const chain = langchain.createAgent({ model: new Scripted([["look", {}]]), tools });

  class Model {
    async getResponse({ input }) {
      const call = { type: "function_call", callId: "c", name: "look", arguments: "{}" };
      const done = { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] };
      return { usage: new agents.Usage(), output: [input.length === 1 ? call : done] };
    }
  }
  const tool = agents.tool({ name: "look", description: "looks", parameters: schema, execute: look });
  const agent = new agents.Agent({ name: "a", model: new Model(), tools: [tool] });
  const runner = new agents.Runner();

  // Whatever the frameworks set up lazily is in place after one plain run.
  await chain.invoke({ messages: ["go"] });
  await runner.run(agent, "go");
  classes = classesFrom([
    ...[langgraph, langchain, agents].flatMap(Object.values).map(Object),
    chain.graph,
    agent,
    runner,
  ]);
  const [edge] = Object.values(chain.graph.builder.branches.model_request);
  for (const { constructor: known } of [edge, runner, agent.model]) expect(classes.has(known.prototype)).toBe(true);

  const storage = () => globalThis[Symbol.for("openai.agents.core.asyncLocalStorage")];
  const before = storage();

  const [graphs, runners] = await Promise.all([import("runproof/langgraph"), import("runproof/openai-agents")]);
  await graphs.withProof(chain, options).invoke({ messages: ["go"] });
  await graphs.withProof(chain.graph, options).invoke({ messages: ["go"] });
  await runners.withProof(runner, options).run(agent, "go");
  await runners.withProof(agents.run, options)(agent, "go");
  expect((await all()).map(({ calls }) => calls.length)).toEqual([1, 1, 1, 1]);
  expect([...during.flat(), ...changesSince(classes)]).toEqual([]);
  expect(storage() ?? "none").toBe(before);
});
