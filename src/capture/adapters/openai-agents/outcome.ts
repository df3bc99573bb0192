// The SDK hands the model a tool's failure as an ordinary result, and its events do not tell the two apart.

import {
  type CustomSpanData,
  type Editor,
  getCurrentTraceContext,
  NoopSpan,
  NoopTrace,
  type ShellOutputResult,
  withTraceContext,
} from "@openai/agents";
import { type CallStatus, type OnOutcome, withOutcome } from "../../library/run.ts";

/** With tracing off the SDK still makes traces and spans, which keep nothing and have this id. */
export const isTraced = <Traced extends { traceId: string }>(one: Traced | null | undefined): one is Traced =>
  one !== null && one !== undefined && one.traceId !== "no-op";

/** Exports nothing and has no children that would, but keeps its error. */
class UntracedSpan extends NoopSpan<CustomSpanData> {
  failed = false;

  override setError(): void {
    this.failed = true;
  }
}

/** The only sign of a function's exception is an error on the current span. This notices it, with tracing on or off. */
export function invokeForOutcome(invoke: () => Promise<unknown>, tell: OnOutcome): Promise<unknown> {
  const { trace = new NoopTrace(), span } = getCurrentTraceContext() ?? {};
  if (isTraced(span))
    return withOutcome(
      async () => invoke(),
      (status, output) => tell(span.error ? "error" : status, output),
    );
  const own = new UntracedSpan({ type: "custom", name: "tool", data: {} }, undefined as never);
  return withOutcome(
    async () => withTraceContext({ trace, span: own }, invoke),
    (status, output) => tell(own.failed ? "error" : status, output),
  );
}

/** An editor fails by throwing, or by saying so. */
export function editorForOutcome(editor: Editor, tell: OnOutcome): Editor {
  const judge: OnOutcome = (status, output) => tell(Object(output).status === "failed" ? "error" : status, output);
  return {
    createFile: (...args) => withOutcome(async () => editor.createFile(...args), judge),
    updateFile: (...args) => withOutcome(async () => editor.updateFile(...args), judge),
    deleteFile: (...args) => withOutcome(async () => editor.deleteFile(...args), judge),
  };
}

/** A shell that throws is reported with no exit code. */
export const statusOfShell = (commands: ShellOutputResult[]): CallStatus =>
  commands.every(({ outcome }) => outcome?.type === "exit" && outcome.exitCode === 0) ? "ok" : "error";

/** Only an action that succeeds gives a screenshot. The others give nothing, or words. */
export const statusOfComputer = (output: string): CallStatus => (/^(data:|[\w+/]{16})/.test(output) ? "ok" : "error");
