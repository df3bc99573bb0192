// Masks one string. Rules see it as it is, and again with each layer of JSON, URL or HTML escapes taken off.
import { marker } from "../../format/marker.ts";
import { KNOWN, type Rule, type Secret } from "./rule.ts";

/** A colour code may part two words or lie within one, so it is read both as spaces and as nothing. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: it is a control code that is looked for
const COLOUR = /\x1b\[[\d;]{0,16}[mK]/g;
const ESCAPE = new RegExp(String.raw`\\(?:["\\/nrt]|u00[0-7][\da-fA-F])|%[0-7][\da-fA-F]|&quot;|${COLOUR.source}`, "g");
const MAX_LAYERS = 3;

function meaningOf(sequence: string): string {
  if (sequence === "&quot;") return '"';
  if (sequence[0] === "%") return decodeURIComponent(sequence);
  return sequence[0] === "\\" ? JSON.parse(`"${sequence}"`) : "";
}

function secretsIn(text: string, rules: readonly Rule[], layers: number): Secret[] {
  const colourless = text.replace(COLOUR, (code) => " ".repeat(code.length));
  const secrets = rules.flatMap((rule) => [...rule.find(colourless)]);
  const inner = layers > 0 ? text.replace(ESCAPE, meaningOf) : text;
  if (inner.length === text.length) return secrets;

  // The inner secrets are in order, so one walk over the escapes places them all.
  const escapes = text.matchAll(ESCAPE);
  let next = escapes.next().value;
  let shift = 0;
  const outer = (at: number, isStart: boolean): number => {
    const isBefore = ({ 0: sequence, index }: RegExpExecArray): boolean =>
      index < at + shift || (isStart && index === at + shift && meaningOf(sequence) === "");
    for (; next && isBefore(next); next = escapes.next().value) shift += next[0].length - meaningOf(next[0]).length;
    return at + shift;
  };
  for (const { start, end, kind } of merged(secretsIn(inner, rules, layers - 1))) {
    secrets.push({ start: outer(start, true), end: outer(end, false), kind });
  }
  return secrets;
}

/** In order, with those that overlap made one. Of those that start together, the first rule names the kind. */
function merged(secrets: Secret[]): Secret[] {
  const distinct: Secret[] = [];
  for (const secret of secrets.sort((a, b) => a.start - b.start)) {
    const last = distinct.at(-1);
    if (!last || secret.start >= last.end) distinct.push(secret);
    else if (secret.end > last.end) distinct[distinct.length - 1] = { ...last, end: secret.end };
  }
  return distinct;
}

export interface MaskedText {
  readonly text: string;
  readonly count: number;
}

/** Is told each secret that is masked, as it is written. */
export type OnSecret = (secret: string) => void;

interface TextOptions {
  /** Secrets that were found by other means than the rules. */
  given?: Iterable<Secret>;
  found?: OnSecret;
}

export function maskText(text: string, rules: readonly Rule[], { given = [], found }: TextOptions = {}): MaskedText {
  let secrets: Secret[];
  try {
    const [byRules, bySource] = [secretsIn(text, rules, MAX_LAYERS), [...given]];
    // Where a source gives a secret away, it is no mere copy, though the memory knows it by now.
    const starts = new Set(bySource.map(({ start }) => start));
    const isSecondBest = ({ kind, start }: Secret): boolean => kind === KNOWN && starts.has(start);
    const all = [...byRules.filter((secret) => !isSecondBest(secret)), ...bySource, ...byRules.filter(isSecondBest)];
    if (found) for (const { start, end } of all) found(text.slice(start, end));
    secrets = merged(all);
  } catch {
    // A pattern can run out of stack on megabytes of one token. What could not be checked is not let through.
    return { text: marker("unchecked"), count: 1 };
  }
  let masked = "";
  let from = 0;
  for (const { start, end, kind } of secrets) {
    masked += text.slice(from, start) + marker(kind);
    from = end;
  }
  return { text: masked + text.slice(from), count: secrets.length };
}
