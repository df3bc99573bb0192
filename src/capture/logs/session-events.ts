import type { Conversation, LoggedCall, SessionFacts } from "../../agents/format.ts";
import type { CallId, Exchange, Message, RunEvent, ToolCalled, Usage } from "../../format/events.ts";
import { now } from "../../format/time.ts";
import { Fingerprints } from "../../lib/fingerprints.ts";
import type { Value } from "../../lib/json/canonical.ts";
import { type LogListener, LogReader } from "./log-reader.ts";
import { orphaned, Pairing } from "./pairing.ts";
import { unreadableEvent } from "./unreadable.ts";
import { UsageMeter } from "./usage.ts";

export type LogEvent = Extract<
  RunEvent,
  { type: "tool_called" | "tool_result" | "message" | "node_started" | "node_ended" | "unreadable" }
>;

interface SessionListener {
  /** Each event once, in order. A call always comes before its result. */
  event(event: LogEvent): void;
  /** An event that an earlier proof holds: each one if `wantsAllEarlier`, else only a call whose result is new. */
  earlier?(event: LogEvent): void;
  wantsAllEarlier?: boolean;
  /** The same calls and results as pairs, for receipts. */
  exchanged?(exchange: Exchange): void;
}

export interface OpenLog {
  readonly reader: LogReader;
  /** What the log has said of itself so far. */
  readonly facts: SessionFacts;
  /** For a sub-agent's log, the call that started it. Set it if it is known before the parent's log tells. */
  parentCall?: CallId;
  /** How many responses' tokens it has told. */
  responses: number;
}

/** The text of a file to which an agent moved an output, or why it cannot be had. */
export type SideFile = { text: string } | { lacking: string };

interface OpenOptions {
  format?: string;
  subAgent?: boolean;
  /** The tools that start a sub-agent. Until a log names the call, it is the one such call that is running. */
  spawningTools?: string[];
  /** The same log as it was read before it was rewritten, so that its tokens do not count twice. */
  replaces?: OpenLog;
  sideFile?(name: string): SideFile;
}

/** Stands for the time of a call or result that an earlier proof holds. */
const EARLIER = "";

/** Reads the logs of one run, the agent's and its sub-agents', into one stream of events. */
export class SessionEvents {
  /** While true, what is read is in an earlier proof: it updates the state here, and the listener gets no `event`. */
  catchingUp = false;
  /** For each sub-agent that a log has named, the call that started it. */
  readonly spawned = new Map<string, CallId>();
  /** The main agent's last reply. */
  lastReply: Value | undefined;
  readonly #listener: SessionListener;
  readonly #pairing: Pairing;
  readonly #messages = new Fingerprints();
  readonly #usage = new UsageMeter();
  /** The calls, told in this stretch, that have no result yet. */
  readonly running = new Set<ToolCalled>();
  /** Sub-agents' calls. Some versions of Claude Code copy them, and their results, into the parent's log. */
  readonly #delegated = new Map<CallId, { inOwnLog: boolean; copied: boolean; answered: boolean }>();

  constructor(listener: SessionListener) {
    this.#listener = listener;
    this.#pairing = new Pairing({ called: (call) => this.#called(call), exchanged: (pair) => this.#exchanged(pair) });
  }

