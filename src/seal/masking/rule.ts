/** Where a secret lies in a text, and the kind that its marker will name. */
export interface Secret {
  readonly start: number;
  readonly end: number;
  readonly kind: string;
}

/** The kind of a secret that is recognised by its value alone. */
export const KNOWN = "known-secret";

/** A sign, in a string as JSON writes it, that a rule is worth running on that string. */
export interface Clue {
  /** Three bytes or more each. Case is ignored. */
  readonly keywords: readonly string[];
  /** Sticky, and tried at the keyword's start. It sees only a few dozen bytes on either side. */
  readonly confirm?: RegExp;
  /** The keyword starts a token of at least this many bytes, so its case counts. Far cheaper than `confirm`. */
  readonly tokenLength?: number;
}

export interface Rule {
  readonly clues: readonly Clue[];
  /** Its secrets may lie any number of lines from its clue. Other rules see only the lines around theirs. */
  readonly needsWholeText?: boolean;
  /** It also reads an event's own JSON, where its clue and its secret may be in different strings. */
  readonly spansStrings?: boolean;
  /** Must take time in proportion to the text's length, whatever the text. */
  find(text: string): Iterable<Secret>;
}

/** The secrets that a global pattern matches. If it has a group, that must end the match and is the secret. */
export function* matches(
  text: string,
  pattern: RegExp,
  kind: string,
  accept: (value: string) => boolean,
): Iterable<Secret> {
  for (const match of text.matchAll(pattern)) {
    const secret = match[1] ?? match[0];
    const end = match.index + match[0].length;
    if (accept(secret)) yield { start: end - secret.length, end, kind };
  }
}

export const ALPHANUMERIC = "abcdefghijklmnopqrstuvwxyz0123456789";

/** Makes keywords of a prefix that is too common to be one. */
export const followedBy = (prefix: string, characters: string): string[] =>
  [...characters].map((character) => prefix + character);
