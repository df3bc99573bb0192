// The transcripts that Cursor's editor and CLI keep: prompts, replies and calls, with no results, times or tokens.
import type { Json } from "../../lib/json/json.ts";
import { loggedCall, roleOf, textOf } from "../fields.ts";
import type { FormatReader, LogFormat, LogSink } from "../format.ts";

export const transcript: LogFormat = {
  name: "cursor",
  runtime: "cursor",
  owns: (record) => isTurn(record) && !record.has("type") && !record.get("message").has("role"),
  reader,
};

const isTurn = (record: Json): boolean => record.has("role") && record.get("message").get("content").kind === "list";

const isBookkeeping = (record: Json): boolean =>
  /^(turn_ended|metadata|error)$/.test(record.get("type").string() ?? "") && !record.has("message");

/** Cursor wraps what was typed in a tag, and puts attachments and notices in others. */
function typedIn(text: string): string | undefined {
  const [start, end] = [text.indexOf("<user_query>"), text.lastIndexOf("</user_query>")];
  return start >= 0 && end > start ? text.slice(start + "<user_query>".length, end).trim() : undefined;
}

/** What Cursor itself asks, as if typed, when a background task ends or a sub-agent forks. */
const FOLLOW_UP =
  /^(Briefly inform the user about the task|Perform any necessary follow-up|You are the forked subagent)/;

/** What stands for reasoning that the provider withheld. */
const WITHHELD = /\n{0,2}\[REDACTED\]$/;

function reader(log: LogSink): FormatReader {
  // Only its path names a session, so there is no id to wait for.
  log.conversation?.session({ id: "" });
  /** Whether this turn has shown a call. Another version of Cursor may have written the turn before it. */
  let logsCalls = false;
  let replied = false;

  function readText(role: Json, text: string): void {
    if (role.is("user")) {
      const typed = typedIn(text);
      const isNotice = typed === undefined ? /^\s*<\w+>/.test(text) : FOLLOW_UP.test(typed);
      log.conversation?.message(isNotice ? { role: "system", text } : { role: "user", text: typed ?? text });
    } else {
      log.conversation?.message({ role: roleOf(role), text: text.replace(WITHHELD, "") });
    }
  }

  return {
    read(record) {
      // The model replies twice in a row only if it made a call between. Older versions of Cursor log no calls.
      const isReply = record.get("role").is("assistant");
      const followsReply = replied && isReply;
      replied = isReply;
      if (!isTurn(record)) return isBookkeeping(record);
      if (record.get("role").is("user")) logsCalls = false;
      const content = record.get("message").get("content");
      if (log.conversation) readText(record.get("role"), textOf(content));
      let understood = true;
      for (const block of content.items()) {
        const type = block.get("type");
        if (type.is("tool_use")) {
          logsCalls = true;
          log.call({ ...loggedCall(block.get("id"), block.get("name"), block.get("input")), result_logged: false });
        } else if (!type.is("text") && !type.is("thinking")) understood = false;
      }
      return understood && (logsCalls || !followsReply);
    },
  };
}
