// Codex's rollout file: Responses items in an envelope, and events that tell what really ran.
import type { CallId } from "../../format/events.ts";
import { Fingerprints } from "../../lib/fingerprints.ts";
import type { Value } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import type { LoggedCall, LoggedResult } from "../format.ts";
import {
  exitCodeIn,
  idOf,
  type Log,
  type LogFormat,
  type Reader,
  textOf,
  timeOf,
  type Whereabouts,
} from "../format.ts";
import { readItem } from "../model-apis/responses.ts";
import { isLegacyHeader, RolloutTalk } from "./talk.ts";

export const codex: LogFormat = {
  name: "codex",
  runtime: "codex",
  marks: (record) =>
    (record.get("payload").kind === "object" && record.has("type") && record.has("timestamp")) ||
    record.has("record_type") ||
    isLegacyHeader(record),
  reader: (log) => new RolloutReader(log),
  place: {
    roots: (home, env) =>
      ["sessions", "archived_sessions"].map((name) => `${env.CODEX_HOME || `${home}/.codex`}/${name}`),
    logs: /\/rollout-[^/]+\.jsonl(\.zst)?$/,
    moves: true,
    subAgents: { logs: /\/rollout-[^/]+\.jsonl$/, tools: ["spawn_agent"], shared: foldersWhileActive },
  },
};

const DAY_MS = 86_400_000;

/** A rollout is filed under the local day on which it began, so a sub-agent's can be in a later folder. */
function foldersWhileActive({ folder, modified }: Whereabouts): string[] {
  const [, root, first] = /^(.*)\/(2\d{3}\/\d\d\/\d\d)$/.exec(folder) ?? [];
  const folders = [folder];
  for (let day = Date.parse(first?.replaceAll("/", "-") ?? "") + DAY_MS; day < modified + DAY_MS; day += DAY_MS) {
    folders.push(`${root}/${new Date(day).toISOString().slice(0, 10).replaceAll("-", "/")}`);
  }
  return folders;
}

/** How a command, patch or MCP call ended, by the log's own event. */
type Ending = Pick<LoggedResult, "failed"> & { exit_code?: number };

const RAN = /^(CommandExecution|FileChange|McpToolCall|(exec_command|patch_apply|mcp_tool_call)_end)$/;
const OUTCOME = ["status", "success", "exit_code", "duration", "error", "result"];
const PRINTED = ["aggregated_output", "formatted_output", "stdout", "stderr"];
const SCRIPTS_KEPT = 64;

class RolloutReader implements Reader {
  readonly #log: Log;
  readonly #talk: RolloutTalk | undefined;
  readonly #called = new Fingerprints();
  /** The model's calls that have no output yet, each with its ending if that came first. */
  readonly #open = new Map<CallId, Ending | undefined>();
  /** Calls that were answered while their command still ran. */
  readonly #running = new Set<CallId>();
  /** The latest code-mode scripts, newest first. */
  readonly #scripts: { id: CallId; source: string }[] = [];
  /** In a forked sub-agent's rollout, the `ordinal` at which the copy of its parent's history ends. */
  #ownFrom: number | undefined;

  constructor(log: Log) {
    this.#log = log;
    this.#talk = log.talk && new RolloutTalk(log.talk);
  }

