import type { CallId, Message, RunEvent, ToolCalled, Usage } from "../events/event.ts";
import { Fingerprints } from "../events/fingerprints.ts";
import { type Exchange, Pairing } from "../events/pairing.ts";
import { now } from "../events/time.ts";
import type { Value } from "../json/canonical.ts";
import type { SessionFacts, Talk } from "./format.ts";
import { type LogListener, LogReader } from "./log-reader.ts";
import { UsageMeter } from "./usage.ts";

export type LogEvent = Extract<RunEvent, { type: "tool_called" | "tool_result" | "message" | "unreadable" }>;

export interface RunLogsListener {
  /** Each event once, in order. A call always comes before its result. */
  event(event: LogEvent): void;
  /** The same calls and results as pairs, for receipts. */
  exchanged?(exchange: Exchange): void;
}

export interface OpenLog {
  readonly reader: LogReader;
  /** What the log has said of itself so far. */
  readonly facts: SessionFacts;
  /** For a sub-agent's log, the call that started it. Set it if it is known before the parent's log tells. */
  parentCall?: CallId;
}

/** Reads the logs of one run, the agent's and its sub-agents', into one stream of events. */
export class RunLogs {
  /** While true, what is read is history that an earlier proof holds: it is learnt, and not told. */
  catchingUp = false;
  /** For each sub-agent that a log has named, the call that started it. */
  readonly spawned = new Map<string, CallId>();
  /** The main agent's last reply. */
  lastReply: Value | undefined;
  readonly #listener: RunLogsListener;
  readonly #pairing: Pairing;
  readonly #messages = new Fingerprints();
  readonly #usage = new UsageMeter();
  /** Calls of the history that are still open. */
  readonly #untold = new WeakSet<ToolCalled>();
  #anyUntold = false;

  constructor(listener: RunLogsListener) {
    this.#listener = listener;
    this.#pairing = new Pairing({ called: (call) => this.#called(call), exchanged: (pair) => this.#exchanged(pair) });
  }

  /** Push the log's bytes into the result's `reader`, and `end` that before ending this. */
  open({ format, subAgent = false }: { format?: string; subAgent?: boolean } = {}): OpenLog {
    const facts: SessionFacts = {};
    const parentOf = (told: CallId | undefined): CallId | undefined =>
      told ?? (subAgent ? (log.parentCall ?? this.spawned.get(facts.id ?? "")) : undefined);
    const talk: Talk = {
      message: (message) => this.#message({ ...message, parent_call_id: parentOf(message.parent_call_id) }, subAgent),
      usage: (usage, model, responseId) => this.#use(usage, model, responseId),
      session: (told) => {
        for (const [name, value] of Object.entries(told)) facts[name as keyof SessionFacts] ??= value;
      },
      spawned: (id, call_id) => void (this.spawned.has(id) || this.spawned.set(id, call_id)),
    };
    const listener: LogListener = {
      call: (call, result) => {
        call.parent_call_id = parentOf(call.parent_call_id);
        this.#pairing.call(call, now(), result);
      },
      result: (result) => this.#pairing.result(result, now()),
      restart: () => this.#pairing.restart(),
      unreadable: (text) => this.#tell({ type: "unreadable", text }),
      talk,
      subAgent,
    };
    const log: OpenLog = { reader: new LogReader(listener, format), facts };
    return log;
  }

  /** Tells the orphan results and the tokens that no message has carried. Reading may go on afterwards. */
  end(): void {
    this.#pairing.end();
    this.#tellUnspent();
  }

  #tell(event: LogEvent): void {
    if (!this.catchingUp) this.#listener.event(event);
  }

  #called(call: ToolCalled): void {
    this.#tell(call);
    if (!this.catchingUp) return;
    this.#untold.add(call);
    this.#anyUntold = true;
  }

  #exchanged(exchange: Exchange): void {
    if (this.catchingUp) return;
    const { call, result, returnedAt } = exchange;
    // In this stretch, the result of an earlier stretch's call has no call.
    if (this.#anyUntold && call && this.#untold.has(call)) {
      if (result) this.#exchanged({ result: { ...result, status: "orphan" }, returnedAt });
      return;
    }
    if (result) this.#tell(result);
    this.#listener.exchanged?.(exchange);
  }

  #message({ role, text, model, log_time, parent_call_id }: Omit<Message, "type">, subAgent: boolean): void {
    if (text === "" || (log_time !== undefined && this.#messages.repeats([role, log_time, text]))) return;
    if (this.catchingUp) return;
    const usage = role === "assistant" ? this.#usage.take(model) : undefined;
    if (role === "assistant" && !subAgent && parent_call_id === undefined) this.lastReply = text;
    this.#tell({ type: "message", role, text, model, usage, parent_call_id, log_time });
  }

  #use(usage: Usage, model: string | undefined, responseId: string | undefined): void {
    this.#usage.add(usage, model, responseId);
    if (this.catchingUp) this.#usage.take(model);
  }

  #tellUnspent(): void {
    for (const model of this.#usage.models()) {
      this.#tell({ type: "message", role: "assistant", text: "", model, usage: this.#usage.take(model) });
    }
  }
}
