// Many agents keep their history as API messages, and their actions somewhere else. These are the signs of that.
import { decode } from "../../lib/json/bytes.ts";
import type { Json } from "../../lib/json/json.ts";

/** Members that are read, or that the APIs define and that hold no call. */
const KNOWN = new Set(
  `request response messages input choices output role content type tool_calls tool_call_id function_call usage error
   tools tool_choice functions system instructions prompt stop stop_sequences include modalities betas mcp_servers
   response_format text output_config output_format context_management annotations logprobs reasoning reasoning_details
   thinking_blocks prompt_filter_results`.split(/\s+/),
);

const CALL_MEMBER = /^(action|command|cmd|tool|call_id|arguments)$/;
const CALL_WORD = /"[\w.-]{0,40}(tool|call|command|action|function)[\w.-]{0,40}"/i;

/** Loggers add members of their own, such as times and headers. Those that could be a call or hold some are doubted. */
export const mayHideCall = (holder: Json): boolean =>
  holder.members().some(([name, value]) => {
    if (KNOWN.has(name) || !value.present) return false;
    if (CALL_MEMBER.test(name)) return true;
    if (value.kind !== "object" && value.kind !== "list") return false;
    if (value.length <= "{}".length) return false;
    return value.items().some((item) => item.kind === "object") || CALL_WORD.test(`"${name}"${decode(value.source)}`);
  });

const WRITTEN_CALL =
  /^```(\w*(bash|shell|command)\w*|sh|ipython|save|patch)\b|^(Action( Input)?:|<{7} SEARCH)|<(tool_call|tool_use|function[=_]|invoke |execute|write_to_file|replace_in_file|apply_diff|read_file)/m;

/** Whether a reply has the form in which agents without tools ask for a command or an edit. */
export const writesCall = (text: string): boolean => WRITTEN_CALL.test(text);
