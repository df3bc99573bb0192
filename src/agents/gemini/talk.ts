// Who said what. Gemini CLI logs as the user's all that it sends to the model, and as the model's some lines of its own.
import type { Message } from "../../format/events.ts";
import type { Json } from "../../lib/json/json.ts";
import { exitCodeIn, roleOf, textOf } from "../fields.ts";

export type Said = { role: Message["role"]; text: string };

/** The start of the SHA-256 of `environment-context`: the id of the context that Gemini logs as a user message. */
const CONTEXT_ID = "d04923d38bb0f6017037e74183378ef4";
const CONTEXT =
  /^(<session_context>|This is the Gemini CLI\. We are setting up|Here is (a summary of changes in )?the user's editor context)/;
/** Gemini CLI sends "Please continue." when it judges that the model has more to say, and logs it as if typed. */
const NOTICE = /^Please continue\.$|^\s*(<hook_context>|\[?System: |Background execution update:\n)|<state_snapshot>/;
const STAND_IN = /^(\[The previous response was interrupted|Got it\. Thanks for the (additional )?context!$)/;
/** What the person typed while the agent was working. */
const STEERING = /^User (?:steering update|hints):\n<user_input>\n(.*)\n<\/user_input>\n/s;
/** What follows this line is the text of the files that a prompt named with `@`. */
const ATTACHED = "\n--- Content from referenced files ---";

export function saidIn(message: Json, parts: Json[]): Said[] {
  const role = roleOf(message.get("type"), "gemini");
  if (role !== "user") {
    const text = textOf(message.get("content"));
    return text === "" ? [] : [{ role: STAND_IN.test(text) ? "system" : role, text }];
  }
  if (message.get("id").is(CONTEXT_ID)) return [];

  const typed: string[] = [];
  const notices: Said[] = [];
  const answersCalls = parts.some((part) => part.has("functionResponse"));
  for (const part of parts) {
    const text = part.get("text").or(part).string();
    if (text?.startsWith(ATTACHED)) break;
    if (text === undefined || CONTEXT.test(text)) continue;
    const hint = STEERING.exec(text)?.[1];
    if (hint === undefined && (answersCalls || NOTICE.test(text))) notices.push({ role: "system", text });
    else typed.push(hint ?? text);
  }
  // Where a prompt was expanded, as a custom command is, `displayContent` has what was typed.
  const text = textOf(message.get("displayContent")) || typed.join("\n").split(ATTACHED)[0]!;
  return text === "" ? notices : [{ role, text }, ...notices];
}

export const TYPED_COMMAND = "I ran the following shell command:";

const REPORT = /^[^\n]*\n```sh\n(.*?)\n```\n\nThis produced the following result:\n```\n(.*)\n```$/s;
/** Gemini's first lines, before what the command printed. Success has none, so a code of 0 is never logged. */
const FAILURE =
  /^(?:WARNING: shell mode is stateless.*\n\n)?Command (?:exited with code (-?\d+)|was cancelled|terminated by signal: \w+)\.\n/i;

/** A command that the person typed after `!`, from the message that tells the model of it. */
export function typedCommandIn(text: string) {
  const [, command, output] = REPORT.exec(text)?.map((part) => part.replace(/\\([\\`])/g, "$1")) ?? [];
  if (command === undefined || output === undefined) return undefined;
  return { command, output, failed: FAILURE.test(output), exit_code: exitCodeIn(output, FAILURE) };
}
