// Claude Code's transcript and its `stream-json` output: the same records, with members spelt differently.
import type { CallId } from "../../format/events.ts";
import { canonical, inspect } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import type { LoggedCall } from "../format.ts";
import {
  exitCodeIn,
  idOf,
  type Log,
  type LogFormat,
  nameOf,
  type Reader,
  type Talk,
  textOf,
  timeOf,
} from "../format.ts";
import { anthropicUsage, blockKind, callOf, resultOf } from "../model-apis/anthropic.ts";

const reader = (log: Log): Reader => new ClaudeReader(log);

export const claudeCode: LogFormat = {
  name: "claude-code",
  runtime: "claude-code",
  marks: (record) => record.has("parentUuid") || (record.has("sessionId") && record.has("type") && !record.has("data")),
  opens: (record) => record.has("leafUuid") || record.get("type").is("file-history-snapshot") || isTurn(record),
  reader,
  place: {
    roots: (home, env) => [`${env.CLAUDE_CONFIG_DIR || `${home}/.claude`}/projects`],
    logs: /\/projects\/[^/]+\/[^/]+\.jsonl$|\/agent-[^/]+\.jsonl$/,
    subAgents: {
      logs: /\/agent-[^/]+\.jsonl$/,
      tools: ["Agent", "Task"],
      own: ({ folder, stem }) => [`${folder}/${stem}/subagents`],
      shared: ({ folder }) => [folder],
      link: { suffix: ".meta.json", member: "toolUseId" },
    },
  },
};

export const claudeStream: LogFormat = {
  name: "claude-stream",
  runtime: "claude-code",
  marks: (record) =>
    record.has("parent_tool_use_id") || (record.has("session_id") && (record.has("subtype") || isTurn(record))),
  reader,
};

function isTurn(record: Json): boolean {
  const type = record.get("type");
  return (type.is("assistant") || type.is("user")) && record.has("message");
}

const CALLS_KEPT = 256;

class ClaudeReader implements Reader {
  readonly #log: Log;
  /** Version 1.0 logs sub-agents inline with no link to their call but its prompt. These follow that link. */
  readonly #callsByPrompt = new Map<string | undefined, CallId>();
  readonly #callsByUuid = new Map<string | undefined, CallId>();
  /** A call's start can reach the log before its turn does, and if the agent is killed the turn never comes. */
  readonly #startedOnly = new Map<CallId, LoggedCall>();
  /** Those that were told where a stretch of the session ended. Their turns may yet come. */
  readonly #toldEarly = new Set<CallId>();
  readonly #latestCalls: CallId[] = [];
  #introduced = false;

  constructor(log: Log) {
    this.#log = log;
  }

  read(record: Json): void {
    const type = record.get("type");
    if (!this.#introduced && this.#log.talk) this.#introduce(record, this.#log.talk);
    if (type.is("assistant") || type.is("user")) {
      this.#turn(record, this.#parentOf(record));
    } else if (type.is("progress") && record.get("data").get("type").is("agent_progress")) {
      this.#turn(record.get("data").get("message"), idOf(record.get("parentToolUseID")) ?? undefined);
    } else if (type.is("call-started")) {
      const call_id = idOf(record.get("toolUseId"));
      const log_time = timeOf(record.get("timestamp"));
      const call = { call_id, tool: nameOf(record.get("name")), input: canonical(record.get("input")), log_time };
      if (!this.#latestCalls.includes(call_id)) this.#startedOnly.set(call_id, call);
    }
  }

  end(): void {
    for (const call of this.#startedOnly.values()) {
      this.#toldEarly.add(call.call_id);
      this.#log.call(call);
    }
    this.#startedOnly.clear();
  }

  #introduce(record: Json, talk: Talk): void {
    const cwd = record.get("cwd").string();
    if (cwd === undefined) return;
    const session = record.get("sessionId").or(record.get("session_id")).string();
    const agent = record.get("isSidechain").is(true) ? record.get("agentId").string() : undefined;
    talk.session({ cwd, id: agent ?? session, parentId: agent && session });
    this.#introduced = true;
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

  #turn(record: Json, parent: CallId | undefined): void {
    const message = record.get("message");
    const time = timeOf(record.get("timestamp"));
    if (this.#log.talk) tell(this.#log.talk, record, message, time, parent);
    for (const block of message.get("content").items()) {
      const kind = blockKind(block);
      if (kind === "call") {
        const call = callOf(block, time, parent);
        if (call.tool === "Task") this.#callsByPrompt.set(block.get("input").get("prompt").string(), call.call_id);
        if (this.#latestCalls.push(call.call_id) > 2 * CALLS_KEPT) this.#latestCalls.splice(0, CALLS_KEPT);
        this.#startedOnly.delete(call.call_id);
        if (!this.#toldEarly.has(call.call_id)) this.#log.call(call);
      } else if (kind === "result") {
        const result = resultOf(block, time);
        const details = record.get("toolUseResult").or(record.get("tool_use_result"));
        result.exit_code ??= (call) => exitCode(call, block.get("content"), result.failed, details);
        const agent = details.get("agentId").string();
        if (agent !== undefined) this.#log.talk?.spawned(agent, result.call_id);
        this.#log.result(result);
      }
    }
  }
}

function tell(talk: Talk, record: Json, message: Json, log_time?: string, parent_call_id?: CallId): void {
  const model = message.get("model").string();
  const usage = message.get("usage");
  const madeUp = model === "<synthetic>";
  if (usage.present && !madeUp) talk.usage(anthropicUsage(usage), model, message.get("id").string());
  const text = textOf(message.get("content"));
  if (text === "" || record.get("isMeta").is(true)) return;
  if (madeUp || record.get("isCompactSummary").is(true) || text.startsWith("<task-notification>")) {
    talk.message({ role: "system", text, log_time, parent_call_id });
  } else {
    talk.message({ role: record.get("type").is("user") ? "user" : "assistant", text, model, log_time, parent_call_id });
  }
}

/** Commands whose exit code 1 Claude Code does not flag, since it means "no match" or "they differ". */
const ENDS_IN_A_QUESTION = /(^|[|;&\n])\s*(git\s+)?([ef]?grep|rg|find|diff|test|\[)\s/;

function exitCode(call: LoggedCall, content: Json, failed: boolean, details: Json): number | undefined {
  if (call.tool !== "Bash") return undefined;
  if (failed) return exitCodeIn(textOf(content), /^Exit code (\d+)/);
  if (details.has("backgroundTaskId") || details.has("returnCodeInterpretation")) return undefined;
  if (details.get("interrupted").is(true)) return undefined;
  const input = inspect(call.input);
  if (input.get("run_in_background").is(true)) return undefined;
  if (details.present) return 0;
  // A sub-agent's results come without details, so the text and the command must tell.
  const backgrounded = content.startsWith("Command ") && /^.*background/.test(textOf(content));
  return backgrounded || ENDS_IN_A_QUESTION.test(input.get("command").string() ?? "") ? undefined : 0;
}
