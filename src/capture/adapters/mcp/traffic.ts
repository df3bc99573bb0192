// Turns the two directions of a connection into a run's events.

import type { LoggedCall, LoggedResult } from "../../../agents/format.ts";
import { callOf, resultOf } from "../../../agents/mcp/log.ts";
import type { CallId, RunEnded, RunEvent } from "../../../format/events.ts";
import { reasonOf } from "../../../lib/errors.ts";
import { decode } from "../../../lib/json/bytes.ts";
import { canonical, type Value } from "../../../lib/json/canonical.ts";
import type { Json } from "../../../lib/json/json.ts";
import { MAX_LINE_BYTES } from "../../../lib/json/json.ts";
import { trim } from "../../../lib/json/lines.ts";
import { OPEN_OBJECT } from "../../../lib/json/scan.ts";
import { PAIR, type Paired } from "../../../seal/call-seqs.ts";
import type { Recorder } from "../../../seal/recorder.ts";
import { unreadableEvent } from "../../logs/unreadable.ts";
import { cancelledBy, ERROR, isReply, isRequest, keyOf, type RequestKey, type RpcLine } from "./messages.ts";

/** Half of what an event may take, which leaves room for masking to lengthen it. */
const MAX_CALL_BYTES = MAX_LINE_BYTES / 2;
const MAX_NAME_LENGTH = 100;

export interface RpcRefusal {
  code: number;
  reason: string;
}

interface OpenCall extends Paired {
  call_id: CallId;
  tool: string | null;
  /** The server's latest notice that the call's task failed. It becomes the result unless the client fetches one. */
  failure?: Value;
}

/** A request of the client's. The server's own requests are never looked up, so the two sides' ids cannot collide. */
interface OpenRequest {
  method: string;
  call?: OpenCall;
  taskId?: string;
  cursor?: string;
}

export class Traffic {
  readonly #recorder: Recorder;
  readonly #warn: (message: string) => void;
  /** Cancelled requests stay, since a server may answer them all the same. */
  readonly #open = new Map<RequestKey, OpenRequest>();
  readonly #awaited = new Set<RequestKey>();
  /** Calls that the server answered with a task, by the task's id. */
  readonly #tasks = new Map<string | undefined, OpenCall>();
  #named: boolean;
  #failure: string | undefined;

  /** Unless the run is `named`, the agent is called what the client calls itself. */
  constructor(recorder: Recorder, named: boolean, warn: (message: string) => void) {
    this.#recorder = recorder;
    this.#named = named;
    this.#warn = warn;
  }

  /** How many requests the client still expects an answer to. */
  get awaited(): number {
    return this.#awaited.size;
  }

