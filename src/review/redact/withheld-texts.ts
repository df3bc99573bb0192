// The texts of what was selected, and the events that hold them whole.
import { decode, encode } from "../../lib/json/bytes.ts";
import { canonicalView } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import { clip } from "../../model/text.ts";
import { BareText, isVocabulary } from "./bare-text.ts";
import type { Source } from "./copies.ts";
import { SHORTEST, TextTable } from "./text-table.ts";

export interface WithheldText {
  from: Source;
  /** Its start, as the file spells it. */
  opening: string;
  size: number;
  /** A relay had it, so the event that it came from has it too. */
  relayed: boolean;
  /** A relay that has it among other words has copied it, and does not just mention the same name. */
  passage: boolean;
}

type TextKind = "relay" | "message" | "other";

/** Past these, no more texts are remembered. Calls stop sooner, which leaves room for the last reply. */
const KEPT = { calls: 2 ** 15, all: 2 ** 17 };
const PASSAGE_BYTES = 64;
const WORD_BYTES = 40;
const IMAGE = /^(?:data:[\w/+.-]+;base64,)?(?=iVBORw0K|\\?\/9j\\?\/|R0lGOD|UklGR)/;

/** Trying to parse a text that is no JSON is slow, and a log's lines often start as JSON does. */
const mayHoldJson = (text: Json): boolean =>
  (text.startsWith("{") || text.startsWith("[")) && /[\]}](\\[nr]| )*"$/.test(decode(text.source.subarray(-12)));

/** The strings in a value, with those of any JSON that a string holds. A block's `type` is none of its text. */
function stringsIn(value: Json, found: Json[] = []): Json[] {
  if (value.kind === "string") {
    found.push(value);
    const inner = mayHoldJson(value) ? value.unwrap() : value;
    if (inner !== value) stringsIn(inner, found);
  }
  for (const item of value.items()) stringsIn(item, found);
  for (const [name, member] of value.members()) if (name !== "type") stringsIn(member, found);
  return found;
}

export class WithheldTexts {
  /** There were too many to remember. */
  partial = false;
  readonly #table = new TextTable<WithheldText>();
  readonly #bare = new BareText();
  /** Whether there is a text that `within` cannot find, and whether a relay had one. */
  readonly short = { any: false, relayed: false };

  add(value: Json, from: Source, kind: TextKind): void {
    if (this.#table.size >= (kind === "other" ? KEPT.calls : KEPT.all)) {
      this.partial = true;
      return;
    }
    const remember = (json: Uint8Array, passage: boolean): void => this.#remember(json, from, kind, passage);
    const strings = stringsIn(value);
    const telling = strings.filter(
      (text) => text.length >= SHORTEST + 2 && (text.length > WORD_BYTES || !isVocabulary(text.string()!)),
    );
    // A value with no telling text is known by its only string, or else by all of its JSON.
    const texts = strings.length === 1 && (value.kind === "string" || kind !== "other") ? strings : telling;
    for (const { source } of texts) remember(source.subarray(1, -1), kind === "message" && telling.length > 0);
    if (texts.length === 0 && value.length >= 2 * SHORTEST) remember(canonicalView(value), true);
  }

  /** Those of `SHORTEST` bytes or more that lie anywhere in this JSON. */
  within(json: Uint8Array): Set<WithheldText> {
    return this.#table.within(this.#bare.read(json));
  }

  /** Those that are a whole string of this value. */
  equalIn(value: Json): WithheldText[] {
    return stringsIn(value).flatMap(({ source }) => this.#table.get(this.#bare.read(source)) ?? []);
  }

  #remember(json: Uint8Array, from: Source, kind: TextKind, passage: boolean): void {
    const start = decode(json, 0, Math.min(json.length, 400));
    // An image is the same with or without the start of a data URL.
    const image = IMAGE.exec(start);
    const bare = this.#bare.read(image ? json.subarray(encode(image[0]).length) : json);
    const size = bare.length;
    if (size === 0) return;
    let text = this.#table.get(bare);
    if (!text) {
      text = { from, size, opening: image ? "[image]" : clip(start, 80), relayed: false, passage: false };
      this.#table.add(bare, text);
    }
    text.relayed ||= kind === "relay";
    text.passage ||= passage || size >= PASSAGE_BYTES;
    this.short.any ||= size < SHORTEST;
    this.short.relayed ||= size < SHORTEST && text.relayed;
  }
}
