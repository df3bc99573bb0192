import picomatch from "picomatch";
import { MARKER } from "../../format/marker.ts";
import { reasonOf } from "../../lib/errors.ts";
import { fitsParts } from "../../model/text.ts";

/** Gives the first pattern that a text matches. */
export type Matcher = (text: string) => string | undefined;

/** `*` stands for anything. */
export const matchesWildcards = (pattern: string, text: string): boolean => fitsParts(pattern.split("*"), text, 0);

/** A pattern names a command with any further arguments. */
export function commandMatcher(patterns: string[]): Matcher {
  const spaced = patterns.map((pattern) => pattern.trim().replace(/\s+/g, " "));
  return (text) => spaced.find((one) => matchesWildcards(one, text) || matchesWildcards(`${one} *`, text));
}

/** Whether a command could match, for all that is known, with its secrets put back. */
export function couldMatch(patterns: string[], text: string): boolean {
  const at = text.search(MARKER);
  if (at < 0) return false;
  const known = text.slice(0, at);
  return patterns.some((pattern) => {
    const start = pattern.trim().split("*")[0]!;
    return start.startsWith(known) || known.startsWith(start);
  });
}

/** As in .gitignore: a name matches at any depth, a slash ties it to the top, and a folder covers what is in it. */
export function pathMatcher(patterns: string[]): Matcher {
  const matchers = patterns.map((pattern) => {
    const name = pattern.replace(/\/$/, "");
    const glob = name.includes("/") ? name.replace(/^\.?\//, "") : `**/${name}`;
    try {
      return picomatch([glob, `${glob}/**`], { dot: true, strictBrackets: true, flags: "s", debug: true });
    } catch (error) {
      throw new Error(`${pattern} is not a pattern of paths (${reasonOf(error)})`);
    }
  });
  return (path) => patterns.find((_, at) => matchers[at]!(path));
}