  /** Puts the line's calls in the journal, or says why the line must not be forwarded. */
  fromClient({ bytes, messages, doubt }: RpcLine): RpcRefusal | undefined {
    const calls = new Map<Json, LoggedCall & Paired>();
    let size = 0;
    for (const message of messages.filter(isCall)) {
      const call = callOf(message);
      const input = canonical(call.input);
      calls.set(message, { ...call, input, [PAIR]: Symbol() });
      size = Math.max(size, bytes.length, input.bytes.length);
    }
    const reason =
      doubt ?? (size > MAX_CALL_BYTES ? `it is over ${MAX_CALL_BYTES >> 20} MiB` : this.#reusedId(messages));
    if (reason) {
      this.unreadable(decode(trim(bytes)));
      return { code: messages.length > 0 ? ERROR.invalid : ERROR.parse, reason };
    }
    for (const message of messages) this.#learnName(message.get("params"));
    for (const call of calls.values()) this.#record({ type: "tool_called", ...call });
    if (calls.size > 0 && this.#failure) return { code: ERROR.internal, reason: this.#failure };
    for (const message of messages) this.#track(message, calls.get(message));
    return undefined;
  }

  fromServer({ bytes, messages, doubt }: RpcLine): void {
    // A line with no `{`, such as a banner printed on standard output, cannot hide a message.
    if (doubt && bytes.includes(OPEN_OBJECT)) this.unreadable(decode(trim(bytes)));
    for (const message of messages) {
      if (isReply(message)) this.#answer(message);
      else if (message.get("method").startsWith("notifications/tasks")) this.#taskState(message.get("params"));
    }
  }

  unreadable(text: Value): void {
    this.#record(unreadableEvent(text));
  }

  end(): void {
    for (const call of this.#tasks.values())
      if (call.failure) this.#result(call, { output: call.failure, failed: true });
  }

  /** Two open requests with one id would let the reply to either pass for the call's result. */
  #reusedId(messages: Json[]): string | undefined {
    const keys = messages.filter(isRequest).map((request) => keyOf(request.get("id")));
    const reused = new Set(keys).size < keys.length || keys.some((key) => this.#open.has(key));
    return reused ? "its id belongs to a request that is still open" : undefined;
  }

  #learnName(params: Json): void {
    if (this.#named || this.#failure) return;
    const client = params.get("clientInfo").or(params.get("_meta").get("io.modelcontextprotocol/clientInfo"));
    const agentId = client.get("name").string()?.slice(0, MAX_NAME_LENGTH).toWellFormed();
    if (!agentId) return;
    this.#named = true;
    this.#recorder.describe({ agentId });
  }

  #track(message: Json, logged: OpenCall | undefined): void {
    const params = message.get("params");
    const cancelled = cancelledBy(message);
    if (cancelled !== undefined && this.#awaited.delete(cancelled)) {
      const call = this.#open.get(cancelled)?.call;
      if (call) this.#record({ type: "decision", choice: { cancel: call.call_id }, reason: params.get("reason") });
    }
    if (!isRequest(message)) return;
    const key = keyOf(message.get("id"));
    const method = message.get("method").string()!;
    const call = logged && { call_id: logged.call_id, tool: logged.tool, [PAIR]: logged[PAIR] };
    const taskId = params.get("taskId").string();
    const cursor = params.get("cursor").string();
    this.#open.set(key, { method, call, taskId, cursor });
    this.#awaited.add(key);
  }

  #answer(reply: Json): void {
    const key = keyOf(reply.get("id"));
    const { method, call, taskId, cursor = null } = this.#open.get(key) ?? {};
    this.#open.delete(key);
    this.#awaited.delete(key);
    if (call) this.#answerCall(call, reply);
    else if (method === "tools/list" && reply.has("result"))
      this.#record({ type: "memory_op", op: method, key: cursor, value: reply.get("result") });
    else if (method === "tasks/result") this.#fetchedResult(taskId, reply);
    else if (method?.startsWith("tasks/")) this.#taskState(reply.get("result"));
  }

  #answerCall(call: OpenCall, reply: Json): void {
    const result = reply.get("result");
    const isTask = result.get("resultType").is("task");
    const task = isTask ? result : result.get("task");
    const taskId = isTask || !result.has("content") ? task.get("taskId").string() : undefined;
    if (taskId === undefined || this.#tasks.has(taskId)) this.#result(call, resultOf(reply));
    else this.#tasks.set(taskId, call);
  }

  /** Up to revision 2025-11-25, the client asks for a task's result with `tasks/result`. */
  #fetchedResult(taskId: string | undefined, reply: Json): void {
    // An error may be about this one request, and the next may still bring the result.
    if (reply.has("error")) this.#taskFailed(taskId, reply.get("error"));
    else this.#taskEnded(taskId, reply);
  }

  /** Since then, a task's last state holds its `result` or `error`, as a reply would. */
  #taskState(task: Json): void {
    const taskId = task.get("taskId").string();
    const status = task.get("status");
    if (status.is("completed") ? task.has("result") : status.is("failed") && task.has("error")) {
      this.#taskEnded(taskId, task);
    } else if (status.is("failed") || status.is("cancelled")) {
      this.#taskFailed(taskId, task);
    }
  }

  #taskEnded(taskId: string | undefined, reply: Json): void {
    const call = this.#tasks.get(taskId);
    this.#tasks.delete(taskId);
    if (call) this.#result(call, resultOf(reply));
  }

  #taskFailed(taskId: string | undefined, failure: Json): void {
    const call = this.#tasks.get(taskId);
    if (call) call.failure = canonical(failure);
  }

  #result({ failure, ...call }: OpenCall, { output, failed }: Pick<LoggedResult, "output" | "failed">): void {
    this.#record({ type: "tool_result", ...call, output, status: failed ? "error" : "ok" });
  }

  #record(event: Exclude<RunEvent, RunEnded>): void {
    if (this.#failure) return;
    try {
      this.#recorder.record(event);
      this.#recorder.flush();
    } catch (error) {
      this.#failure = reasonOf(error);
      this.#warn(`${this.#failure}. No more calls will be forwarded`);
    }
  }
}

const isCall = (message: Json): boolean => message.get("method").is("tools/call");
