import { readFileSync } from "node:fs";
import { verifyRunProof } from "runproof";
import { expect, vi } from "vitest";
import { scratch } from "./cli.js";
import { ownHome } from "./proofs.js";
import { expectPaired } from "./sessions.js";

/** A verified proof, with each event's clear and content members side by side. */
export async function opened(path) {
  const text = readFileSync(path, "utf8");
  expect((await verifyRunProof(text)).errors).toEqual([]);
  const { header, outputs, trace } = JSON.parse(text);
  expectPaired({ trace });
  const events = trace.map(({ type, payload, content, ...rest }) => ({
    type,
    ...rest,
    ...payload,
    ...payload?.content,
    ...content,
  }));
  const of = (type) => events.filter((event) => event.type === type);
  const calls = of("tool_called").map(({ call_id, tool, input }) => {
    const { status, output } = of("tool_result").find((result) => result.call_id === call_id) ?? {};
    return { tool, input, status, output };
  });
  const nodes = of("node_ended").map(({ node, status }) => `${node} ${status}`);
  expect(nodes).toHaveLength(of("node_started").length);
  return { header, outputs, events, of, calls, nodes, error: of("run_ended")[0].error };
}

/** Options for `withProof`, and what they hear. `only()` expects that there is one proof by now, and no warning. */
export function collector() {
  const { RUNPROOF_HOME: home } = ownHome();
  for (const prefix of ["LANGSMITH", "LANGCHAIN"])
    for (const name of ["TRACING", "TRACING_V2"]) vi.stubEnv(`${prefix}_${name}`, "false");
  const [paths, warnings] = [[], []];
  const options = { out: scratch(), onProof: ({ path }) => paths.push(path), onWarning: (text) => warnings.push(text) };
  function only() {
    expect(warnings).toEqual([]);
    expect(paths).toHaveLength(1);
    return opened(paths[0]);
  }
  const eventually = () => vi.waitFor(() => expect(paths).toHaveLength(1), 60_000).then(only);
  return { home, options, paths, warnings, only, eventually, all: () => Promise.all(paths.map(opened)) };
}

/** `call` runs what it is given, making one call of a tool. Wrapped twice, that leaves one proof with both sets of options. */
export async function expectRewrapped(withProof, plain, call) {
  const { options, paths, only } = collector();
  const service = withProof(plain, { ...options, metadata: { app: "shop", user: "none" }, tags: ["service"] });
  await call(withProof(service, { metadata: { user: "u1" }, tags: ["request"], onProof: undefined }));
  const { events, calls } = await only();
  expect(calls).toMatchObject([{ status: "ok" }]);
  expect(events[0]).toMatchObject({ metadata: { app: "shop", user: "u1" }, tags: ["service", "request"] });
  paths.pop();
  await call(service);
  expect((await only()).events[0]).toMatchObject({ metadata: { user: "none" }, tags: ["service"] });
}
