// Values of any shape, as text for a person.
import { decode, encode } from "../lib/json/bytes.ts";
import { canonicalText } from "../lib/json/canonical.ts";
import type { Json } from "../lib/json/json.ts";

/** A string; the text in a list of content blocks; or else the JSON. */
export function readable(value: Json): string {
  if (!value.present) return "";
  const blocks = (value.kind === "object" ? value.get("content") : value).items();
  if (blocks.length === 0 || !blocks.every(isBlock)) return value.string() ?? canonicalText(value);
  return blocks.map((block) => block.get("text").string() ?? `[${block.get("type").string()}]`).join("\n");
}

const isBlock = (block: Json): boolean =>
  block.get("type").kind === "string" &&
  (block.get("text").kind === "string" || /image/.test(block.get("type").string()!));

/** A copy, since a mere slice would keep the whole text in memory. */
export const clip = (text: string, length: number): string =>
  text.length <= length ? text : decode(encode(`${text.slice(0, length)}…`));

/** A path as seen from the run's folder, if it lies inside. `from` is the folder that a relative path starts in. */
export function projectPath(path: string, root: string | undefined, from?: string): string {
  const whole = from && !/^([/~]|\w:)/.test(path) ? `${from}/${path}` : path;
  const inside = root && whole.startsWith(root) && /[/\\]/.test(whole.charAt(root.length));
  return (inside ? whole.slice(root.length + 1) : whole).replace(/^(\.\/)+/, "");
}
