// Masks the secrets in a canonical JSON value. The prefilter looks for the rules' clues in its bytes; only the strings
// that hold one are decoded, and each is searched only by the rules whose clues it holds.

import { marker } from "../../format/marker.ts";
import { ByteWriter, decode } from "../../lib/json/bytes.ts";
import { canonical, writeCanonical } from "../../lib/json/canonical.ts";
import { Json, stringAt } from "../../lib/json/json.ts";
import { END, ENTRY, QUOTE, type Scanned, SPAN, START, scan } from "../../lib/json/scan.ts";
import { argumentRule } from "./arguments.ts";
import { assignmentRule } from "./assignments.ts";
import { collectionRule } from "./collections.ts";
import { cookieRule } from "./cookies.ts";
import { entryNamedBy, isContainer, isName, stringsBeside, textAt } from "./entries.ts";
import { maskAround } from "./excerpts.ts";
import { knownValueRules } from "./known-values.ts";
import { manifestRule, namedFileRule } from "./layouts.ts";
import { loginRule } from "./logins.ts";
import { SecretMemory } from "./memory.ts";
import { isSecretValue, kindOfName } from "./names.ts";
import { secretsAcross } from "./neighbours.ts";
import { Prefilter } from "./prefilter.ts";
import { keyLines, privateKeyRule } from "./private-keys.ts";
import { programRules } from "./programs.ts";
import { requestRules } from "./requests.ts";
import type { Rule, Secret } from "./rule.ts";
import { type Source, secretsFrom } from "./source.ts";
import { storeRules } from "./stores.ts";
import { tableRule } from "./tables.ts";
import { type MaskedText, maskText, type OnSecret } from "./text.ts";
import { tokenRules } from "./tokens.ts";
import { wordListRule } from "./word-lists.ts";

type MaskedJson = { bytes: Uint8Array; count: number };

/** The clues in one string: whose they are, and where in the JSON. */
type Clues = { rules: Set<Rule>; places: number[] };

/** Clues that lie closer than this share a place. */
const SAME_PLACE = 32;
/** A shorter string is searched whole. */
const LONG_STRING = 2048;

export class Masker {
  readonly memory = new SecretMemory();
  /** The most specific first. */
  private readonly rules: readonly Rule[];
  private readonly prefilter: Prefilter;

  /** Besides what the rules find, masks the values of `env`'s secret-looking variables, and `alsoSecret`. */
  constructor(env: NodeJS.ProcessEnv, alsoSecret: readonly string[] = []) {
    this.rules = [
      privateKeyRule,
      ...tokenRules,
      ...requestRules,
      ...knownValueRules(env, alsoSecret),
      assignmentRule,
      namedFileRule,
      manifestRule,
      tableRule,
      ...programRules,
      loginRule,
      argumentRule,
      collectionRule,
      ...storeRules,
      cookieRule,
      wordListRule([assignmentRule, ...programRules, loginRule]),
    ];
    this.prefilter = new Prefilter(this.rules);
  }

  /**
   * Takes canonical JSON and gives canonical JSON, or undefined if it holds no secret. An outer `salt` is left alone.
   * Nothing is remembered.
   */
  mask(json: Uint8Array): MaskedJson | undefined {
    return this.maskOnce(json);
  }

  /** The same for a name or a message. */
  maskString(text: string): MaskedText {
    return asText(text, this.mask(canonical(text).bytes));
  }

  /** Masks a part of the run, and remembers its secrets: they are masked everywhere in it, and in all that follows. */
  maskAndLearn(json: Uint8Array, source?: Source): MaskedJson | undefined {
    const known = this.memory.values.length;
    const masked = this.maskOnce(json, source, this.learn);
    return this.memory.values.length === known ? masked : this.maskOnce(json, source);
  }

  maskTextAndLearn(text: string, source?: Source): MaskedText {
    return asText(text, this.maskAndLearn(canonical(text).bytes, source));
  }

  /** False if this JSON surely holds no secret. */
  hasClue(bytes: Uint8Array): boolean {
    return this.prefilter.hits(bytes) !== undefined || this.memory.placesIn(bytes) !== undefined;
  }

  private readonly learn: OnSecret = (secret) => this.memory.learn(secret);

