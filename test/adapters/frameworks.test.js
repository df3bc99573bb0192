import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { cleanEnv, root, scratch } from "../support/cli.js";
import { collector, opened } from "../support/frameworks.js";
import { thorough } from "../support/thorough.js";

const node = (home, ...args) =>
  execFileSync(process.execPath, args, { cwd: root, encoding: "utf8", env: { HOME: scratch(), RUNPROOF_HOME: home } });

test.each(["langgraph", "ai-sdk", "openai-agents"])("the %s example leaves a proof", async (runtime) => {
  const { home } = collector();
  const [, path] = /^Proof: (.*)$/m.exec(node(home, `examples/${runtime}.js`));
  const { header, calls, events } = await opened(path);
  expect(header).toMatchObject({ runtime, status: "completed" });
  expect(calls).toEqual([{ tool: "weather", input: { city: "Lisbon" }, status: "ok", output: "18 °C in Lisbon" }]);
  if (runtime !== "langgraph") return;
  const types = "decision memory_op node_ended node_started run_ended run_started tool_called tool_result";
  expect([...new Set(events.map(({ type }) => type))].sort().join(" ")).toBe(types);
});

test.each([
  ["the process ends", ""],
  ["it is collected", "while (!sealed) { gc(); await new Promise((resolve) => setTimeout(resolve, 10)); }"],
])("an abandoned AI SDK stream is sealed as failed when %s", async (_, wait) => {
  const { home, options } = collector();
  const script = `
    import { streamText } from "ai";
    import { MockLanguageModelV3 } from "ai/test";
    import { withProof } from "runproof/ai-sdk";
    let sealed = false;
    setTimeout(() => process.exit(1), 15000).unref();
    const stream = withProof(streamText, { out: process.argv[1], onProof: () => (sealed = true) });
    const model = new MockLanguageModelV3({ doStream: async () => ({ stream: new ReadableStream() }) });
    await (async () => { for await (const _ of stream({ model, prompt: "go" }).fullStream) break; })();
    ${wait}`;
  node(home, "--expose-gc", "--input-type=module", "-e", script, options.out);
  const { header, error } = await opened(join(options.out, readdirSync(options.out)[0]));
  expect([header.status, error.name]).toEqual(["failed", "AbortError"]);
});

thorough("a wrapped graph, function, agent or runner keeps its type", () => {
  const flags = ["--ignoreConfig", "--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext"];
  expect(node(scratch(), "node_modules/typescript/bin/tsc", ...flags, "test/adapters/framework-types.ts")).toBe("");
});

test("importing runproof loads no framework", () => {
  const frameworks = Object.keys(JSON.parse(readFileSync(join(root, "package.json"), "utf8")).peerDependencies);
  const hooks = join(scratch(), "hooks.mjs");
  writeFileSync(
    hooks,
    `export function resolve(name, context, next) {
    if (${JSON.stringify(frameworks)}.some((framework) => (name + "/").startsWith(framework + "/"))) throw new Error("loads " + name);
    return next(name, context);
  }`,
  );
  const load = (name) =>
    node(
      scratch(),
      "-e",
      `require("node:module").register("file://${hooks}"); import("${name}").then(() => "none", (error) => error.message).then(console.log)`,
    );
  expect(load("runproof")).toBe("none\n");
  expect(load("runproof/ai-sdk")).toMatch(/^loads ai\b/);
});

test.each([
  ["5.0.90", "Upgrade ai"],
  ["6.0.99", "Upgrade ai"],
  ["8.0.0-beta.1", "Upgrade runproof"],
])("ai %s is refused in plain words, whatever it exports", (version, advice) => {
  const project = join(scratch(), "app");
  const [ai, runproof] = ["ai", "runproof"].map((name) => join(project, "node_modules", name));
  mkdirSync(ai, { recursive: true });
  writeFileSync(join(ai, "package.json"), JSON.stringify({ name: "ai", version, type: "module", main: "index.js" }));
  writeFileSync(join(ai, "index.js"), "export function generateText() {}");
  for (const path of ["package.json", "dist"]) cpSync(join(root, path), join(runproof, path), { recursive: true });
  symlinkSync(join(root, "node_modules"), join(project, "../node_modules"));
  const program = `import { generateText } from "ai"; import { withProof } from "runproof/ai-sdk";
    try { withProof(generateText); } catch (error) { console.log(error.message); }`;
  writeFileSync(join(project, "main.mjs"), program);
  expect(node(scratch(), join(project, "main.mjs"))).toMatch(new RegExp(`cannot record ai ${version}: .*${advice}\n`));
});

test("no version of a framework keeps npm from installing RunProof beside it", () => {
  const { peerDependencies, peerDependenciesMeta } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  const others = Object.keys(peerDependencies).map((name, at) => ({
    name,
    version: at % 2 ? "0.0.1" : "99.0.0-beta.1",
  }));
  const folders = [{ name: "runproof", version: "1.0.0", peerDependencies, peerDependenciesMeta }, ...others].map(
    (one) => {
      const folder = scratch();
      writeFileSync(join(folder, "package.json"), JSON.stringify(one));
      return folder;
    },
  );
  const cwd = scratch();
  writeFileSync(join(cwd, "package.json"), "{}");
  const flags = ["--offline", "--install-links", "--strict-peer-deps", "--no-audit", "--no-update-notifier"];
  execFileSync("npm", ["install", ...flags, ...folders], { cwd, env: cleanEnv() });
  expect(readdirSync(join(cwd, "node_modules"))).toEqual(expect.arrayContaining(["ai", "runproof"]));
});
