// A few lines by which a command's change of a file is known again, once the file has been changed further.
import { NO_PRINT, PRINT_LENGTH, readBlocks } from "../../format/statement.ts";
import type { ChangedLine } from "../attribution/evidence.ts";
import { DISTINCT, hasWord, type Key, keyOf, printOf } from "../attribution/lines.ts";

const SAMPLED = 5;

/** Those on one side that are unlikely to be the same by chance, and were not just moved or indented. */
function distinctIn(lines: ChangedLine[], side: ChangedLine["sign"]): Key[] {
  const keysOn = (isSide: boolean): Set<Key> =>
    new Set(lines.filter(({ sign }) => (sign === side) === isSide).map(({ text }) => keyOf(text)));
  const other = keysOn(false);
  return [...keysOn(true)].filter((key) => key.length >= DISTINCT && hasWord(key) && !other.has(key));
}

/** A sign, and the prints of lines spread over the change. Removed lines serve only if none was added. */
export function sampleOf(lines: ChangedLine[], secrets: Set<string>): string | undefined {
  const hidden = new Set([...secrets].map(keyOf));
  for (const sign of ["+", "-"] as const) {
    const keys = distinctIn(lines, sign);
    const length = Math.min(SAMPLED, keys.length);
    const chosen = Array.from({ length }, (_, at) => keys[Math.floor((at * keys.length) / length)]!);
    if (length > 0) return sign + chosen.map((key) => (hidden.has(key) ? NO_PRINT : printOf(key))).join("");
  }
  return undefined;
}

/** Tells whether these lines have most of a sample's. */
export function sampleFinder(lines: ChangedLine[]): (sample: string) => boolean {
  const sides: Partial<Record<ChangedLine["sign"], Set<string>>> = {};
  return (sample) => {
    const { sign, prints } = readBlocks(sample)[0]!;
    sides[sign] ??= new Set(distinctIn(lines, sign).map(printOf));
    const shown = prints.filter((print) => print !== NO_PRINT);
    return 2 * shown.filter((print) => sides[sign]!.has(print)).length > shown.length;
  };
}

/** A line with no print matches any, since what masking touches depends on a machine's environment. */
export function isSameSample(one = "", other = ""): boolean {
  const printAt = (sample: string, at: number): string => sample.slice(at, at + PRINT_LENGTH);
  for (let at = 1; at < one.length; at += PRINT_LENGTH) {
    const [a, b] = [printAt(one, at), printAt(other, at)];
    if (a !== b && a !== NO_PRINT && b !== NO_PRINT) return false;
  }
  return one[0] === other[0] && one.length === other.length;
}
