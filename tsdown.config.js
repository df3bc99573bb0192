import { defineConfig } from "tsdown";

// Bundled, because loading a few chunks starts a command sooner than loading every module.
export default defineConfig({
  entry: {
    index: "src/index.ts",
    "ai-sdk": "src/adapters/ai-sdk.ts",
    langgraph: "src/adapters/langgraph/index.ts",
    "openai-agents": "src/adapters/openai-agents/index.ts",
    "scan-worker": "src/files/scan-worker.ts",
    "verify-worker": "src/home/verify-worker.ts",
    "chain-worker": "src/record/chain-worker.ts",
    runproof: "src/cli/runproof.ts",
    substr8: "src/cli/substr8.ts",
    "din-receipt-emit": "src/cli/din-receipt-emit.ts",
    "din-receipt-verify": "src/cli/din-receipt-verify.ts",
  },
  platform: "node",
  target: "node20.19",
  fixedExtension: false,
  dts: true,
  logLevel: "warn",
  checks: { pluginTimings: false },
});
