import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { defineConfig } from "tsdown";
import { licencesOf } from "./web/build.js";

/** Caches are kept by this, so that no build uses what another worked out. */
function buildId() {
  const sources = readdirSync("src", { recursive: true }).filter((path) => path.endsWith(".ts"));
  const hash = createHash("sha256").update(readFileSync("package.json"));
  for (const path of sources.sort()) hash.update(readFileSync(`src/${path}`));
  return hash.digest("hex").slice(0, 12);
}

const COMMON = { fixedExtension: false, logLevel: "warn", checks: { pluginTimings: false }, dts: false };
const NODE = {
  ...COMMON,
  platform: "node",
  target: "node20.19",
  define: { BUILD_ID: `"${buildId()}"` },
  inputOptions: (options) => ({ ...options, external: [options.external ?? [], "#aws-sdk"].flat() }),
};

/** These share their chunks, so that a program which imports several has one copy of each class. */
const LIBRARY = {
  index: "src/index.ts",
  verify: "src/verify/index.ts",
  "ai-sdk": "src/capture/adapters/ai-sdk/index.ts",
  langgraph: "src/capture/adapters/langgraph/index.ts",
  "openai-agents": "src/capture/adapters/openai-agents/index.ts",
};

/** Each is bundled by itself, since every further file that Node loads delays its start. */
const PROGRAMS = {
  "din-receipt-emit": "src/cli/din-receipt-emit.ts",
  "din-receipt-verify": "src/cli/din-receipt-verify.ts",
  "scan-worker": "src/capture/logs/scan-worker.ts",
  "verify-worker": "src/store/verify-worker.ts",
  "chain-worker": "src/seal/chain-worker.ts",
  "repeats-worker": "src/review/redact/repeats-worker.ts",
  "push-worker": "src/cli/push-worker.ts",
  "examine-worker": "src/cli/examine-worker.ts",
  "seal-worker": "src/capture/archive/seal-worker.ts",
  "reading-worker": "src/team/reading-worker.ts",
  "index-worker": "src/team/index-worker.ts",
  "facts-worker": "src/review/search/facts-worker.ts",
  keeper: "src/capture/strays/keeper.ts",
};

/** These start from cached code. The receipt commands are too small to gain by it, and keep nothing in a home folder. */
const BINS = ["runproof", "substr8"];

/** The small packages that everyday commands load. Node is slow to find and load their many files, so they are bundled. */
const EVERYDAY = /^(commander|env-paths|@noble\/ed25519|fzstd|picocolors|ignore|unbash|yaml|diff)(\/|$)/;

function licenceFooter({ moduleIds }) {
  const licences = licencesOf(moduleIds);
  return licences && `This file includes:\n\n${licences}`.replace(/^/gm, "// ");
}

const BUNDLED = { deps: { alwaysBundle: EVERYDAY, onlyBundle: false }, outputOptions: { postFooter: licenceFooter } };

/** A command loads only the chunks that it uses. What help needs is one, and what nearly all need is another. */
const CHUNKS = [
  { name: "program", test: /src[/\\]cli[/\\]program/, priority: 1 },
  { name: "core", test: /src[/\\](cli[/\\](verifying|verdict)|model[/\\]summary)\.ts/ },
];

/** Scripts, since V8 caches no module's compiled code. */
const scripts = (names, codeSplitting = false) => ({
  ...BUNDLED,
  entry: names.map((name) => `src/cli/${name}.ts`),
  format: "cjs",
  checks: { ...COMMON.checks, legacyCjs: false },
  outputOptions: {
    ...BUNDLED.outputOptions,
    dynamicImportInCjs: false,
    strict: true,
    comments: { jsdoc: false },
    codeSplitting,
  },
});

/**
 * Built in, and not installed: little of it is used, and its packages ask for each other's latest versions, which
 * will not run on every Node that RunProof does. Its warning of that does not concern a pinned copy.
 */
const AWS_SDK = {
  entry: { "aws-sdk": "src/store/bucket/aws-sdk.ts" },
  deps: { onlyBundle: false },
  define: { "process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED": '"true"' },
  inputOptions: { resolve: { mainFields: ["module", "main"], conditionNames: ["module", "node", "import"] } },
  outputOptions: { codeSplitting: false, postFooter: licenceFooter },
};

export default defineConfig([
  { ...NODE, entry: LIBRARY, dts: true },
  ...BINS.map((name) => ({ ...NODE, entry: { [name]: "src/cli/bin.ts" }, define: { PROGRAM: `"${name}"` } })),
  { ...NODE, ...scripts(["runproof", "substr8", "asked-push"], { groups: CHUNKS }) },
  { ...NODE, ...scripts(["start"]) },
  { ...NODE, ...AWS_SDK },
  ...Object.entries(PROGRAMS).map(([name, path]) => ({ ...NODE, ...BUNDLED, entry: { [name]: path } })),
  { ...COMMON, entry: { verify: LIBRARY.verify }, outDir: "dist/browser", platform: "browser", target: "es2023" },
]);
