import type { LoggedCall, LoggedResult } from "../../agents/format.ts";
import type { CallId, Exchange, ToolCalled, ToolResult } from "../../format/events.ts";
import { Fingerprints } from "../../lib/fingerprints.ts";
import { canonical } from "../../lib/json/canonical.ts";
import { PAIR, type Paired } from "../../seal/call-seqs.ts";

type PairedCall = ToolCalled & Paired;

interface PairingListener {
  /** Each new call, as soon as it is seen. */
  called?(call: ToolCalled): void;
  /** Each call once it has its result; at the end, the calls and results that stayed alone. */
  exchanged(exchange: Exchange): void;
}

type Half = { order: number; at: string; next?: Half } & ({ call: PairedCall } | { result: LoggedResult });

/** Linked through `next`, since taking the first of a long array moves all the rest. */
type HalfQueue = { first: Half; last: Half };

/** The result as a proof that lacks its call holds it. */
export const orphaned = <Result extends ToolResult>(result: Result): Result => ({
  ...result,
  status: "orphan",
  ...(result.status === "error" && { failed: true }),
});

/** Pairs calls with results by id, in either order, and drops history that a log replays. */
export class Pairing {
  readonly #listener: PairingListener;
  /** For each id, the calls that await a result or the results that await a call, oldest first. */
  readonly #waiting = new Map<CallId, HalfQueue>();
  readonly #abandoned: Half[] = [];
  readonly #seen = new Fingerprints();
  #order = 0;

  constructor(listener: PairingListener) {
    this.#listener = listener;
  }

  /** `at` is when the recorder saw it. A `result` given here answers this call, whatever else has the same id. */
  call(logged: LoggedCall, at: string, result?: LoggedResult): void {
    const { call_id, tool, log_time } = logged;
    // A copy, so that an open call does not keep the whole chunk of log that it came in.
    const input = canonical(logged.input);
    const identifiable = log_time !== undefined && call_id !== null;
    if (identifiable && this.#seen.repeats([call_id, tool, log_time, input])) return;
    const { parent_call_id, inner, by, result_logged } = logged;
    const type = "tool_called";
    const call: PairedCall = { type, call_id, tool, input, parent_call_id, inner, by, result_logged, log_time };
    call[PAIR] = Symbol();
    this.#listener.called?.(call);
    if (result_logged === false) return void this.#listener.exchanged({ call, calledAt: at });

    const early = result ? { result, at } : this.#take(call_id, "result");
    if (early) this.#exchange(early.result, early.at, call, at);
    else this.#wait(call_id, { order: this.#order++, at, call });
  }

  result(result: LoggedResult, at: string): void {
    const { call_id, log_time } = result;
    const repeated = log_time !== undefined && call_id !== null && this.#seen.repeats([call_id, log_time]);
    const open = this.#take(call_id, "call");
    if (open) this.#exchange(result, at, open.call, open.at);
    else if (!repeated) {
      this.#wait(call_id, { order: this.#order++, at, result: { ...result, output: canonical(result.output) } });
    }
  }

  /** Ids start again, as in a new process: nothing that follows answers what is open. */
  restart(): void {
    for (const { first } of this.#waiting.values()) {
      for (let half: Half | undefined = first; half; half = half.next) this.#abandoned.push(half);
    }
    this.#waiting.clear();
  }

  /** Reports the unfinished calls and orphan results, in the order in which they were seen. */
  end(): void {
    this.restart();
    for (const half of this.#abandoned.splice(0).sort((a, b) => a.order - b.order)) {
      if ("call" in half) this.#listener.exchanged({ call: half.call, calledAt: half.at });
      else this.#exchange(half.result, half.at);
    }
  }

  #exchange(logged: LoggedResult, returnedAt: string, call?: PairedCall, calledAt?: string): void {
    const { call_id, output, failed, exit_code, log_time } = logged;
    const result: ToolResult & Paired = {
      type: "tool_result",
      call_id,
      tool: call ? call.tool : (logged.tool ?? null),
      output,
      status: failed ? "error" : "ok",
      exit_code: typeof exit_code === "function" ? call && exit_code(call) : exit_code,
      log_time,
      [PAIR]: call?.[PAIR],
    };
    this.#listener.exchanged({ call, calledAt, result: call ? result : orphaned(result), returnedAt });
  }

  #wait(id: CallId, half: Half): void {
    const queue = this.#waiting.get(id);
    if (queue) queue.last = queue.last.next = half;
    else this.#waiting.set(id, { first: half, last: half });
  }

  #take<Side extends "call" | "result">(id: CallId, side: Side): Extract<Half, Record<Side, unknown>> | undefined {
    const queue = this.#waiting.get(id);
    if (!queue || !(side in queue.first)) return undefined;
    const { first } = queue;
    if (first.next) queue.first = first.next;
    else this.#waiting.delete(id);
    return first as Extract<Half, Record<Side, unknown>>;
  }
}
