import { defineConfig } from "tsdown";

const COMMON = { fixedExtension: false, logLevel: "warn", checks: { pluginTimings: false } };

// Bundled, because loading a few chunks starts a command sooner than loading every module.
const forNode = {
  ...COMMON,
  entry: {
    index: "src/index.ts",
    verify: "src/verify/index.ts",
    "ai-sdk": "src/capture/adapters/ai-sdk.ts",
    langgraph: "src/capture/adapters/langgraph/index.ts",
    "openai-agents": "src/capture/adapters/openai-agents/index.ts",
    "scan-worker": "src/capture/logs/scan-worker.ts",
    "verify-worker": "src/store/verify-worker.ts",
    "chain-worker": "src/seal/chain-worker.ts",
    runproof: "src/cli/runproof.ts",
    substr8: "src/cli/substr8.ts",
    "din-receipt-emit": "src/cli/din-receipt-emit.ts",
    "din-receipt-verify": "src/cli/din-receipt-verify.ts",
  },
  platform: "node",
  target: "node20.19",
  dts: true,
};

const forBrowsers = {
  ...COMMON,
  entry: { verify: "src/verify/index.ts" },
  outDir: "dist/browser",
  platform: "browser",
  target: "es2023",
  dts: false,
};

export default defineConfig([forNode, forBrowsers]);
