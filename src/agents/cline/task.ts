// The older extension's `api_conversation_history.json`: a list of messages. A call is a block, or XML in the model's
// text. Its result is usually a text that names only the tool, so results go to calls by name and in order.
import type { CallId } from "../../format/events.ts";
import type { Json } from "../../lib/json/json.ts";
import { exitCodeIn, idOf, textOf, timeOf, usageOf } from "../fields.ts";
import type { FormatReader, LogFormat, LoggedCall, LogSink } from "../format.ts";
import { callOf } from "../model-apis/anthropic.ts";
import { UNSAID_BLOCKS } from "./messages.ts";
import { hasUnreadCall, splitXmlCalls } from "./xml.ts";

export const task: LogFormat = {
  name: "cline-task",
  runtime: "cline",
  owns(record) {
    const [role, content] = record.pick(["role", "content"]);
    if (role.is("user")) return /^<environment_details>/m.test(textOf(content));
    return role.is("assistant") && !record.has("tool_calls") && splitXmlCalls(textOf(content)).calls.length > 0;
  },
  reader,
};

const ANSWERS =
  /^(?:\[(\w+)(?: for .*?| to .*?)?\] Result:|Tool \[(\w+)[^\n]*\] was not executed|(?:Skipping tool|Tool was interrupted and not executed)\b[^[\n]*(?:\[(\w+))?)/s;
const FAILURE =
  /^(The tool execution failed|The user denied|Command failed|Command (was|execution) (cancelled|timed out)|Access to .* is blocked|Task was interrupted|Error\b)/;
const EXIT_CODE = /^Command (?:executed successfully \(|failed with )exit code (-?\d+)/;
const TYPED = /<(task|feedback|answer|user_message)>\n?(.*?)\n?<\/\1>/gs;
/** Only these results are the person's words. Any other may hold a file that has the same tags. */
const ASKS = /^(attempt_completion|ask_followup_question|plan_mode_respon(d|se)|new_task|condense)$/;

type OpenCall = { call_id: CallId; tool: string | null; command: string | undefined };

function reader(log: LogSink): FormatReader {
  /** The calls of the latest reply that have no result yet. */
  let open: OpenCall[] = [];
  let unnamed = 0;

  function read(message: Json): boolean {
    const [role, content] = message.pick(["role", "content"]);
    const time = timeOf(message.get("ts"));
    const blocks = content.kind === "string" ? [content] : content.items();
    const isKnown = (block: Json): boolean =>
      block === content ||
      [...UNSAID_BLOCKS, role.is("user") ? "tool_result" : "tool_use"].some((name) => block.get("type").is(name));
    const understood = role.is("assistant")
      ? readReply(message, blocks, time)
      : role.is("user") && readAnswers(blocks, time);
    const hasContent = content.kind === "string" || content.kind === "list";
    return understood && hasContent && blocks.every(isKnown) && !message.has("tool_calls");
  }

  function readReply(message: Json, blocks: Json[], log_time: string | undefined): boolean {
    const model = message.get("modelInfo").get("modelId").string();
    // Cline adds up the cache's reads and writes.
    const tokens = message.get("metrics").get("tokens").pick(["prompt", "completion", "cached"]);
    log.conversation?.usage(usageOf(...tokens), model);
    const written = splitXmlCalls(blocks.map(textIn).filter(Boolean).join("\n"));
    log.conversation?.message({ role: "assistant", text: written.prose, model, log_time });
    open = [];
    for (const { tool, input } of written.calls) {
      called({ call_id: `xml-${++unnamed}`, tool, input, log_time }, input.command);
    }
    for (const block of blocks.filter((one) => one.get("type").is("tool_use"))) {
      called(callOf(block, log_time), block.get("input").get("command").string());
    }
    return !hasUnreadCall(written.prose);
  }

  function called(call: LoggedCall, command: string | undefined): void {
    open.push({ call_id: call.call_id, tool: call.tool, command });
    log.call(call);
  }

  /** A result that answers no call shows that a call was missed. */
  function readAnswers(blocks: Json[], time: string | undefined): boolean {
    introduce(blocks);
    let understood = true;
    for (let at = 0; at < blocks.length; at++) {
      const block = blocks[at]!;
      if (block.get("type").is("tool_result")) {
        const call_id = idOf(block.get("tool_use_id"));
        const call = open.find((one) => one.call_id === call_id) ?? { call_id, tool: null, command: undefined };
        answer(call, textOf(block.get("content")), block.get("is_error").is(true), time);
        continue;
      }
      let text = textIn(block);
      const [header, ...names] = ANSWERS.exec(text) ?? [];
      if (header === undefined) {
        readTyped(text.split(/<file_content |<environment_details>/, 1)[0]!, time);
        continue;
      }
      // Older versions put the output in a block of its own.
      if (text.endsWith("] Result:") && blocks[at + 1]) text += `\n${textIn(blocks[++at]!)}`;
      const name = names.find(Boolean) ?? "";
      const call = open.find(({ tool }) => tool === name || tool === `use_${name}`);
      if (call) answer(call, text, names[0] === undefined, time);
      else understood &&= names[0] === undefined;
    }
    return understood;
  }

  function answer(call: OpenCall, output: string, failed: boolean, log_time: string | undefined): void {
    open = open.filter((one) => one !== call);
    // The header repeats the command, which may itself hold what looks like the header's end.
    const exact = `[${call.tool} for '${call.command}'] Result:`;
    const body = output.slice(output.startsWith(exact) ? exact.length : ANSWERS.exec(output)?.[0].length).trimStart();
    const isFile = call.tool === "read_file" && !body.startsWith("The ");
    log.result({
      call_id: call.call_id,
      output,
      failed: failed || (!isFile && FAILURE.test(body)),
      exit_code: call.tool === "execute_command" ? exitCodeIn(body, EXIT_CODE) : undefined,
      log_time,
    });
    if (ASKS.test(call.tool ?? "") || body.startsWith("The user denied")) readTyped(body, log_time);
  }

  function introduce(blocks: Json[]): void {
    const details = blocks.map(textIn).find((text) => text.startsWith("<environment_details>")) ?? "";
    log.conversation?.session({ cwd: /^# Current Working Directory \((.+)\) Files$/m.exec(details)?.[1] });
  }

  function readTyped(text: string, log_time: string | undefined): void {
    for (const [, , typed] of text.matchAll(TYPED)) log.conversation?.message({ role: "user", text: typed!, log_time });
  }

  return { read };
}

const textIn = (block: Json): string => block.get("text").or(block).string() ?? "";
