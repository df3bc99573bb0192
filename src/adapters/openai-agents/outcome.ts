// The SDK turns a tool's exception into an ordinary result for the model. The only sign is an error on the current span.
import { getCurrentTraceContext, NoopSpan, NoopTrace, withTraceContext } from "@openai/agents";
import { overriding } from "../overriding.ts";

/** Invokes a tool under a span that notices that error, whether tracing is on or off. */
export async function invokeForOutcome(
  invoke: () => Promise<unknown>,
  settle: (status: "ok" | "error", output: unknown) => void,
): Promise<unknown> {
  const context = getCurrentTraceContext();
  const real = context?.span ?? new NoopSpan({ type: "custom", name: "tool", data: {} }, undefined as never);
  let failed = false;
  const span = overriding(real, {
    setError(error) {
      failed = true;
      real.setError(error);
    },
  });
  try {
    const output = await withTraceContext({ trace: context?.trace ?? new NoopTrace(), span }, invoke);
    settle(failed ? "error" : "ok", output);
    return output;
  } catch (error) {
    settle("error", error);
    throw error;
  }
}
