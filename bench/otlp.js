// `runproof otlp` as a service: many clients send interleaved traces, and each trace must become one right proof.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { table } from "./table.js";
import { interleaved, proofsIn, requestTrace } from "./traces.js";

const RUNPROOF = fileURLToPath(new URL("../dist/runproof.js", import.meta.url));
const CLIENTS = 20;
/** Each client has so many traces under way at once. */
const OPEN = 10;
const BATCH = 16;
const TICKS_A_SECOND = 100;

async function client(url, numbers, sent, answerTimes) {
  const exporter = new OTLPTraceExporter({ url });
  for (let at = 0; at < numbers.length; at += OPEN) {
    const traces = numbers.slice(at, at + OPEN).map((number) => requestTrace(number));
    for (const { id, calls, reply } of traces) sent.set(id, { status: "completed", calls, reply, gaps: [] });
    for (const batch of interleaved(traces, BATCH)) {
      const started = performance.now();
      const { code, error } = await new Promise((done) => exporter.export(batch, done));
      if (code !== 0) throw error;
      answerTimes.push(performance.now() - started);
    }
  }
  await exporter.shutdown();
}

async function serve(home, count) {
  const [out, env] = [join(home, "proofs/"), { PATH: process.env.PATH, HOME: home }];
  mkdirSync(out, { recursive: true });
  const receiver = spawn(process.execPath, [RUNPROOF, "otlp", "--port", "0", "--wait", "0.5", "--out", out], { env });
  try {
    let sealed = 0;
    createInterface(receiver.stdout).on("line", () => sealed++);
    const [announced] = await once(createInterface(receiver.stderr), "line");
    const url = /http:\S+traces/.exec(announced)[0];
    const [sent, answerTimes, started] = [new Map(), [], performance.now()];
    const shareOf = (first) => Array.from({ length: count / CLIENTS }, (_, at) => first + at * CLIENTS);
    await Promise.all(Array.from({ length: CLIENTS }, (_, at) => client(url, shareOf(at), sent, answerTimes)));
    for (let before = -1, still = 0; sealed < count && still < 500; await sleep(20))
      [before, still] = [sealed, sealed === before ? still + 1 : 0];
    const seconds = (performance.now() - started) / 1000;
    const peak = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${receiver.pid}/status`, "utf8"))[1] / 1024;
    const [user, system] = readFileSync(`/proc/${receiver.pid}/stat`, "utf8").split(" ").slice(13, 15).map(Number);

    const proofs = proofsIn(out);
    const isRight = ({ id, status, calls, reply, gaps }) =>
      isDeepStrictEqual({ status, calls, reply, gaps }, sent.get(id)) && sent.delete(id);
    // It throws unless every one is verified.
    execFileSync(process.execPath, [RUNPROOF, "verify", out], { env, stdio: "ignore" });
    const slow = answerTimes.sort((a, b) => a - b)[Math.floor(answerTimes.length * 0.99)];
    const figures = [count, proofs.length, proofs.filter(isRight).length, count / seconds, slow, peak];
    return [
      ...figures.map((one) => Math.round(one).toLocaleString("en")),
      ((user + system) / TICKS_A_SECOND).toFixed(1),
    ];
  } finally {
    receiver.kill();
    await once(receiver, "exit");
  }
}

export async function otlp(folder) {
  const rows = [["Traces", "Proofs", "Right", "Traces a second", "99% of answers within, ms", "Peak MiB", "CPU s"]];
  for (const count of [1000, 3000, 9000]) rows.push(await serve(join(folder, `otlp-${count}`), count));
  return `${CLIENTS} clients, each with ${OPEN} traces under way:\n\n${table(rows)}`;
}
