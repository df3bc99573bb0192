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

/** Each is bundled by itself, since every further file that a program loads delays its start. */
const PROGRAMS = {
  "din-receipt-emit": "src/cli/din-receipt-emit.ts",
  "din-receipt-verify": "src/cli/din-receipt-verify.ts",
  "scan-worker": "src/capture/logs/scan-worker.ts",
  "verify-worker": "src/store/verify-worker.ts",
  "chain-worker": "src/seal/chain-worker.ts",
  "push-worker": "src/cli/push-worker.ts",
  keeper: "src/capture/strays/keeper.ts",
  "team-start": "src/cli/team-start.ts",
};

const CORE = /src[/\\](lib|format|verify|agents|model|store)[/\\](?!timestamps|shell|statement)|[/\\]commander[/\\]/;

/** The small packages that everyday commands load. Node is slow to find and load their many files, so they are bundled. */
const EVERYDAY = /^(commander|env-paths|@noble\/ed25519|fzstd|picocolors|ignore|unbash|yaml|diff)(\/|$)/;

function licenceFooter({ moduleIds }) {
  const licences = licencesOf(moduleIds);
  return licences && `This file includes:\n\n${licences}`.replace(/^/gm, "// ");
}

/** `runproof` loads only the command that it is given. What nearly all of them use is one chunk. */
const COMMANDS = {
  entry: {
    runproof: "src/cli/runproof.ts",
    substr8: "src/cli/substr8.ts",
    "seal-worker": "src/capture/archive/seal-worker.ts",
    "reading-worker": "src/team/reading-worker.ts",
    "index-worker": "src/team/index-worker.ts",
    "facts-worker": "src/review/search/facts-worker.ts",
  },
  deps: { alwaysBundle: EVERYDAY, onlyBundle: false },
  outputOptions: { postFooter: licenceFooter, codeSplitting: { groups: [{ name: "core", test: CORE }] } },
};

/** As one script, since V8 caches no module's compiled code, and with its packages, whose files are slow to find. */
const TEAM_COMMANDS = {
  entry: { "team-commands": "src/cli/team-commands.ts" },
  format: "cjs",
  deps: { alwaysBundle: (name) => !/^(node:|libsql$)/.test(name), onlyBundle: false },
  checks: { ...COMMON.checks, legacyCjs: false },
  outputOptions: {
    codeSplitting: false,
    dynamicImportInCjs: false,
    postFooter: licenceFooter,
  },
};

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
  { ...NODE, ...COMMANDS },
  { ...NODE, ...TEAM_COMMANDS },
  { ...NODE, ...AWS_SDK },
  ...Object.entries(PROGRAMS).map(([name, path]) => ({ ...NODE, entry: { [name]: path } })),
  { ...COMMON, entry: { verify: LIBRARY.verify }, outDir: "dist/browser", platform: "browser", target: "es2023" },
]);
