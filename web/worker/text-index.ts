// Where each event's text lies in its JSON, so that a search can settle most events by their bytes.
import { decode } from "../../src/lib/json/bytes.ts";
import type { Json } from "../../src/lib/json/json.ts";
import { END, ENTRY, FLAGS, IRREGULAR, SPAN, START } from "../../src/lib/json/scan.ts";
import type { TypedEvent } from "../../src/model/events.ts";
import type { RunView } from "../../src/model/reader.ts";
import { CALL_WORDING } from "../../src/review/timeline/entry.ts";
import { patternOf } from "../pattern.ts";
import { Needle } from "./needle.ts";

/** A string that is shown as it is written, but for escapes such as `\n`. Its bytes hold a text or they do not. */
const VERBATIM = 0;
/** A value that is rearranged to be shown. Its bytes hold each word of a text that is shown. */
const REARRANGED = 1;
/** Our own words, or a string with `\u` escapes, which colour codes are too. Its bytes tell nothing. */
const OPAQUE = 2;

const BACKSLASH = 0x5c;
const WORD_AND_NEXT = /[\p{L}\p{N}_]+(?=( [\p{L}\p{N}_]+)?)/gu;

/** Whether an event shows the text, or undefined if it must be read to tell. */
type Sieve = (seq: number, source: Uint8Array) => boolean | undefined;

type BytesTest = (source: Uint8Array, from: number, to: number) => boolean;

function shownValueOf(event: TypedEvent): Json | undefined {
  if (event.type === "tool_result") return event.outcome.output.or(event.outcome.error);
  return event.type === "tool_called" ? event.input : event.type === "message" ? event.text : undefined;
}

function isRegular({ text: { tape }, entry }: Json): boolean {
  for (let at = entry; at < entry + tape[entry + SPAN]!; at += ENTRY) if (tape[at + FLAGS]! & IRREGULAR) return false;
  return true;
}

export class TextIndex {
  /** Three numbers for each event: how it is shown, and where in its JSON the value starts and ends. */
  readonly #places: number[] = [];

  readonly view: RunView = (event) => {
    const [value, { json }] = [shownValueOf(event), event.raw];
    if (value?.text !== json.text || !isRegular(value)) return void this.#places.push(OPAQUE, 0, 0);
    const { tape } = json.text;
    const [start, end] = [tape[value.entry + START]!, tape[value.entry + END]!];
    const origin = tape[json.entry + START]!;
    if (value.kind !== "string" || event.type === "tool_called")
      this.#places.push(REARRANGED, start - origin, end - origin);
    else this.#places.push(VERBATIM, start - origin + 1, end - origin - 1);
  };

  sieveOf(text: string): Sieve {
    const places = this.#places;
    const holdsPhrase = phraseTest(text);
    const words = [...text.matchAll(WORD_AND_NEXT)]
      .filter(([word]) => !patternOf(word).test(CALL_WORDING))
      .map(([word, next]) => spellingsOf(word, next))
      .sort(([a], [b]) => b!.length - a!.length)
      .map(anyTest);
    return (seq, source) => {
      const at = 3 * (seq - 1);
      const [shown, from, to] = [places[at], places[at + 1]!, places[at + 2]!];
      if (shown === VERBATIM) return holdsPhrase(source, from, to);
      if (shown === REARRANGED) for (const mayHold of words) if (!mayHold(source, from, to)) return false;
      return undefined;
    };
  }
}

/** What is written where a rearranged value shows a word: one of these. `next` is a space and the word after it. */
function spellingsOf(word: string, next: string | undefined): string[] {
  // The items of a list are shown with their numbers, which are not written.
  if (/^\d+$/.test(word)) return [word, "["];
  // Strings are put together only at their ends.
  return next ? [word + next, `${word}"`] : [word];
}

function anyTest(texts: string[]): BytesTest {
  const needles = texts.map((text) => new Needle(text));
  return (source, from, to) => needles.some((needle) => needle.findIn(source, from, to) >= 0);
}

function phraseTest(text: string): BytesTest {
  const escaped = JSON.stringify(text).slice(1, -1);
  const [needle, pattern] = [new Needle(escaped), patternOf(escaped)];
  return (source, from, to) => {
    for (let at = needle.findIn(source, from, to); at >= 0; at = needle.findIn(source, at + 1, to)) {
      // After an odd number of backslashes it starts inside an escape: the `n` of `\n` is no letter.
      let before = at;
      while (source[before - 1] === BACKSLASH) before--;
      if ((at - before) % 2 === 0 && pattern.test(decode(source, at, at + needle.length))) return true;
    }
    return false;
  };
}