  /** Push the log's bytes into the result's `reader`, and `end` that before ending this. */
  open({ format, subAgent = false, spawningTools = [], replaces, sideFile }: OpenOptions = {}): OpenLog {
    const facts: SessionFacts = {};
    const parentOf = (told: CallId | undefined): CallId | undefined => {
      if (told !== undefined || !subAgent) return told;
      if (!this.catchingUp && log.parentCall === undefined) log.parentCall = this.#spawner(facts.id, spawningTools);
      return log.parentCall;
    };
    const conversation: Conversation = {
      message: (message) => {
        const parent_call_id = parentOf(message.parent_call_id);
        // Logs give a sub-agent's instructions the role `user`, though no person typed them.
        const isDelegated = subAgent || parent_call_id !== undefined || facts.parentId !== undefined;
        const role = isDelegated && message.role === "user" ? "parent" : message.role;
        this.#message({ ...message, role, parent_call_id }, subAgent);
      },
      node: (event) => this.#tell(event),
      usage: (usage, model, responseId) => {
        const counted = log.responses++ < (replaces?.responses ?? 0) && responseId === undefined;
        if (!counted) this.#use(usage, model, responseId, subAgent);
      },
      total: (byModel) => void (subAgent || this.#usage.total(byModel)),
      session: (told) => {
        for (const [name, value] of Object.entries(told)) facts[name as keyof SessionFacts] ??= value;
      },
      spawned: (id, call_id) => void (this.spawned.has(id) || this.spawned.set(id, call_id)),
    };
    const listener: LogListener = {
      call: (call, result) => {
        call.parent_call_id = parentOf(call.parent_call_id);
        if (!this.#isCopy(call, subAgent)) this.#pairing.call(call, this.#seenAt(), result);
      },
      result: (result) => {
        const delegated = this.#delegated.get(result.call_id);
        if (!(delegated?.copied && delegated.answered)) this.#pairing.result(result, this.#seenAt());
        if (delegated) delegated.answered = true;
      },
      restart: () => this.#pairing.restart(),
      unreadable: (text) => this.#tell(unreadableEvent(text)),
      sideFile: sideFile && ((name) => this.#sideFile(name, sideFile)),
      conversation,
      subAgent,
    };
    const log: OpenLog = { reader: new LogReader(listener, format), facts, responses: 0 };
    return log;
  }

  /** What follows is new. The earlier proof ended with the tokens that were left over, so they are dropped here. */
  caughtUp(): void {
    this.#tellUnspent();
    this.catchingUp = false;
  }

  /** Tells the orphan results and the tokens that no message has carried. Reading may go on afterwards. */
  end(): void {
    this.#pairing.end();
    this.#tellUnspent();
  }

  #tell(event: LogEvent): void {
    if (!this.catchingUp) this.#listener.event(event);
    else if (this.#listener.wantsAllEarlier) this.#listener.earlier?.(event);
  }

  /** The log's excerpt must not pass for the whole output, so the proof says what it lacks. */
  #sideFile(name: string, read: (name: string) => SideFile): string | undefined {
    if (this.catchingUp && !this.#listener.wantsAllEarlier) return undefined;
    const file = read(name);
    if ("text" in file) return file.text;
    if (this.catchingUp) return undefined;
    const text = `the output in the side file ${name} was not read: ${file.lacking}`;
    if (!this.#messages.repeats(text)) this.#tell({ type: "unreadable", text, cause: "side_file" });
    return undefined;
  }

  #seenAt(): string {
    return this.catchingUp ? EARLIER : now();
  }

  #spawner(id: string | undefined, tools: string[]): CallId | undefined {
    const candidates = [...this.running].filter(({ tool }) => tools.includes(tool ?? ""));
    return this.spawned.get(id ?? "") ?? (candidates.length === 1 ? candidates[0]!.call_id : undefined);
  }

  #isCopy({ call_id, parent_call_id, inner }: LoggedCall, inOwnLog: boolean): boolean {
    if (call_id === null || inner || (!inOwnLog && parent_call_id === undefined)) return false;
    const first = this.#delegated.get(call_id);
    if (first && first.inOwnLog !== inOwnLog) first.copied = true;
    else if (!first?.copied) this.#delegated.set(call_id, { inOwnLog, copied: false, answered: false });
    return Boolean(first?.copied);
  }

  #called(call: ToolCalled): void {
    if (!this.catchingUp) this.running.add(call);
    this.#tell(call);
  }

  #exchanged(exchange: Exchange): void {
    const { call, calledAt, result, returnedAt } = exchange;
    if (this.catchingUp || (!call && returnedAt === EARLIER)) {
      if (result && this.#listener.wantsAllEarlier) this.#listener.earlier?.(result);
      return;
    }
    if (call) this.running.delete(call);
    // The call is in an earlier proof, so in this one its result is an orphan.
    if (calledAt === EARLIER) {
      if (call && result) this.#listener.earlier?.(call);
      if (result) this.#exchanged({ result: orphaned(result), returnedAt });
      return;
    }
    if (result) this.#tell(result);
    this.#listener.exchanged?.(returnedAt === EARLIER ? { ...exchange, returnedAt: calledAt } : exchange);
  }

  #message({ role, text, model, log_time, parent_call_id }: Omit<Message, "type">, subAgent: boolean): void {
    if (text === "" || (log_time !== undefined && this.#messages.repeats([role, log_time, text]))) return;
    if (this.catchingUp) return void this.#tell({ type: "message", role, text });
    const usage = role === "assistant" ? this.#usage.take(model) : undefined;
    if (role === "assistant" && !subAgent && parent_call_id === undefined) this.lastReply = text;
    this.#tell({ type: "message", role, text, model, usage, parent_call_id, log_time });
  }

  #use(usage: Usage, model: string | undefined, responseId: string | undefined, subAgent: boolean): void {
    this.#usage.add(usage, model, responseId, subAgent);
    if (this.catchingUp) this.#usage.take(model);
  }

  #tellUnspent(): void {
    this.#usage.settle();
    for (const model of this.#usage.models()) {
      this.#tell({ type: "message", role: "assistant", text: "", model, usage: this.#usage.take(model) });
    }
  }
}
