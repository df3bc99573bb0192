// Values of any shape, as text for a person.
import { decode, encode } from "../lib/json/bytes.ts";
import { canonicalText } from "../lib/json/canonical.ts";
import type { Json } from "../lib/json/json.ts";
import { imagesIn } from "./images.ts";

/** A string; the text in a list of content blocks; or else the JSON, as `spell` writes it. */
export function readable(value: Json, spell: (value: Json) => string = canonicalText): string {
  if (!value.present) return "";
  const blocks = (value.kind === "object" ? value.get("content") : value).items();
  if (blocks.length === 0 || !blocks.every(isBlock)) return value.string() ?? spell(value);
  return blocks.map((block) => block.get("text").string() ?? tellImage(block)).join("\n");
}

/** What cannot be shown as an image, such as an SVG or an address, is shown as it is written. */
const tellImage = (block: Json): string =>
  imagesIn(block).length > 0 ? `[${block.get("type").string()}]` : canonicalText(block);

const isBlock = (block: Json): boolean =>
  block.get("type").kind === "string" &&
  (block.get("text").kind === "string" || /image/.test(block.get("type").string()!));

/** The start of a long text. It is a copy, since a slice would keep the whole text in memory. */
export const clip = (text: string, length: number): string =>
  text.length <= length ? text : decode(encode(`${text.slice(0, length)}…`));

/** A path as seen from the run's folder, if it lies inside. `from` is the folder that a relative path starts in. */
export function projectPath(path: string, root: string | undefined, from?: string): string {
  const whole = from && !/^([/~]|\w:)/.test(path) ? `${from}/${path}` : path;
  const inside = root && whole.startsWith(root) && /[/\\]/.test(whole.charAt(root.length));
  return (inside ? whole.slice(root.length + 1) : whole).replace(/^(\.\/)+/, "");
}

/** The parts that are there, with a separator between them. */
export const joined = (separator: string, ...parts: (string | false | undefined)[]): string =>
  parts.filter(Boolean).join(separator);

/** Tools colour their output with these codes. grep and gcc put `ESC [K` after each, and tput `ESC (B` before one. */
const colourCode = (esc: string): string => String.raw`(?:${esc}\(B)?${esc}\[[\d;:]*m(?:${esc}\[K)?`;
const COLOURS = new RegExp(colourCode("\x1b"), "g");
/** An escaped backslash is matched too, so that a text which only spells a code, as source does, keeps it. */
const COLOURS_IN_JSON = new RegExp(String.raw`(\\\\)|${colourCode("\\\\u001b")}`, "g");

export const withoutColours = (text: string): string => text.replace(COLOURS, "");

/** Once JSON has escaped them, `withoutColours` cannot tell the codes from text. */
export const jsonWithoutColours = (value: Json): string => canonicalText(value).replace(COLOURS_IN_JSON, "$1");

/** Whether a text is these parts, with at least `gap` other characters between each two. It never backtracks. */
export function fitsParts([first = "", ...parts]: string[], text: string, gap: number): boolean {
  const last = parts.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const part of parts) {
    const found = text.indexOf(part, at + gap);
    if (found < 0) return false;
    at = found + part.length;
  }
  return text.length - last.length >= at + gap && text.endsWith(last);
}
