// Turns what a framework tells into events. A run is one writer, and the inside of each of its calls is another.
import type { CallId, Usage } from "../../format/events.ts";
import { PAIR, type Paired } from "../../seal/call-seqs.ts";
import type { CallStatus, ProgramEvent } from "../library/run.ts";

export interface FrameworkCall {
  call_id: CallId;
  tool: string;
  input: unknown;
  parent_call_id?: CallId;
}

/** The input of a call whose arguments the framework keeps back. The gate takes them for unknown, and not for empty. */
export const NOT_TOLD = Symbol("not told");

export abstract class EventWriter {
  abstract record(event: ProgramEvent & Paired): void;

  /** The adapter has missed something, so the proof says that it has a gap, and is not sealed as completed. */
  abstract missed(reason: unknown): void;

  /** `pair` is any object that `returned` will be given too. */
  called(call: FrameworkCall, pair: object = call): void {
    const input = call.input === NOT_TOLD ? undefined : (call.input ?? null);
    this.record({ type: "tool_called", ...call, input, [PAIR]: pair });
  }

  returned(call: Omit<FrameworkCall, "input">, outcome: CallStatus, output: unknown, pair: object = call): void {
    const { call_id, tool } = call;
    const status = isMcpError(output) ? "error" : outcome;
    this.record({ type: "tool_result", call_id, tool, status, output: output ?? null, [PAIR]: pair });
  }

  /** Runs an adapter's own code, whose exception the framework would swallow or throw into the agent. */
  guarded<Value>(listen: () => Value): Value | undefined {
    try {
      return listen();
    } catch (error) {
      return void this.missed(error);
    }
  }

  /** A call that no hook announced: the framework refused it, or the model's provider ran it. */
  reported(call: FrameworkCall, status: CallStatus, output: unknown): void {
    this.called(call);
    this.returned(call, status, output);
  }

  reply(text: string, model: string | undefined, tokens: Tokens, parent_call_id?: CallId): void {
    this.record({ type: "message", role: "assistant", text, model, usage: usageOf(tokens), parent_call_id });
  }
}

/** An MCP tool fails by returning this, which frameworks take for a success. */
export function isMcpError(output: unknown): boolean {
  const result = output as { isError?: unknown; content?: unknown } | null | undefined;
  return result?.isError === true && Array.isArray(result.content ?? result);
}

/** As all three frameworks count them: `input` includes the cached ones. */
export type Tokens = { input?: number; output?: number; cacheRead?: number; cacheWrite?: number };

function usageOf({ input, output, cacheRead, cacheWrite }: Tokens): Usage | undefined {
  if (input === undefined && output === undefined) return undefined;
  return {
    input_tokens: Math.max(0, (input ?? 0) - (cacheRead ?? 0) - (cacheWrite ?? 0)),
    output_tokens: output ?? 0,
    cache_read_tokens: cacheRead || undefined,
    cache_write_tokens: cacheWrite || undefined,
  };
}
