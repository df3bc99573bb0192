// Concurrent runs whose tools start agents that are not wrapped. A shared queue starts one run's job in another's context.
import { AsyncResource } from "node:async_hooks";
import { readFileSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage } from "@langchain/core/messages";
import { END, InMemoryStore, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import * as agents from "@openai/agents";
import * as ai from "ai";
import { MockLanguageModelV3 } from "ai/test";
import * as langchain from "langchain";
import * as forAi from "runproof/ai-sdk";
import * as forGraphs from "runproof/langgraph";
import * as forAgents from "runproof/openai-agents";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { collector } from "../support/frameworks.js";

const schema = z.object({ user: z.string() });
const usersIn = (text) => [...new Set(text.match(/user-\w+/g))];

/** What a model waits for once an outer tool has answered. */
let afterAnswer;

/** Each model calls its one tool for the user that its prompt names, and then names that user. As a real one, not at once. */
async function read(prompt) {
  await setImmediate();
  if (JSON.stringify(prompt).includes("answered")) await afterAnswer?.();
  return usersIn(JSON.stringify(prompt))[0];
}

function aiAgent(name, work, options, { stream = false } = {}) {
  const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
  async function doGenerate({ prompt }) {
    const call = {
      type: "tool-call",
      toolCallId: "c",
      toolName: name,
      input: JSON.stringify({ user: await read(prompt) }),
    };
    const content = prompt.length === 1 ? [call] : [];
    return { content, finishReason: { unified: content[0] ? "tool-calls" : "stop" }, usage, warnings: [] };
  }
  async function doStream(call) {
    const { content, finishReason } = await doGenerate(call);
    return { stream: ai.simulateReadableStream({ chunks: [...content, { type: "finish", finishReason, usage }] }) };
  }
  const model = new MockLanguageModelV3({ doGenerate, doStream });
  const tools = { [name]: ai.tool({ inputSchema: schema, execute: ({ user }) => work(user) }) };
  const plain = stream ? ai.streamText : ai.generateText;
  const call = options ? forAi.withProof(plain, options) : plain;
  return async (prompt) => (await call({ model, tools, prompt, stopWhen: ai.stepCountIs(3) })).text;
}

function graphAgent(name, work, options, { callbacks } = {}) {
  class Model extends BaseChatModel {
    _llmType() {
      return "scripted";
    }
    bindTools = () => this;
    async _generate(messages) {
      const user = await read(messages);
      const tool_calls = messages.length === 1 ? [{ id: "c", name, args: { user } }] : [];
      return { generations: [{ text: user, message: new AIMessage({ content: user, tool_calls }) }] };
    }
  }
  const tool = langchain.tool(({ user }) => work(user), { name, description: name, schema });
  const plain = langchain.createAgent({ model: new Model({}), tools: [tool] });
  const agent = options ? forGraphs.withProof(plain, options) : plain;
  const config = callbacks && { callbacks };
  return (user) => agent.invoke({ messages: [user] }, config);
}

// In place of the default processor, which uploads.
agents.setTraceProcessors([]);
agents.setTracingDisabled(false);
const sharedModel = {
  async getResponse({ input, tools }) {
    const user = await read(input);
    const callId = crypto.randomUUID();
    const call = { type: "function_call", callId, name: tools[0].name, arguments: JSON.stringify({ user }) };
    const content = [{ type: "output_text", text: user }];
    const reply = { type: "message", role: "assistant", status: "completed", content };
    return { usage: new agents.Usage(), output: [input.length === 1 ? call : reply] };
  },
  async *getStreamedResponse(request) {
    yield { type: "response_done", response: { id: "r", ...(await this.getResponse(request)) } };
  },
};

function openAiAgent(name, work, options, { stream = false, listed } = {}) {
  const tool = agents.tool({ name, description: name, parameters: schema, execute: ({ user }) => work(user) });
  const agent = new agents.Agent({ name, model: sharedModel, tools: [tool] });
  if (!options) listed?.push(agent);
  const run = options ? forAgents.withProof(agents.run, { ...options, agents: listed }) : agents.run;
  return async (user) => (await run(agent, user, { stream })).completed;
}

/** Starts each job as the one before it ends, as `p-queue` does. */
function queue() {
  const waiting = [];
  const next = () => waiting[0]?.().finally(() => waiting.shift() && next());
  return (job) => new Promise((resolve) => waiting.push(() => job().then(resolve)) === 1 && next());
}

/** Lets all through once `count` have arrived. */
function meeting(count) {
  let release;
  const met = new Promise((resolve) => (release = resolve));
  return () => {
    if (--count === 0) release();
    return met;
  };
}

/** For each proof: whose names it holds, how it ended, and its calls. */
function summary({ paths }) {
  const describe = (text) => {
    const { header, trace } = JSON.parse(text);
    const calls = trace.filter(({ type }) => type === "tool_called").map(({ tool }) => tool);
    const gap = trace.some(({ type }) => type === "unreadable") ? " with a gap" : "";
    return `${usersIn(text)} ${header.status}${gap}: ${calls.join(" ")}`;
  };
  return paths.map((path) => describe(readFileSync(path, "utf8"))).sort();
}

const USERS = ["user-ann", "user-bob", "user-cy"];
const MIXED_UP = [
  "user-ann failed with a gap: ask wipe",
  "user-bob failed with a gap: ask",
  "user-cy failed with a gap: ask",
];

/** Starts a run for each user, each once the one before has called what `start` is given. */
async function inTurn(users, start) {
  const runs = [];
  for (const user of users) await new Promise((arrived) => runs.push(start(user, arrived)));
  return Promise.all(runs);
}

describe.each([
  ["AI SDK, streamed", aiAgent, () => ({ stream: true })],
  ["LangChain", graphAgent, () => ({})],
  ["LangChain, with other callbacks", graphAgent, () => ({ callbacks: [] })],
  ["OpenAI Agents, streamed", openAiAgent, () => ({ stream: true })],
  ["OpenAI Agents, listed", openAiAgent, () => ({ listed: [] })],
])("%s", (_, make, settings) => {
  function service() {
    const [heard, given] = [collector(), settings()];
    const inner = make("wipe", String, undefined, given);
    const outer = (work, name = "ask") => make(name, (user) => work(user).then(() => "answered"), heard.options, given);
    return { ...heard, inner, outer };
  }

  /** No job starts its agent until every run has queued one. */
  async function queued({ jobOf = (job) => job, after = () => {}, nameOf = () => "ask" }) {
    const [made, add, allQueued] = [service(), queue(), meeting(USERS.length + 1)];
    const first = allQueued();
    await inTurn(USERS, (user, arrived) => {
      async function ask() {
        const done = add(jobOf(() => first.then(() => made.inner(user))));
        arrived(void allQueued());
        await done;
        await after();
      }
      return made.outer(ask, nameOf(user))(user);
    });
    return made;
  }

  test("a queue leaves a gap in each run, and no run has another's content", async () => {
    const made = await queued({});
    expect(summary(made)).toEqual(MIXED_UP);
    expect(made.warnings).toContainEqual(expect.stringContaining("AsyncResource.bind"));
  });

  test("so it does while the first call is still open", async () => {
    expect(summary(await queued({ after: meeting(USERS.length) }))).toEqual(MIXED_UP);
  });

  test("so it does between different tools", async () => {
    const nameOf = (user) => (user === USERS[0] ? "ask" : "tell");
    expect(summary(await queued({ nameOf }))).toEqual(MIXED_UP.map((line) => line.replace(/ask$/, "tell")));
  });

  test("bound jobs are each in their own proof", async () => {
    const jobOf = (job) => AsyncResource.bind(job);
    expect(summary(await queued({ jobOf }))).toEqual(USERS.map((user) => `${user} completed: ask wipe`));
  });

  test("a call with two agents keeps both, once the call beside it has one of its own", async () => {
    const { outer, inner, ...heard } = service();
    const [bothOpen, twoRan, allRan] = [meeting(2), meeting(2), meeting(2)];
    const twice = (user) => bothOpen().then(() => inner(user).then(() => inner(user)));
    const late = (user) => bothOpen().then(() => twoRan().then(() => inner(user)));
    await Promise.all([
      outer((user) => twice(user).then(twoRan).then(allRan))("user-ann"),
      outer((user) => late(user).then(allRan))("user-bob"),
    ]);
    expect(summary(heard)).toEqual(["user-ann completed: ask wipe wipe", "user-bob completed: ask wipe"]);
  });

  test("20 runs at once each have their own agent", async () => {
    const { outer, inner, ...heard } = service();
    const users = Array.from({ length: 20 }, (_, n) => `user-${n + 10}`);
    const allOpen = meeting(users.length);
    await Promise.all(users.map((user) => outer(() => allOpen().then(() => inner(user)))(user)));
    expect(summary(heard)).toEqual(users.map((user) => `${user} completed: ask wipe`));
  });

  test("a lone run keeps the agent that starts after its call has returned", async () => {
    const { outer, inner, ...heard } = service();
    onTestFinished(() => {
      afterAnswer = undefined;
    });
    await outer(async (user) => (afterAnswer = AsyncResource.bind(() => inner(user))))("user-ann");
    expect(summary(heard)).toEqual(["user-ann completed: ask wipe"]);
  });

  test("a job in the context of a run that has ended is a gap in the run that waits for it", async () => {
    const { outer, inner, ...heard } = service();
    let inAnnsContext;
    await outer(async () => (inAnnsContext = AsyncResource.bind((job) => job())))("user-ann");
    await outer((user) => inAnnsContext(() => inner(user)))("user-bob");
    expect(summary(heard)).toEqual(["user-ann completed: ask", "user-bob failed with a gap: ask"]);
  });

  test("a wrapped agent that starts there has its own proof, and is no gap", async () => {
    const { outer, ...heard } = service();
    let inAnnsContext;
    await outer(async () => (inAnnsContext = AsyncResource.bind((job) => job())))("user-ann");
    const wrapped = outer(async () => {}, "wipe");
    await outer((user) => inAnnsContext(() => wrapped(user)))("user-bob");
    const proofs = ["user-ann completed: ask", "user-bob completed: ask", "user-bob completed: wipe"];
    expect(summary(heard)).toEqual(proofs);
  });

  test("an agent that a failed call leaves behind is no gap in another run", async () => {
    const heard = collector();
    const given = settings();
    const [bothOpen, atWork, hasEnded, isOver] = [meeting(2), meeting(2), meeting(2), meeting(2)];
    const inner = make("wipe", () => atWork().then(hasEnded), undefined, given);
    async function timeOut(user) {
      await bothOpen();
      inner(user).then(isOver, isOver);
      await atWork();
      throw new Error("too slow");
    }
    await Promise.all([
      make("ask", timeOut, heard.options, given)("user-ann").then(hasEnded, hasEnded),
      make("ask", () => bothOpen().then(isOver), heard.options, given)("user-bob"),
    ]);
    expect(summary(heard)[1]).toBe("user-bob completed: ask");
  });
});

test("a queue between a graph's nodes leaves gaps too, and keeps a store's values out of the wrong proof", async () => {
  const [heard, add, allQueued, bothDone] = [collector(), queue(), meeting(3), meeting(2)];
  const first = allQueued();
  const graphOf = (node) =>
    new StateGraph(MessagesAnnotation).addNode("n", node).addEdge(START, "n").addEdge("n", END).compile();
  const inner = graphOf(async ({ messages }, { store }) => {
    await store.put(["notes"], "last", { user: await read(messages) });
    return {};
  });
  await inTurn(USERS.slice(0, 2), (user, arrived) => {
    async function node() {
      const done = add(() => first.then(() => inner.invoke({ messages: [user] })));
      arrived(void allQueued());
      await done;
      return {};
    }
    // The first run is still open as the second's job writes.
    const wait = () => bothDone().then(() => ({}));
    const graph = new StateGraph(MessagesAnnotation).addSequence({ node, wait }).addEdge(START, "node");
    return forGraphs
      .withProof(graph.compile({ store: new InMemoryStore() }), heard.options)
      .invoke({ messages: [user] });
  });
  expect(summary(heard)).toEqual(["user-ann failed with a gap: ", "user-bob failed with a gap: "]);
});
