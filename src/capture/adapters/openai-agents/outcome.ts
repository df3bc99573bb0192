// The SDK hands the model a tool's failure as an ordinary result, and its events do not tell the two apart.

import {
  type Editor,
  getCurrentTraceContext,
  NoopSpan,
  NoopTrace,
  type ShellOutputResult,
  withTraceContext,
} from "@openai/agents";
import { type CallStatus, type OnOutcome, withOutcome } from "../../library/run.ts";
import { overriding } from "../overriding.ts";

/** The only sign of a function's exception is an error on the current span. This notices it, with tracing on or off. */
export function invokeForOutcome(invoke: () => Promise<unknown>, tell: OnOutcome): Promise<unknown> {
  const context = getCurrentTraceContext();
  const real = context?.span ?? new NoopSpan({ type: "custom", name: "tool", data: {} }, undefined as never);
  let failed = false;
  const span = overriding(real, {
    setError(error) {
      failed = true;
      real.setError(error);
    },
  });
  const trace = context?.trace ?? new NoopTrace();
  return withOutcome(
    async () => withTraceContext({ trace, span }, invoke),
    (status, output) => tell(failed ? "error" : status, output),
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
