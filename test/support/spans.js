// Spans written by hand, as OTLP/JSON, and the proofs that they become.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { run, scratch } from "./cli.js";
import { readProof } from "./proofs.js";

const wrapped = (value) =>
  Number.isInteger(value)
    ? { intValue: String(value) }
    : Buffer.isBuffer(value)
      ? { bytesValue: value.toString("base64") }
      : { stringValue: typeof value === "string" ? value : JSON.stringify(value) };

/** An object among the attributes is written as JSON. `inside` are its children; the rest are members of the span. */
export const span = (name, attributes, { inside = [], ...members } = {}) => ({ name, attributes, inside, members });

let spanIds = 0;

/** One batch of one instrumentation. Each span takes its turn, 1 ms apart and `late` microseconds late. */
export function batch(scope, roots, late = 0) {
  const spans = [];
  let time = 1_800_000_000_000_000 + late;
  const tick = () => {
    time += 1000;
    return `${time}000`;
  };
  function add({ name, attributes, inside, members }, parentSpanId) {
    const [spanId, startTimeUnixNano] = [(++spanIds).toString(16).padStart(16, "0"), tick()];
    for (const child of inside) add(child, spanId);
    const given = Object.entries(attributes).filter(([, value]) => value !== undefined);
    const pairs = given.map(([key, value]) => ({ key, value: wrapped(value) }));
    spans.push({
      name,
      spanId,
      parentSpanId,
      startTimeUnixNano,
      endTimeUnixNano: tick(),
      attributes: pairs,
      ...members,
    });
  }
  for (const root of roots) add(root);
  return { resourceSpans: [{ scopeSpans: [{ scope: { name: scope }, spans }] }] };
}

/** A place for one proof, and the commands that read it. */
export function proofPlace() {
  const [env, out] = [{ RUNPROOF_HOME: scratch() }, join(scratch(), "runproof.json")];
  const events = () => readProof(out).trace.map(({ content, ...clear }) => ({ ...clear, ...content }));
  return {
    env,
    out,
    events,
    of: (...types) => events().filter(({ type }) => types.includes(type)),
    header: () => readProof(out).header,
    summary: () => JSON.parse(run("runproof", ["verify", "--json", out], { env }).stdout).summary,
    show: () => run("runproof", ["show", out], { env }).stdout,
    gate(policy) {
      const file = join(scratch(), "policy.json");
      writeFileSync(file, JSON.stringify(policy));
      return run("runproof", ["gate", "--policy", file, out], { env });
    },
  };
}

export function imported(...batches) {
  const [proof, file] = [proofPlace(), join(scratch(), "spans.jsonl")];
  writeFileSync(file, batches.map((one) => `${JSON.stringify(one)}\n`).join(""));
  const { status, stderr } = run("runproof", ["import", "--out", proof.out, file], { env: proof.env });
  if (status !== 0) throw new Error(stderr);
  return proof;
}
