// The time that recording adds to each tool call, against the same calls unrecorded.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { startRun, verifyRunProof } from "runproof";
import { table } from "./table.js";

const MAX_CALLS = 10_000;
const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
const SERVER = [process.execPath, path("../examples/mcp-server.js")];

/** 1 kB of source code, which each call sends and gets back. */
const messageOf = (call) =>
  `const total${call} = items.filter((item) => item.name !== "none").length;\n`.repeat(16).slice(0, 1024);

async function timeEach(calls, call) {
  const times = [];
  for (let index = 0; index < calls; index++) {
    const message = messageOf(index);
    const start = performance.now();
    const echoed = await call({ message }, index);
    times.push(performance.now() - start);
    if (echoed !== message) throw new Error("A call gave the wrong result.");
  }
  return times;
}

async function inProcess(calls, out) {
  const echo = async ({ message }) => message;
  if (!out) return timeEach(calls, (input) => echo(input));
  const run = await startRun({ agentId: "bench", out });
  const tool = run.tool("echo", echo);
  const times = await timeEach(calls, (input) => tool(input));
  await run.end();
  return times;
}

async function overMcp(calls, out) {
  const proxy = [process.execPath, path("../dist/runproof.js"), "mcp", "--out", out, "--"];
  const [program, ...args] = [...(out ? proxy : []), ...SERVER];
  const child = spawn(program, args, { stdio: ["pipe", "pipe", "ignore"] });
  const replies = createInterface(child.stdout)[Symbol.asyncIterator]();
  const ask = async (id, method, params) => {
    child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);
    return JSON.parse((await replies.next()).value).result;
  };
  await ask("start", "initialize", {});
  const echo = async (input, id) => (await ask(id, "tools/call", { name: "echo", arguments: input })).content[0].text;
  const times = await timeEach(calls, echo);
  child.stdin.end();
  await once(child, "exit");
  return times;
}

async function checkProof(out, calls) {
  const text = await readFile(out, "utf8");
  const { valid } = await verifyRunProof(text);
  if (!valid || JSON.parse(text).trace.length !== 2 * calls + 2) throw new Error(`${out} does not hold every call.`);
}

const quantile = (times, share) => times.toSorted((a, b) => a - b)[Math.floor(share * times.length)];
const mean = (times) => times.reduce((sum, time) => sum + time) / times.length;

export async function overhead(folder, options) {
  const calls = Math.min(options.calls, MAX_CALLS);
  process.env.RUNPROOF_HOME = join(folder, "overhead-home");
  const rows = [["Milliseconds a call", "Unrecorded", "Recorded", "Added, median", "Added, mean", "Added, 99th"]];
  for (const [name, measure] of Object.entries({ "`run.tool`": inProcess, "`runproof mcp`": overMcp })) {
    let [plain, recorded] = [[], []];
    for (let round = 0; round < options.runs; round++) {
      const out = join(folder, `${measure.name}-${round}.json`);
      plain = plain.concat(await measure(calls));
      recorded = recorded.concat(await measure(calls, out));
      await checkProof(out, calls);
    }
    const [median, tail] = [0.5, 0.99].map((share) => (times) => quantile(times, share));
    const added = [median, mean, tail].map((figure) => figure(recorded) - figure(plain));
    rows.push([name, ...[median(plain), median(recorded), ...added].map((ms) => ms.toFixed(3))]);
  }
  return `${calls} calls in turn, each with 1 kB of arguments and a 1 kB result:\n\n${table(rows)}`;
}
