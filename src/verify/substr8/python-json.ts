// Python's `json.dumps(x, sort_keys=True, separators=(",", ":"))`, which is what Substr8's tools hash.
import { decode } from "../../lib/json/bytes.ts";
import { sortedNames } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";

export function pythonJson(value: Json): string {
  switch (value.kind) {
    case "object":
      sortedNames(value.text, value.entry); // refuses a repeated name
      return pythonObject(value.members().map(([name, member]) => [name, pythonJson(member)]));
    case "list":
      return `[${value.items().map(pythonJson).join(",")}]`;
    case "string":
      return pythonString(value.string()!);
    case "number": {
      const literal = decode(value.source);
      return /[.eE]/.test(literal) ? pythonFloat(value.number()!) : literal.replace(/^-0$/, "0");
    }
    default:
      return decode(value.source);
  }
}

/** An object whose values are already written. */
export function pythonObject(members: [name: string, written: string][]): string {
  const sorted = members.map(([name, written]) => ({ order: byCodePoint(name), name, written }));
  sorted.sort((a, b) => (a.order < b.order ? -1 : 1));
  return `{${sorted.map(({ name, written }) => `${pythonString(name)}:${written}`).join(",")}}`;
}

const byCodePoint = (name: string): string =>
  Array.from(name, (character) => character.codePointAt(0)!.toString(16).padStart(6, "0")).join("");

const pythonString = (text: string): string =>
  JSON.stringify(text).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

function pythonFloat(value: number): string {
  if (Object.is(value, -0)) return "-0.0";
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e16)) return value.toExponential().replace(/(?<=e[+-])\d$/, "0$&");
  return Number.isInteger(value) ? `${value}.0` : String(value);
}
