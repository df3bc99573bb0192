// Work that one call starts and other calls report. A script's commands are logged as inner calls when they end,
// which may be after the script's own result. A slow command's result comes while it still runs, and its end later.
import { type Call, remember } from "./calls.ts";
import type { TypedEvent } from "./events.ts";
import { clip } from "./text.ts";

export class InnerCalls {
  /** The scripts that have commands to come, oldest first. */
  readonly #scripts = new Map<number, Call>();
  readonly #failedInside = new WeakSet<Call>();
  readonly #failedProcesses = new Map<string, true>();

  called({ call, action, parent, depth }: TypedEvent<"tool_called">): void {
    if ("process" in action && action.process) call.process = clip(action.process, 500);
    if (action.kind === "script" && action.commands > 0) {
      call.commandsToCome = action.commands;
      remember(this.#scripts, call.seq, call);
    }
    if (!call.inner || parent?.inner) return;
    // The end of a slow command bears that command's id, and names it as its parent too.
    if (parent?.id === call.id && parent.result) {
      if (parent.mayBeCommand && !parent.result.failed && parent.result.exitCode === undefined) call.finishes = parent;
      return;
    }
    // Where the log does not say which script ran a command, it is counted for the oldest that has one to come.
    const script = depth === 0 ? this.#scripts.values().next().value : parent;
    if (action.kind === "command" && script && this.#scripts.has(script.seq)) {
      call.script = script;
      if (--script.commandsToCome === 0) this.#scripts.delete(script.seq);
    } else if (!parent?.result) call.script = parent;
  }

  /** Notes that a call has failed, and tells whether an earlier result has reported the same failure. */
  repeatsFailure(call: Call): boolean {
    this.#scripts.delete(call.seq);
    // A script fails when its command does. A script that the log does not name may have failed by itself.
    if (call.script && call.depth > 0) this.#failedInside.add(call.script);
    if (this.#failedInside.has(call)) return true;
    // A slow command's exit code is in its own end, and again in the poll that saw it end.
    if (!call.process || call.result?.exitCode === undefined) return false;
    if (this.#failedProcesses.delete(call.process)) return true;
    remember(this.#failedProcesses, call.process, true);
    return false;
  }
}
