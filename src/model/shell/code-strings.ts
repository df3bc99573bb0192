// The strings and the comments in code of any common language.

/** An escaped quote opens no string, or each one would start a search to the end of the code. */
const between = (open: string, character: string, close = open): string =>
  `(?<!\\\\)${open}((?:\\\\.|${character})*?)${close}`;

/** A plain string ends with its line, so that an apostrophe in a comment spoils no more than that. */
export const STRING: RegExp = new RegExp(
  [
    between('"""', "[^\\\\]"),
    between("'''", "[^\\\\]"),
    between('"', '[^\\\\"\\n]'),
    between("'", "[^\\\\'\\n]"),
    between("`", "[^\\\\`]"),
    // Perl's and Ruby's `qx(…)`, `qw{…}` and `%x[…]`.
    ...["()", "{}", "[]", "//"].map(([open, close]) =>
      between(`(?:(?<![\\w$.])q[qwx]|%[qQwWx])\\${open}`, `[^\\\\\\${open}\\${close}]`, `\\${close}`),
    ),
  ].join("|"),
  "gs",
);

/** What a match of `STRING` says. */
export const textOfString = (found: RegExpMatchArray): string =>
  found.findLast((group) => group !== undefined)!.replace(/\\([n"'`\\])/g, (_, one) => (one === "n" ? "\n" : one));

const STRING_OR_COMMENT = new RegExp(`${STRING.source}|(?:#|//|-- )[^\\n]*|/\\*(?:(?!/\\*).)*?\\*/`, "gs");

/** The code as it is, and without its comments. One language's comment is another's operator, so both must be read. */
export function readingsOf(code: string): string[] {
  const bare = code.replace(STRING_OR_COMMENT, (found) => (/^[#/-]/.test(found) ? " " : found));
  return bare === code ? [code] : [code, bare];
}
