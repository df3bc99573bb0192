// Finding withheld text in what is not withheld.
import { decode } from "../../lib/json/bytes.ts";
import { clip } from "../../model/text.ts";
import { cut, type PieceKind, PieceTable } from "./pieces.ts";

/** An event's number, or the name of another part of the proof. */
export type RepeatPlace = number | string;

export interface Repeat {
  /** As the file spells it; of a passage, its first words. */
  text: string;
  /** Where it was first withheld. */
  from: number | "outputs";
  /** The first places where it remains, and how many there are. */
  places: RepeatPlace[];
  count: number;
}

type FoundRepeat = Repeat & { last: RepeatPlace };

const FINDINGS_KEPT = 1000;
const PLACES_KEPT = 20;
const OUTPUTS = -1;

/** Give it all that is withheld, and then all that remains. Both are canonical JSON. */
export class Repeats {
  readonly #short = new PieceTable(2 ** 17);
  readonly #phrases = new PieceTable(2 ** 16);
  /** The most telling kind first. Phrases are grouped by their source, or one copied file would be hundreds. */
  readonly #found = {
    word: new Map<number, FoundRepeat>(),
    phrase: new Map<number, FoundRepeat>(),
    value: new Map<number, FoundRepeat>(),
  };
  #overflowed = false;

  /** There was too much to compare or list all of it. */
  get partial(): boolean {
    return this.#overflowed || this.#short.sampled || this.#phrases.sampled;
  }

  /** Within a kind the rarest come first: what is everywhere, such as the project's folder, is seldom the secret. */
  get all(): Repeat[] {
    return Object.values(this.#found).flatMap((found) =>
      [...found.values()].sort((a, b) => a.count - b.count).map(({ last: _, ...repeat }) => repeat),
    );
  }

  withhold(json: Uint8Array, from: Repeat["from"]): void {
    const source = from === "outputs" ? OUTPUTS : from;
    cut(json, true, (kind, low, high) => this.#tableOf(kind).add(low, high, source));
  }

  search(json: Uint8Array, place: RepeatPlace): void {
    cut(json, false, (kind, low, high, start, end) => {
      const source = this.#tableOf(kind).sourceOf(low, high);
      if (source === 0) return;
      const found = this.#found[kind];
      const key = kind === "phrase" ? source : low;
      const known = found.get(key);
      if (known) {
        if (known.last !== place && known.count++ < PLACES_KEPT) known.places.push(place);
        known.last = place;
      } else if (found.size < FINDINGS_KEPT || typeof place === "string") {
        const text = clip(decode(json, start, end), 80);
        found.set(key, { text, from: source === OUTPUTS ? "outputs" : source, places: [place], count: 1, last: place });
      } else this.#overflowed = true;
    });
  }

  #tableOf(kind: PieceKind): PieceTable {
    return kind === "phrase" ? this.#phrases : this.#short;
  }
}