  read(record: Json): void {
    const payload = record.get("payload");
    if (this.#log.subAgent) {
      if ((record.get("ordinal").number() ?? Infinity) < (this.#ownFrom ?? 0)) return;
      this.#ownFrom ??= payload.get("subagent_history_start_ordinal").number() ?? 0;
    }
    const time = timeOf(record.get("timestamp"));
    this.#talk?.read(record, payload, time);
    if (!payload.present) this.#item(record, time);
    else if (record.get("type").is("response_item")) this.#item(payload, time);
    else if (record.get("type").is("event_msg")) this.#event(payload, time);
  }

  #item(item: Json, time: string | undefined): void {
    const { call, result } = readItem(item, time);
    if (call) {
      this.#called.repeats(call.call_id);
      if (!result) this.#opened(call, item);
      this.#log.call(call, result);
    } else if (result) {
      const output = textOf(item.get("output"));
      const wrapped = readWrapper(item.get("output"), output);
      const ending = this.#open.get(result.call_id);
      this.#open.delete(result.call_id);
      if (wrapped.running && !ending) this.#running.add(result.call_id);
      const exit_code = ending?.exit_code ?? wrapped.exit_code;
      this.#log.result({ ...result, exit_code, failed: result.failed || wrapped.failed || Boolean(ending?.failed) });
    }
  }

  #opened({ call_id, tool }: LoggedCall, item: Json): void {
    this.#open.set(call_id, undefined);
    const source = tool === "exec" ? item.get("input").string() : undefined;
    if (source !== undefined && this.#scripts.unshift({ id: call_id, source }) > SCRIPTS_KEPT) this.#scripts.pop();
  }

  #event(event: Json, log_time: string | undefined): void {
    const item = event.get("type").is("item_completed") ? event.get("item") : event;
    const tool = item.get("type").string() ?? "";
    if (!RAN.test(tool)) return;
    const call_id = idOf(item.get("call_id").or(item.get("id")));
    const ending = endingOf(item);
    if (this.#open.has(call_id)) {
      this.#open.set(call_id, ending);
      return;
    }
    const late = this.#running.delete(call_id);
    if (this.#called.repeats(call_id) && !late) return;
    const call: LoggedCall = {
      call_id,
      tool,
      input: item.without("type", "id", "call_id", "turn_id", ...OUTCOME, ...PRINTED),
      inner: true,
      parent_call_id: late ? call_id : this.#scriptOf(item),
      log_time: timeOf(event.get("started_at_ms")) ?? log_time,
    };
    this.#log.call(call, { call_id, output: outputOf(item), ...ending, log_time });
  }

  /** The log does not say which script ran a command: it is the one that spells it, or the only one running. */
  #scriptOf(item: Json): CallId | undefined {
    const command = item.get("command").items().at(-1)?.string();
    const spellings = command ? [command, JSON.stringify(command).slice(1, -1)] : [];
    const spelling = this.#scripts.filter(({ source }) => spellings.some((text) => source.includes(text)));
    const isOpen = ({ id }: { id: CallId }): boolean => this.#open.has(id);
    const guesses = [spelling.filter(isOpen), spelling, this.#scripts.filter(isOpen)];
    const candidates = guesses.find((scripts) => scripts.length > 0);
    return candidates?.length === 1 ? candidates[0]!.id : undefined;
  }
}

function endingOf(item: Json): Ending {
  const status = item.get("status");
  const result = item.get("result");
  const exit_code = item.get("exit_code").number();
  const failed =
    status.is("failed") ||
    status.is("declined") ||
    item.get("success").is(false) ||
    result.has("Err") ||
    result.get("Ok").or(result).get("isError").is(true) ||
    Boolean(exit_code);
  return { failed, exit_code };
}

function outputOf(item: Json): Value {
  const output = item.get("aggregated_output").or(item.get("error")).or(item.get("result"));
  return output.present ? output : (item.get("stdout").string() ?? "") + (item.get("stderr").string() ?? "");
}

/** Some versions first repeat the command, which can take many lines and say anything. */
const COMMAND = /^Command: .*?\n(?=Chunk ID: \w+\nWall time)/s;
const HEADER = /^(?=Exit code: |Chunk ID: |Wall time|Command: |Script ).*?(?=\nOutput:(\n|$))/s;

/** What Codex wraps an output in. Only the header counts: the command's own text follows it. */
function readWrapper(output: Json, text: string): Ending & { running: boolean } {
  const header = HEADER.exec(text.replace(COMMAND, ""))?.[0] ?? "";
  const exit_code = text.startsWith("{")
    ? output.unwrap().get("metadata").get("exit_code").number()
    : exitCodeIn(header, /(?:^Exit code:|Wall time.*\nProcess exited with code) (-?\d+)/);
  const failed = Boolean(exit_code) || header.startsWith("Script failed");
  return { exit_code, failed, running: header.includes("\nProcess running with session ID") };
}
