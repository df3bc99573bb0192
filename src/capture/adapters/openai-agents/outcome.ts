// The SDK hands the model a tool's failure as an ordinary result, and its events do not tell the two apart.

import {
  type Editor,
  getCurrentTraceContext,
  NoopSpan,
  NoopTrace,
  type ShellOutputResult,
  withTraceContext,
} from "@openai/agents";
import type { Settle } from "../../library/run.ts";
import { overriding } from "../overriding.ts";

export type Status = "ok" | "error";

/** The only sign of a function's exception is an error on the current span. This notices it, with tracing on or off. */
export function invokeForOutcome(invoke: () => Promise<unknown>, settle: Settle): Promise<unknown> {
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
  return settling(
    async () => withTraceContext({ trace, span }, invoke),
    () => failed,
    settle,
  );
}

/** An editor fails by throwing, or by saying so. */
export function editorForOutcome(editor: Editor, settle: Settle): Editor {
  const watched =
    (name: "createFile" | "updateFile" | "deleteFile") =>
    (...args: unknown[]) =>
      settling<Awaited<ReturnType<Editor[typeof name]>>>(
        async () => Reflect.apply(editor[name], editor, args),
        (result) => result?.status === "failed",
        settle,
      );
  return { createFile: watched("createFile"), updateFile: watched("updateFile"), deleteFile: watched("deleteFile") };
}

/** A shell that throws is reported with no exit code. */
export const statusOfShell = (commands: ShellOutputResult[]): Status =>
  commands.every(({ outcome }) => outcome?.type === "exit" && outcome.exitCode === 0) ? "ok" : "error";

/** Only an action that succeeds gives a screenshot. The others give nothing, or words. */
export const statusOfComputer = (output: string): Status => (/^(data:|[\w+/]{16})/.test(output) ? "ok" : "error");

async function settling<Output>(
  work: () => Promise<Output>,
  failed: (output: Output) => boolean,
  settle: Settle,
): Promise<Output> {
  try {
    const output = await work();
    settle(failed(output) ? "error" : "ok", output);
    return output;
  } catch (error) {
    settle("error", error);
    throw error;
  }
}
