// In place of a large output, the log has an excerpt and the path of a file.
import type { Json } from "../../lib/json/json.ts";
import type { LogSink } from "../format.ts";

/** The second is for MCP tools. */
const OPENINGS = ["<persisted-output>", "Error: result ("];
const SAVED_TO = /^(?:<persisted-output>\n|Error: result \().{0,200}? saved to:? (.+)/;

/** The whole output, if this text stands for one that can be had. */
export function wholeOf(text: string, log: LogSink): string | undefined {
  const name = SAVED_TO.exec(text)?.[1]?.split(/[/\\]/).at(-1);
  return name === undefined ? undefined : log.sideFile?.(name.trim().replace(/\.$/, ""));
}

/** The same for a result's content, which is a text or a list of blocks. */
export function wholeContent(content: Json, log: LogSink) {
  if (!log.sideFile) return undefined;
  if (content.kind !== "list") return isExcerpt(content) ? wholeOf(content.string()!, log) : undefined;
  const blocks = content.items();
  if (!blocks.some((block) => isExcerpt(block.get("text")))) return undefined;
  return blocks.map((block) => {
    const text = wholeOf(block.get("text").string() ?? "", log);
    return text === undefined ? block : { ...block.without("text"), text };
  });
}

const isExcerpt = (text: Json): boolean => OPENINGS.some((opening) => text.startsWith(opening));
