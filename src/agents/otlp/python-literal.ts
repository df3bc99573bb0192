// LangChain gives its tracers a tool's arguments as Python's `str` of a dictionary, which is not JSON.
import { encode } from "../../lib/json/bytes.ts";
import { type Json, tryParse } from "../../lib/json/json.ts";

const WORDS: Record<string, string> = { True: "true", False: "false", None: "null" };
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", "\\": "\\", "'": "'", '"': '"' };
const ESCAPE = /\\(?:x[\da-f]{2}|u[\da-f]{4}|U00(?:0[\da-f]|10)[\da-f]{4}|[\s\S])/g;

/** The dictionary that a string spells. Undefined unless all of it is made of what JSON has too. */
export function pythonDict(json: Json | undefined): Json | undefined {
  if (!json?.startsWith("{")) return undefined;
  const text = json.string()!;
  const token = /['"]|True|False|None/g;
  let spelled = "";
  let at = 0;
  for (let found = token.exec(text); found; found = token.exec(text)) {
    const [start] = found;
    const end = start in WORDS ? token.lastIndex : endOfString(text, token.lastIndex, start);
    const value = end === undefined ? undefined : (WORDS[start] ?? jsonString(text.slice(token.lastIndex, end - 1)));
    if (end === undefined || value === undefined) return undefined;
    spelled += text.slice(at, found.index) + value;
    at = token.lastIndex = end;
  }
  return tryParse(encode(spelled + text.slice(at)));
}

function endOfString(text: string, from: number, quote: string): number | undefined {
  for (let at = from; at < text.length; at += text[at] === "\\" ? 2 : 1) if (text[at] === quote) return at + 1;
  return undefined;
}

function jsonString(escaped: string): string | undefined {
  let known = true;
  const text = escaped.replace(ESCAPE, (one) => {
    if (one.length > 2) return String.fromCodePoint(Number.parseInt(one.slice(2), 16));
    known &&= one[1]! in ESCAPES;
    return ESCAPES[one[1]!] ?? one;
  });
  return known ? JSON.stringify(text) : undefined;
}
