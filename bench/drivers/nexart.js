// NexArt: one sealed record per call, unchained and unsigned.
import { createSnapshot, sealCer, verifyCer } from "@nexart/ai-execution";
import { main, readCalls, readJsonl, writeJsonl } from "./common.js";

// The format describes model calls: the tool name goes in `prompt`, and the sampling parameters are required.
const seal = (call) =>
  sealCer(
    createSnapshot({
      executionId: call.id,
      appId: call.sessionId,
      timestamp: call.timestamp,
      provider: "anthropic",
      model: "claude-code",
      prompt: call.tool,
      input: call.input,
      output: call.output,
      parameters: { temperature: 0, maxTokens: 0, topP: null, seed: null },
    }),
  );

main({
  write: (session, out) => writeJsonl(out, readCalls(session), seal),
  verify(out) {
    for (const record of readJsonl(out)) if (!verifyCer(record).ok) return false;
    return true;
  },
});