  private maskOnce(json: Uint8Array, source?: Source, found?: OnSecret): MaskedJson | undefined {
    const hits = this.prefilter.hits(json);
    const remembered = this.memory.placesIn(json)?.map(({ start }) => ({ at: start, rule: this.memory }));
    if (!hits && !remembered && !source) return undefined;
    // Most keywords are not confirmed, and then the value need not be scanned.
    let text: Scanned | undefined;
    const clued = new Map<number, Clues>();
    for (const inOrder of [hits, remembered]) {
      let entry = 0;
      for (const { at, rule } of inOrder ?? []) {
        text ??= scan(json);
        entry ||= text.root;
        const last = text.root + text.tape[text.root + SPAN]! - ENTRY;
        while (entry < last && (isContainer(text, entry) || text.tape[entry + END]! <= at)) entry += ENTRY;
        const clues = clued.get(entry) ?? { rules: new Set(), places: [at] };
        clued.set(entry, clues);
        clues.rules.add(rule);
        if (at > clues.places.at(-1)! + SAME_PLACE) clues.places.push(at);
      }
    }
    if (source) text ??= scan(json);
    if (!text) return undefined;
    const given = source ? secretsFrom(source, text) : new Map<number, Iterable<Secret>>();
    for (const [entry, secrets] of secretsAcross(text, clued)) given.set(entry, both(given.get(entry) ?? [], secrets));
    for (const entry of given.keys()) if (!clued.has(entry)) clued.set(entry, { rules: new Set(), places: [] });
    const edits = this.edits(text, new Map([...clued].sort(([a], [b]) => a - b)), given, found);
    if (edits.size === 0) return undefined;
    let count = 0;
    for (const edit of edits.values()) count += edit.count;
    return { bytes: rewrite(text, edits), count };
  }

  /** What replaces each entry that holds a secret. */
  private edits(
    text: Scanned,
    clued: ReadonlyMap<number, Clues>,
    given: ReadonlyMap<number, Iterable<Secret>>,
    found?: OnSecret,
  ): Map<number, MaskedText> {
    const edits = new Map<number, MaskedText>();
    let linesEnd = 0;
    const salt = new Json(text).get("salt");
    for (const [entry, clues] of clued) {
      if (salt.present && entry === salt.entry) continue;
      const rules = this.rules.filter((rule) => clues.rules.has(rule));
      if (clues.rules.has(this.memory)) rules.push(this.memory);
      const [start, end] = [text.tape[entry + START]! + 1, text.tape[entry + END]! - 1];
      const isLong = end - start >= LONG_STRING && text.bytes[start - 1] === QUOTE && !isName(text, entry);
      if (isLong && !given.has(entry) && !edits.has(entry) && !rules.some((rule) => rule.needsWholeText)) {
        const written = Buffer.from(text.bytes.buffer, text.bytes.byteOffset + start, end - start);
        const places = clues.places.map((at) => at - start);
        const masked = maskAround(written, places, rules, found);
        if (masked) edits.set(entry, masked);
        continue;
      }

      const original = textAt(text, entry);
      if (original === undefined) continue;
      const masked = maskText(original, rules, { given: given.get(entry), found });
      // A value that is masked whole already stays so, unless a rule has a better word for all of it.
      if (masked.count > 0 && (!edits.has(entry) || /^\[masked:[^\]]*\]$/.test(masked.text))) edits.set(entry, masked);

      if (clues.rules.has(privateKeyRule) && entry >= linesEnd) {
        const lines = stringsBeside(text, entry);
        linesEnd = lines.at(-1)! + ENTRY;
        for (const line of keyLines(lines.map((at) => textAt(text, at)!))) {
          // A string that holds a key's first or last line is masked on its own.
          const isInner = !clued.get(lines[line]!)?.rules.has(privateKeyRule);
          if (isInner) edits.set(lines[line]!, { text: marker("private-key"), count: 1 });
          if (isInner) found?.(textAt(text, lines[line]!)!);
        }
      }

      const named = entryNamedBy(text, entry, original);
      const kind = named !== undefined && kindOfName(original);
      const value = kind && textAt(text, named);
      if (value && isSecretValue(kind, value)) {
        edits.set(named, { text: marker(kind), count: 1 });
        found?.(value);
      }
    }
    return edits;
  }
}

/** A source's secrets are found only as they are read, where a fault is caught. */
function* both(first: Iterable<Secret>, second: Iterable<Secret>): Iterable<Secret> {
  yield* first;
  yield* second;
}

const asText = (text: string, masked: MaskedJson | undefined): MaskedText =>
  masked ? { text: JSON.parse(decode(masked.bytes)), count: masked.count } : { text, count: 0 };

function rewrite(text: Scanned, edits: ReadonlyMap<number, MaskedText>): Uint8Array {
  const { bytes, tape } = text;
  const renames = [...edits.keys()].some((entry) => isName(text, entry));
  const distinct = renames ? distinctNames(text) : undefined;
  const out = new ByteWriter(bytes.length);
  let from = 0;
  for (const [entry, { text: masked }] of [...edits].sort(([a], [b]) => a - b)) {
    out.copy(bytes, from, tape[entry + START]);
    writeCanonical(out, distinct && isName(text, entry) ? distinct(masked) : masked);
    from = tape[entry + END]!;
  }
  out.copy(bytes, from);
  // New names may sort differently.
  return renames ? canonical(new Json(scan(out.view(), Infinity))).bytes : out.view();
}

/** Numbers the names that masking would make equal, so that no member is lost. */
function distinctNames(text: Scanned): (name: string) => string {
  const taken = new Set<string>();
  const end = text.root + text.tape[text.root + SPAN]!;
  for (let entry = text.root; entry < end; entry += ENTRY) if (isName(text, entry)) taken.add(stringAt(text, entry));
  let number = 1;
  return (name) => {
    let free = name;
    while (taken.has(free)) free = `${name} (${++number})`;
    taken.add(free);
    return free;
  };
}
