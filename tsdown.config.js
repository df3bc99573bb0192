import { defineConfig } from "tsdown";

// Bundled, because loading a few chunks starts a command sooner than loading every module.
export default defineConfig({
  entry: {
    index: "src/index.ts",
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
  fixedExtension: false,
  dts: true,
  logLevel: "warn",
  checks: { pluginTimings: false },
});
