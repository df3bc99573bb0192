// Masks the secrets in a canonical JSON value. Only the strings in which the prefilter finds a clue are decoded.
import { ByteWriter, decode } from "../../json/bytes.ts";
import { canonical, writeCanonical } from "../../json/canonical.ts";
import { Json, stringAt } from "../../json/json.ts";
import { COLON, END, ENTRY, OPEN_LIST, OPEN_OBJECT, QUOTE, type Scanned, SPAN, START, scan } from "../../json/scan.ts";
import { assignmentRule, isSecretValue, kindOfName } from "./assignments.ts";
import { type Environment, knownValueRules } from "./known-values.ts";
import { marker } from "./marker.ts";
import { type Hit, Prefilter } from "./prefilter.ts";
import { presetRules } from "./preset.ts";
import { privateKeyRule } from "./private-keys.ts";
import type { Rule } from "./rule.ts";
import { type MaskedText, maskText } from "./text.ts";
import { tokenRules } from "./tokens.ts";

export class Masker {
  /** The most specific first. */
  private readonly rules: readonly Rule[];
  private readonly prefilter: Prefilter;

  /** Besides what the rules find, masks the values of `env`'s secret-looking variables, and `alsoSecret`. */
  constructor(env: Environment, alsoSecret: readonly string[] = []) {
    this.rules = [...presetRules, privateKeyRule, ...tokenRules, ...knownValueRules(env, alsoSecret), assignmentRule];
    this.prefilter = new Prefilter(this.rules);
  }

  /** Takes canonical JSON and gives canonical JSON, or undefined if it holds no secret. An outer `salt` is left alone. */
  mask(json: Uint8Array): { bytes: Uint8Array; count: number } | undefined {
    const hits = this.prefilter.hits(json);
    if (hits.length === 0) return undefined;
    const text = scan(json, 0);
    const edits = this.edits(text, hits);
    if (edits.size === 0) return undefined;
    let count = 0;
    for (const edit of edits.values()) count += edit.count;
    return { bytes: rewrite(text, edits), count };
  }

  /** What replaces each entry that holds a secret. */
  private edits(text: Scanned, hits: readonly Hit[]): Map<number, MaskedText> {
    const edits = new Map<number, MaskedText>();
    const salt = new Json(text).get("salt");
    for (const [entry, clued] of rulesByEntry(text, hits)) {
      if (salt.present && entry === salt.entry) continue;
      const original = textAt(text, entry)!;
      const rules = this.rules.filter((rule) => clued.has(rule));
      const masked = maskText(original, rules);
      // A value that is masked whole for its name stays so, unless a rule has a better word for all of it.
      if (masked.count > 0 && (!edits.has(entry) || /^\[masked:[^\]]*\]$/.test(masked.text))) edits.set(entry, masked);

      const kind = isName(text, entry) && kindOfName(original);
      const value = kind && textAt(text, entry + ENTRY);
      if (value && isSecretValue(kind, value)) edits.set(entry + ENTRY, { text: marker(kind), count: 1 });
    }
    return edits;
  }
}

const isName = ({ bytes, tape }: Scanned, entry: number): boolean => bytes[tape[entry + END]!] === COLON;

function isContainer({ bytes, tape }: Scanned, entry: number): boolean {
  const first = bytes[tape[entry + START]!];
  return first === OPEN_OBJECT || first === OPEN_LIST;
}

/** A string's content, or a number as it is written. */
function textAt(text: Scanned, entry: number): string | undefined {
  if (isContainer(text, entry)) return undefined;
  const source = new Json(text, entry).source;
  return source[0] === QUOTE ? stringAt(text, entry) : decode(source);
}

function* leaves(text: Scanned): Iterable<number> {
  const end = text.root + text.tape[text.root + SPAN]!;
  for (let entry = text.root; entry < end; entry += ENTRY) if (!isContainer(text, entry)) yield entry;
}

function* rulesByEntry(text: Scanned, hits: readonly Hit[]): Iterable<[number, Set<Rule>]> {
  let next = 0;
  for (const entry of leaves(text)) {
    if (next === hits.length) return;
    const end = text.tape[entry + END]!;
    if (hits[next]!.at >= end) continue;
    const rules = new Set<Rule>();
    while (next < hits.length && hits[next]!.at < end) rules.add(hits[next++]!.rule);
    yield [entry, rules];
  }
}

function rewrite(text: Scanned, edits: ReadonlyMap<number, MaskedText>): Uint8Array {
  const { bytes, tape } = text;
  const renames = [...edits.keys()].some((entry) => isName(text, entry));
  const distinct = renames ? distinctNames(text) : undefined;
  const out = new ByteWriter(bytes.length);
  let from = 0;
  for (const [entry, { text: masked }] of edits) {
    out.copy(bytes, from, tape[entry + START]);
    writeCanonical(out, distinct && isName(text, entry) ? distinct(masked) : masked);
    from = tape[entry + END]!;
  }
  out.copy(bytes, from);
  // New names may sort differently.
  return renames ? canonical(new Json(scan(out.view(), 0, Infinity))).bytes : out.view();
}

/** Numbers the names that masking would make equal, so that no member is lost. */
function distinctNames(text: Scanned): (name: string) => string {
  const taken = new Set<string>();
  for (const entry of leaves(text)) if (isName(text, entry)) taken.add(stringAt(text, entry));
  let number = 1;
  return (name) => {
    let free = name;
    while (taken.has(free)) free = `${name} (${++number})`;
    taken.add(free);
    return free;
  };
}
