/** Finds that very text in any case, and captures it. */
export const patternOf = (text: string): RegExp => new RegExp(`(${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");

const BETWEEN_WORDS = String.raw`(?:\\[bfnrt]|\\u\w{4}|\W)+`;
const ESCAPED_LETTER = String.raw`\\u00[3-7]`;

/** Rules out JSON that cannot hold the text, with no need to parse it: as a `phrase`, or by its longest `word`. */
export function sievesOf(text: string): { phrase: RegExp; word: RegExp } {
  const words = text.match(/\w+/g) ?? [""];
  const sieve = (source: string): RegExp => new RegExp(`${source}|${ESCAPED_LETTER}`, "i");
  return { phrase: sieve(words.join(BETWEEN_WORDS)), word: sieve(words.toSorted((a, b) => b.length - a.length)[0]!) };
}
