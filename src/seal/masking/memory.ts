// The secrets that a run has shown so far, which stay masked wherever they turn up again.
import { Literals, STEM_BYTES } from "./literals.ts";
import { KNOWN, type Rule, type Secret } from "./rule.ts";
import { escaped, fromBase64, spellings, unescaped } from "./spellings.ts";
import { isWord, looksRandom } from "./values.ts";

export const MAX_REMEMBERED = 100_000;
const MAX_CHARACTERS = 8_000_000;
/** A longer secret is remembered in parts, which bounds the cost of a near match. */
const PART_LENGTH = 1024;
const MIN_WORDS_LENGTH = 14;
const MIN_NUMBER_LENGTH = 12;

/**
 * Whether a value is unlikely to occur but as the secret. Masking every `postgres` would ruin the proof, and the places
 * where it was masked would give the password away.
 */
export function isDistinctive(value: string): boolean {
  if (value.length < STEM_BYTES || new Set(value.slice(0, 64)).size < 4) return false;
  if (/^[\d .:-]+$/.test(value)) return value.replace(/\D/g, "").length >= MIN_NUMBER_LENGTH;
  return (
    value.length >= MIN_WORDS_LENGTH ||
    !value.split(/[_. -]/).every((piece) => piece === "" || (isWord(piece) && !/\d/.test(piece)))
  );
}

/** A value, with the secrets inside it: a cookie header's values, a key's lines, the password of `user:password`. */
function partsOf(value: string): string[] {
  const pieces = value.split(/[\s;]+|\\+[rn]|=(?=[^=\s])/).filter((piece) => piece !== value && looksRandom(piece));
  const password = /^(?:[\w+.-]+:\/\/[^\s:]*:(\S+)@[^\s@]+|[\w.@-]+:(?!\/\/)(\S+))$/.exec(value)?.slice(1).join("");
  const whole = value.includes("\n") && pieces.length > 0 ? [] : [value];
  return [...whole, ...pieces, ...(password ? [password, unescaped(password)] : [])];
}

export class SecretMemory implements Rule {
  /** It is asked by `placesIn` instead. */
  readonly clues = [];
  readonly needsWholeText = true;
  /** In the order in which they were learnt. */
  readonly values: string[] = [];
  readonly #known = new Set<string>();
  #characters = 0;
  #literals: Literals | undefined;
  #indexed = 0;

  /** It then keeps what it has, so that a flood of secrets cannot push out the first. */
  get isFull(): boolean {
    return this.values.length >= MAX_REMEMBERED || this.#characters >= MAX_CHARACTERS;
  }

  /** Takes a secret as it was written. */
  learn(written: string): void {
    if (this.isFull || this.#known.has(written) || this.#literals?.has(written)) return;
    const plain = unescaped(written);
    const forms = new Set([written, plain, fromBase64(plain) ?? plain]);
    for (const value of [...forms].flatMap(partsOf)) {
      for (let at = 0; at < value.length && !this.isFull; at += PART_LENGTH) {
        const part = value.slice(at, at + PART_LENGTH).trim();
        // A copy, since a slice keeps alive the whole text that it was cut from.
        if (isDistinctive(part)) this.adopt([Buffer.from(part).toString()]);
      }
    }
  }

  /** Takes another memory's `values`. */
  adopt(values: readonly string[]): void {
    for (const value of values) {
      if (this.isFull || this.#known.has(value)) continue;
      this.#known.add(value);
      this.values.push(value);
      this.#characters += value.length;
    }
  }

  /** Where each remembered secret lies, in text or in JSON. */
  placesIn(bytes: Uint8Array): { start: number; end: number }[] | undefined {
    if (this.values.length === 0) return undefined;
    const literals = this.#index();
    let place = literals.next(bytes, 0);
    if (!place) return undefined;
    const places = [];
    // One secret may start inside another's end.
    for (; place; place = literals.next(bytes, Math.max(place.start + 1, place.end - 64))) places.push(place);
    return places;
  }

  *find(text: string): Iterable<Secret> {
    const bytes = Buffer.from(text);
    let [byte, start] = [0, 0];
    for (const place of this.placesIn(bytes) ?? []) {
      start += bytes.toString("utf8", byte, place.start).length;
      byte = place.start;
      yield { start, end: start + bytes.toString("utf8", byte, place.end).length, kind: KNOWN };
    }
  }

  #index(): Literals {
    this.#literals ??= new Literals();
    for (; this.#indexed < this.values.length; this.#indexed++) {
      const written = spellings(this.values[this.#indexed]!);
      for (const literal of new Set([...written, ...written.map(escaped)])) this.#literals.add(literal);
    }
    return this.#literals;
  }
}
