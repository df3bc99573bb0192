// The `user` and `assistant` records, which hold the Messages API's content blocks.
import type { CallId } from "../../format/events.ts";
import { canonical } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import { idOf, loggedCall, textOf, timeOf } from "../fields.ts";
import type { LoggedCall, LogSink } from "../format.ts";
import { blockKind, callOf, resultOf } from "../model-apis/anthropic.ts";
import { type Background, exitCodeOf, TypedCommands } from "./commands.ts";
import { CONTENT } from "./kinds.ts";
import { wholeContent } from "./outputs.ts";
import { speechIn } from "./speech.ts";
import type { Tokens } from "./tokens.ts";

const CALLS_KEPT = 256;

export class Turns {
  readonly #log: LogSink;
  readonly #background: Background;
  readonly #tokens: Tokens | undefined;
  readonly #typed: TypedCommands;
  /** Version 1.0 logs a sub-agent inline. Its first record repeats its call's prompt; the rest name a parent. */
  readonly #callsByPrompt = new Map<string | undefined, CallId>();
  readonly #callsByUuid = new Map<string | undefined, CallId>();
  /** Calls with a `call-started` record but no assistant message yet. If the agent is killed, that never comes. */
  readonly #startedOnly = new Map<CallId, LoggedCall>();
  /** Such calls that `end` has reported. If the log goes on and their message comes, they are not reported again. */
  readonly #reportedEarly = new Set<CallId>();
  readonly #latestCalls: CallId[] = [];
  /** After a compaction, Claude Code attaches the files that were last read. Those are not the person's mentions. */
  #isRestoring = false;

  constructor(log: LogSink, background: Background, tokens: Tokens | undefined) {
    this.#log = log;
    this.#background = background;
    this.#tokens = tokens;
    this.#typed = new TypedCommands(log);
  }

  /** Says whether it understood all of the record. */
  read(record: Json, parent = this.#parentOf(record)): boolean {
    const time = timeOf(record.get("timestamp"));
    const message = record.get("message");
    const content = message.get("content");
    const isUser = record.get("type").is("user");
    let understood = content.kind === "list" || content.kind === "string";
    const blocks = content.items();
    const model = this.#tokens && message.get("model").string();
    if (!isUser) this.#isRestoring = false;
    if (!isUser) this.#tokens?.response(record, message, model, time);
    if (!isUser) this.#reply(content, model, time, parent);
    else if (blocks.length !== 1 || blocks[0]!.has("text")) this.prompt(record, content, time, parent);

    for (const block of blocks) {
      const kind = blockKind(block);
      if (kind === "call") this.#call(block, time, parent);
      else if (kind === "result") this.#result(record, block, time);
      else if (!CONTENT.has(block.get("type").string()) || block.has("input")) understood = false;
    }
    return understood;
  }

  /** Takes what is given to the model as the user's. `record` holds the marks of who wrote it. */
  prompt(record: Json, content: Json, log_time?: string, parent_call_id?: CallId): void {
    this.#background.notified(content, log_time);
    if (record.get("isCompactSummary").is(true)) {
      this.#tokens?.isCopied(record, log_time);
      this.#isRestoring = true;
    } else if (this.#isRestoring && textOf(content).includes("@")) this.#isRestoring = false;
    const isSubAgent = parent_call_id !== undefined || record.get("isSidechain").is(true);
    const text = content.items().at(-1)?.get("text") ?? content;
    if (!isSubAgent && this.#typed.read(text, idOf(record.get("uuid")), log_time)) return;
    const { conversation } = this.#log;
    if (!conversation) return;
    // It marks injected context, such as a skill's text, unless another party sent the message.
    if (record.get("isMeta").is(true) && !record.has("origin")) return;
    for (const { role, text } of speechIn(record, content)) {
      conversation.message({
        role: isSubAgent && role === "user" ? "parent" : role,
        text,
        log_time,
        parent_call_id,
      });
    }
  }

  /** Takes a file that a prompt mentions with `@`, which is read into the conversation with no call. */
  attached(record: Json, file: Json): void {
    if (this.#isRestoring) return;
    const [call_id, log_time] = [idOf(record.get("uuid")), timeOf(record.get("timestamp"))];
    const content = file.get("content");
    this.#log.call(
      { call_id, tool: "Read", input: { file_path: file.get("filename") }, by: "user", log_time },
      { call_id, output: content.get("file").get("content").or(content), failed: false, log_time },
    );
  }

  started(record: Json): void {
    const time = timeOf(record.get("timestamp"));
    const call = loggedCall(record.get("toolUseId"), record.get("name"), canonical(record.get("input")), time);
    if (!this.#latestCalls.includes(call.call_id)) this.#startedOnly.set(call.call_id, call);
  }

  end(): void {
    for (const call of this.#startedOnly.values()) {
      this.#reportedEarly.add(call.call_id);
      this.#log.call(call);
    }
    this.#startedOnly.clear();
  }

  #parentOf(record: Json): CallId | undefined {
    if (this.#callsByPrompt.size > 0 && record.get("isSidechain").is(true)) {
      const prompt = (): string => textOf(record.get("message").get("content"));
      const parent = this.#callsByUuid.get(record.get("parentUuid").string()) ?? this.#callsByPrompt.get(prompt());
      if (parent !== undefined) this.#callsByUuid.set(record.get("uuid").string() ?? "", parent);
      return parent;
    }
    return idOf(record.get("parent_tool_use_id")) ?? undefined;
  }

  #reply(content: Json, model: string | undefined, log_time?: string, parent_call_id?: CallId): void {
    const { conversation } = this.#log;
    const text = conversation && textOf(content);
    if (!text) return;
    if (model === "<synthetic>") conversation.message({ role: "system", text, log_time, parent_call_id });
    else conversation.message({ role: "assistant", text, model, log_time, parent_call_id });
  }

  #call(block: Json, time: string | undefined, parent: CallId | undefined): void {
    const call = callOf(block, time, parent);
    if (call.tool === "Task") this.#callsByPrompt.set(block.get("input").get("prompt").string(), call.call_id);
    if (this.#latestCalls.push(call.call_id) > 2 * CALLS_KEPT) this.#latestCalls.splice(0, CALLS_KEPT);
    this.#startedOnly.delete(call.call_id);
    if (!this.#reportedEarly.has(call.call_id)) this.#log.call(call);
  }

  #result(record: Json, block: Json, time: string | undefined): void {
    const result = resultOf(block, time);
    const content = block.get("content");
    const details = record.get("toolUseResult").or(record.get("tool_use_result"));
    // Only the sink knows which call this answers, and tells by asking for the exit code.
    let answered: LoggedCall | undefined;
    result.exit_code ??= (call) => {
      const code = exitCodeOf(call, content, result.failed, details);
      if (code === undefined && !result.failed) answered = call;
      return code;
    };
    result.output = wholeContent(content, this.#log) ?? content;
    const agent = details.get("agentId").string();
    if (agent !== undefined) this.#log.conversation?.spawned(agent, result.call_id);
    this.#log.result(result);
    if (answered) this.#background.answered(answered, content, details, time);
  }
}
