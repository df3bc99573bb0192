// In an event's own JSON, a name and its value, or a command's words, are strings apart. Some rules must see them together.
import { decode } from "../../lib/json/bytes.ts";
import { END, ENTRY, QUOTE, type Scanned, SPAN, START } from "../../lib/json/scan.ts";
import { isContainer } from "./entries.ts";
import type { Rule, Secret } from "./rule.ts";

/** A longer string is no name or word, and has its own text around its clues. */
const MAX_WORD_BYTES = 64;
/** How many entries and bytes are read on each side of it. */
const [REACH_ENTRIES, REACH_BYTES] = [24, 8192];

/** For each string, the secrets that a clue in it, or in one nearby, gives away. */
export function secretsAcross(text: Scanned, clued: ReadonlyMap<number, { rules: Set<Rule> }>): Map<number, Secret[]> {
  const secrets = new Map<number, Secret[]>();
  for (const [entry, { rules }] of clued) {
    const spanning = [...rules].filter((rule) => rule.spansStrings);
    for (const [within, secret] of spanning.length > 0 ? secretsAround(text, entry, spanning) : []) {
      if (!secrets.get(within)?.push(secret)) secrets.set(within, [secret]);
    }
  }
  return secrets;
}

function* secretsAround(text: Scanned, entry: number, rules: readonly Rule[]): Iterable<[number, Secret]> {
  const { bytes, tape, root } = text;
  const at = tape[entry + START]!;
  if (entry === root || tape[entry + END]! - at > MAX_WORD_BYTES) return;
  const near: number[] = [];
  const last = Math.min(entry + REACH_ENTRIES * ENTRY, root + tape[root + SPAN]! - ENTRY);
  for (let one = Math.max(root, entry - REACH_ENTRIES * ENTRY); one <= last; one += ENTRY) {
    const isNear = tape[one + START]! >= at - REACH_BYTES && tape[one + END]! <= at + REACH_BYTES;
    if (isNear && !isContainer(text, one)) near.push(one);
  }
  const [from, to] = [tape[near[0]! + START]! - 1, tape[near.at(-1)! + END]! + 1];
  // One character for each byte, so that places in it are places in the JSON.
  const json = Buffer.from(bytes.buffer, bytes.byteOffset + from, to - from).toString("latin1");
  for (const { start, end, kind } of rules.flatMap((rule) => [...rule.find(json)])) {
    const within = near.find((one) => tape[one + START]! < from + start && from + end < tape[one + END]!);
    if (within === undefined || bytes[tape[within + START]!] !== QUOTE) continue;
    const inText = (place: number): number =>
      decode(bytes.subarray(tape[within + START]! + 1, from + place)).replace(/\\(?:u.{4}|.)/g, " ").length;
    yield [within, { start: inText(start), end: inText(end), kind }];
  }
}
