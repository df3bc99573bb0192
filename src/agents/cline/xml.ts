// Calls that the model wrote in its text, as in `<read_file><path>a.js</path></read_file>`. Nothing in them is escaped.
import { TASK_TOOL_NAMES } from "./tools.ts";

type WrittenCall = { tool: string; input: Record<string, string> };

const OPENS_CALL = new RegExp(`<(${TASK_TOOL_NAMES.join("|")})>`, "g");

/** What is written like a call, but is of a tool that only a fork of Cline has, or ends before its first parameter does. */
export const hasUnreadCall = (prose: string): boolean => /^[ \t]*<[a-z]+(_[a-z]+)+>\s*<\w+>/m.test(prose);

/** A call that was cut short is kept with the parameters that are whole. */
export function splitXmlCalls(text: string): { prose: string; calls: WrittenCall[] } {
  const calls: WrittenCall[] = [];
  let prose = "";
  let at = 0;
  for (const { 0: tag, 1: tool, index } of text.matchAll(OPENS_CALL)) {
    if (index < at) continue;
    const { input, end } = parametersAt(text, index + tag.length, tool!);
    // Prose may mention a tool's tag.
    if (!text.endsWith(`</${tool}>`, end) && Object.keys(input).length === 0) continue;
    prose += text.slice(at, index);
    calls.push({ tool: tool!, input });
    at = end;
  }
  return { prose: withoutReasoning(prose + text.slice(at)).trim(), calls };
}

/** Tags within a parameter are its text, even those that would close the call. */
function parametersAt(text: string, start: number, tool: string): { input: Record<string, string>; end: number } {
  const entries: [string, string][] = [];
  const tags = /<(\/?)([a-zA-Z_]\w*)>/g;
  let end = start;
  tags.lastIndex = start;
  for (let tag = tags.exec(text); tag; tag = tags.exec(text)) {
    const [, closes, name = ""] = tag;
    if (closes && name === tool) return { input: Object.fromEntries(entries), end: tags.lastIndex };
    const close = closes || TASK_TOOL_NAMES.includes(name) ? -1 : text.indexOf(`</${name}>`, tags.lastIndex);
    if (close < 0) break;
    entries.push([name, text.slice(tags.lastIndex, close).trim()]);
    end = tags.lastIndex = close + name.length + 3;
  }
  return { input: Object.fromEntries(entries), end };
}

const withoutReasoning = (text: string): string => text.replace(/<thinking>.*?(<\/thinking>|$)/gs, "");
