// Finding withheld text in what is not withheld.
import { decode } from "../../lib/json/bytes.ts";
import { clip } from "../../model/text.ts";
import type { Source } from "./copies.ts";
import { cut, type PieceKind, PieceTable } from "./pieces.ts";
import type { WithheldText } from "./withheld-texts.ts";

/** An event's number, or the name of another part of the proof. */
export type RepeatPlace = number | string;

export interface Repeat {
  /** As the file spells it; of a passage, its first words. Every one of the places has it. */
  text: string;
  /** All of a withheld text is there, and not just a word or a phrase of it. */
  whole: boolean;
  /** Where it was first withheld. */
  from: Source;
  /** The first places where it remains, and how many there are. */
  places: RepeatPlace[];
  count: number;
}

/** `partial`: there was too much to compare or list all of it. */
export type FoundRepeats = { all: Repeat[]; partial: boolean };

/** Give it all that is withheld, and then all that remains. Both are canonical JSON, valid only during the call. */
export interface RepeatFinder {
  withhold(json: Uint8Array, from: Source): void;
  /** `wholes` are the withheld texts that the place holds whole. */
  search(json: Uint8Array, place: RepeatPlace, wholes: Iterable<WithheldText>): void;
  finish(): FoundRepeats;
}

type Finding = Repeat & { last: RepeatPlace };

/** Of whole texts more is kept, since each is to be named. */
const KEPT = {
  whole: { findings: 10_000, places: 1000 },
  word: { findings: 1000, places: 20 },
  phrase: { findings: 1000, places: 20 },
};
const OUTPUTS = -1;
const PASSAGE_BYTES = 30;

const numberOf = (from: Source): number => (from === "outputs" ? OUTPUTS : from);

export class Repeats implements RepeatFinder {
  readonly #pieces = { word: new PieceTable(2 ** 17), phrase: new PieceTable(2 ** 16) };
  /** The most telling kind first. */
  readonly #found: Record<PieceKind | "whole", Map<unknown, Finding>> = {
    whole: new Map(),
    word: new Map(),
    phrase: new Map(),
  };
  #overflowed = false;

  /** Within a kind the rarest come first: what is everywhere, such as the project's folder, is seldom the secret. */
  finish(): FoundRepeats {
    const wholes = new Set([...this.#found.whole.values()].map(({ text }) => text));
    const all = Object.entries(this.#found).flatMap(([kind, found]) =>
      [...found.values()]
        .filter(({ text }) => kind === "whole" || !wholes.has(text))
        .sort((a, b) => a.count - b.count)
        .map(({ last: _, ...repeat }) => repeat),
    );
    return { all, partial: this.#overflowed || this.#pieces.word.sampled || this.#pieces.phrase.sampled };
  }

  withhold(json: Uint8Array, from: Source): void {
    const source = numberOf(from);
    cut(json, undefined, (kind, low, high) => this.#pieces[kind].add(low, high, source));
  }

  search(json: Uint8Array, place: RepeatPlace, wholes: Iterable<WithheldText>): void {
    // One passage is named for each source, or a copied file would be hundreds.
    const whole = new Set<number>();
    const quoted = new Set<number>();
    for (const text of wholes) {
      this.#note("whole", text, numberOf(text.from), place, () => text.opening);
      if (text.size >= PASSAGE_BYTES) whole.add(numberOf(text.from));
    }
    if (this.#pieces.word.isEmpty && this.#pieces.phrase.isEmpty) return;
    const hasAllPhrases = this.#overflowed && this.#found.phrase.size >= KEPT.phrase.findings;
    cut(json, this.#pieces, (kind, low, high, start, end) => {
      if (kind === "phrase" && hasAllPhrases) return;
      const source = this.#pieces[kind].sourceOf(low, high);
      if (source === 0 || whole.has(source) || (kind === "phrase" && quoted.has(source))) return;
      if (kind === "phrase") quoted.add(source);
      const text = (): string => clip(decode(json, start, end), 80);
      // Equal phrases can differ in their punctuation, and a place is named only with the text that it has.
      this.#note(kind, kind === "phrase" ? text() : low, source, place, text);
    });
  }

  #note(kind: PieceKind | "whole", key: unknown, source: number, place: RepeatPlace, text: () => string): void {
    const found = this.#found[kind];
    const known = found.get(key);
    if (known) {
      if (known.last !== place && known.count++ < KEPT[kind].places) known.places.push(place);
      known.last = place;
    } else if (found.size < KEPT[kind].findings || typeof place === "string") {
      const from = source === OUTPUTS ? "outputs" : source;
      found.set(key, { text: text(), whole: kind === "whole", from, places: [place], count: 1, last: place });
    } else this.#overflowed = true;
  }
}
