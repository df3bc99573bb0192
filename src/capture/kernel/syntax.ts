// How strace spells a system call.
import { isUtf8 } from "node:buffer";

export interface SystemCall {
  name: string;
  /** As they are spelt. */
  args: string[];
  /** What it returned, such as `3</etc/hosts>`, or `?` if its process was killed first or it will be made again. */
  result: string;
  /** Such as `ENOENT`. */
  error: string | undefined;
}

/** Undefined if the text is no whole call. */
export function parseCall(text: string): SystemCall | undefined {
  const open = text.indexOf("(");
  if (open < 1) return undefined;
  const args: string[] = [];
  let [start, depth] = [open + 1, 0];
  for (let at = start; at < text.length; at++) {
    const char = text[at]!;
    if (char === '"') at = endOfString(text, at);
    // A descriptor's path may hold quotes and brackets, but its `>` is escaped.
    else if (char === "<" && text[at + 1] === "/") at = text.indexOf(">", at);
    else if (char === "(" || char === "[" || char === "{") depth++;
    else if (depth > 0 && (char === ")" || char === "]" || char === "}")) depth--;
    else if (depth === 0 && (char === "," || char === ")")) {
      args.push(text.slice(start, at));
      start = at + 2;
      if (char === ",") continue;
      const [, result, error] = /^ *= (-1 (\w+).*|.+)$/.exec(text.slice(at + 1)) ?? [];
      return result === undefined ? undefined : { name: text.slice(0, open), args, result, error };
    }
    if (at < 0) break;
  }
  return undefined;
}

function endOfString(text: string, start: number): number {
  for (let at = start + 1; at < text.length; at++) {
    if (text[at] === '"') return at;
    if (text[at] === "\\") at++;
  }
  return -1;
}

const ESCAPES: Record<string, string> = { n: "\n", t: "\t", r: "\r", v: "\v", f: "\f" };

/** A copy, since a slice would keep a whole chunk of output in memory. What is not UTF-8 has its bytes as `\xff`. */
function unescaped(spelt: string): string {
  const bytes = spelt.replace(/\\(?:([0-7]{1,3})|(.))/g, (_, octal, char) =>
    octal ? String.fromCharCode(Number.parseInt(octal, 8)) : (ESCAPES[char] ?? char),
  );
  const buffer = Buffer.from(bytes, "latin1");
  if (isUtf8(buffer)) return buffer.toString();
  // By parts, so that a folder has one spelling whatever lies in it.
  if (bytes.includes("/")) return spelt.split("/").map(unescaped).join("/");
  return bytes.replace(/[\x80-\xff]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16)}`);
}

/** Undefined for an address, which strace gives where it could not read the process's memory. */
export const stringIn = (arg = ""): string | undefined =>
  arg.startsWith('"') && arg.endsWith('"') ? unescaped(arg.slice(1, -1)) : undefined;

/** Undefined unless the whole list is there. */
export function stringsIn(arg = ""): string[] | undefined {
  if (arg === "NULL" || arg === "[]") return [];
  if (!arg.startsWith("[")) return undefined;
  const strings: string[] = [];
  for (let at = 1; arg[at] === '"'; ) {
    const end = endOfString(arg, at);
    if (end < 0) break;
    strings.push(unescaped(arg.slice(at + 1, end)));
    if (arg[end + 1] === "]") return strings;
    at = end + '", '.length;
  }
  return undefined;
}

/** The file behind a descriptor, by the kernel's own word. A pipe or a socket has none. */
export function fileOf(descriptor = ""): string | undefined {
  const start = descriptor.indexOf("</");
  return start < 0 ? undefined : unescaped(descriptor.slice(start + 1, descriptor.indexOf(">", start)));
}

/** Such as `127.0.0.1:80`, `[::1]:80` or a socket's path. */
export function addressIn(arg = ""): string | undefined {
  const port = /port=htons\((\d+)\)/.exec(arg)?.[1];
  const [, abstract, text] = /(@?)"(.*)"/.exec(arg) ?? [];
  if (text === undefined) return undefined;
  const name = abstract + unescaped(text);
  if (arg.startsWith("{sa_family=AF_UNIX")) return name;
  return port && (name.includes(":") ? `[${name}]:${port}` : `${name}:${port}`);
}
