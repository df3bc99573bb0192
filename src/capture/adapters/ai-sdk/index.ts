// `runproof/ai-sdk`. It adds hooks to each call's own settings, and overhears the agents inside that call.
// The SDK is imported whole, so that a version which lacks a name gets as far as being refused in plain words.
import * as ai from "ai";
import manifest from "ai/package.json" with { type: "json" };
import { UsageError } from "../../../lib/errors.ts";
import type { ProofOptions } from "../framework-run.ts";
import { wrapOnce } from "../rewrapping.ts";
import { requireVersion } from "../versions.ts";
import { type CallSettings, SDK_6, SDK_7 } from "./hooks.ts";
import { GenerationListener, type SdkCall } from "./listener.ts";

export type { ProofOptions };

type Provable = typeof ai.generateText | typeof ai.streamText | { version: "agent-v1" };

/** `generateText`, `streamText` or a `ToolLoopAgent` that seals a proof of each call. */
export function withProof<Target extends Provable>(target: Target, options: ProofOptions = {}): Target {
  requireVersion("ai", manifest.version, "6.0.111", 8);
  return wrapOnce(target, options, wrap);
}

function wrap<Target extends Provable>(target: Target, options: ProofOptions): Target {
  const sdk = manifest.version.startsWith("6.") ? SDK_6 : SDK_7;
  const proved = (kind: "generate" | "stream", call: SdkCall) => (settings: CallSettings) =>
    new GenerationListener(settings, options)[kind](settings, call);
  if (target === ai.generateText) {
    return proved("generate", (settings, hooks) => ai.generateText(sdk.hooked(settings, hooks) as never)) as Target;
  }
  if (target === ai.streamText) {
    return proved("stream", (settings, hooks) => ai.streamText(sdk.hooked(settings, hooks))) as Target;
  }
  if (!(target instanceof ai.ToolLoopAgent)) {
    throw new UsageError("withProof takes generateText, streamText or a ToolLoopAgent, as imported from ai");
  }
  return Object.assign(Object.create(target), {
    generate: proved("generate", (settings, hooks) => sdk.callAgent(target, "generate", settings, hooks)),
    stream: proved("stream", (settings, hooks) => sdk.callAgent(target, "stream", settings, hooks)),
  });
}
