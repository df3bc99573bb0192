// The canonical form of RFC 8785. A string or number that is canonical already is copied, not decoded and encoded again.
import { ByteWriter, concat, decode } from "./bytes.ts";
import { respellString } from "./escapes.ts";
import { Json, numberAt, stringAt } from "./json.ts";
import {
  CLOSE_LIST,
  CLOSE_OBJECT,
  COLON,
  COMMA,
  END,
  ENTRY,
  ESCAPED,
  FLAGS,
  IRREGULAR,
  JsonError,
  OPEN_LIST,
  OPEN_OBJECT,
  QUOTE,
  type Scanned,
  SPAN,
  START,
  scan,
} from "./scan.ts";

/** A recorder keeps what is nested deeper as text, which leaves room for its own envelope under a verifier's limit. */
export const MAX_RECORDED_DEPTH = 200;

export type Plain = null | boolean | number | string | Plain[] | { [name: string]: Plain };

/** A value held in canonical form, with no tie to the text that it was read from. */
export class Canonical {
  readonly bytes: Uint8Array;

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
  }
}

/** Anything that has a canonical form. Undefined members are left out. */
export type Value = null | boolean | number | string | Json | Canonical | readonly Value[] | Members;
export type Members = { readonly [name: string]: Value | undefined };

const scratch = new ByteWriter();

/** The canonical bytes, valid only until the next call: for hashing at once. */
export function canonicalView(value: Value): Uint8Array {
  if (value instanceof Canonical) return value.bytes;
  writeCanonical(scratch.clear(), value);
  return scratch.view();
}

/** `canonicalView` of an object without some members, each given by its value. */
export function canonicalViewWithout({ text, entry }: Json, leftOut: readonly Json[]): Uint8Array {
  const kept = namesOf(text, entry).filter((name) => !isAmong(leftOut, text, name + ENTRY));
  writeScannedMembers(scratch.clear(), text, sortNames(text, kept));
  return scratch.view();
}

function isAmong(values: readonly Json[], text: Scanned, entry: number): boolean {
  for (let i = 0; i < values.length; i++) if (values[i]!.entry === entry && values[i]!.text === text) return true;
  return false;
}

export const canonical = (value: Value): Canonical =>
  value instanceof Canonical ? value : new Canonical(concat([canonicalView(value)]));

export const canonicalText = (value: Value): string => decode(canonicalView(value));

/** Any value, to be asked about as a log's record is. */
export const inspect = (value: Value): Json => (value instanceof Json ? value : new Json(scan(canonical(value).bytes)));

/** The value as ordinary objects and arrays. */
export const plain = (value: Value): Plain => JSON.parse(canonicalText(value));

export function writeCanonical(out: ByteWriter, value: Value): void {
  if (typeof value === "string") writeString(out, value);
  else if (typeof value !== "object" || value === null) out.ascii(JSON.stringify(value));
  else if (value instanceof Canonical) out.copy(value.bytes);
  else if (value instanceof Json) writeJson(out, value);
  else if (Array.isArray(value)) writeList(out, value);
  else writeMembers(out, value as Members);
}

function writeString(out: ByteWriter, text: string): void {
  const bytes = out.reserve(text.length + 2);
  let at = out.length;
  bytes[at++] = QUOTE;
  for (let i = 0; i < text.length; i++) {
    const code = text.charCodeAt(i);
    if (code < 0x20 || code > 0x7e || code === QUOTE || code === 0x5c) {
      out.text(JSON.stringify(text.toWellFormed()));
      return;
    }
    bytes[at++] = code;
  }
  bytes[at++] = QUOTE;
  out.length = at;
}

function writeList(out: ByteWriter, items: readonly Value[]): void {
  out.byte(OPEN_LIST);
  for (let i = 0; i < items.length; i++) {
    if (i > 0) out.byte(COMMA);
    writeCanonical(out, items[i]!);
  }
  out.byte(CLOSE_LIST);
}

function writeMembers(out: ByteWriter, members: Members): void {
  const names = Object.keys(members);
  if (names.some((name, i) => i > 0 && name < names[i - 1]!)) names.sort();
  let separator = OPEN_OBJECT;
  for (const name of names) {
    const value = members[name];
    if (value === undefined) continue;
    out.byte(separator);
    separator = COMMA;
    writeString(out, name);
    out.byte(COLON);
    writeCanonical(out, value);
  }
  if (separator === OPEN_OBJECT) out.byte(OPEN_OBJECT);
  out.byte(CLOSE_OBJECT);
}

function writeJson(out: ByteWriter, json: Json): void {
  if (isTooDeep(json)) writeString(out, decode(json.source));
  else writeEntry(out, json.text, json.entry);
}

const isTooDeep = ({ text, entry }: Json): boolean =>
  !text.strict && text.depth > MAX_RECORDED_DEPTH && depthOf(text, entry) > MAX_RECORDED_DEPTH;

function depthOf({ bytes, tape }: Scanned, entry: number): number {
  const open: number[] = [];
  let deepest = 0;
  for (let at = entry; at < entry + tape[entry + SPAN]!; at += ENTRY) {
    while (open.length > 0 && open.at(-1)! <= at) open.pop();
    const first = bytes[tape[at + START]!];
    if (first === OPEN_OBJECT || first === OPEN_LIST) deepest = Math.max(deepest, open.push(at + tape[at + SPAN]!));
  }
  return deepest;
}

function writeEntry(out: ByteWriter, text: Scanned, entry: number): void {
  const { bytes, tape } = text;
  const start = tape[entry + START]!;
  const first = bytes[start];
  if (first === OPEN_OBJECT) {
    writeScannedMembers(out, text, sortedNames(text, entry));
  } else if (first === OPEN_LIST) {
    out.byte(OPEN_LIST);
    for (let at = entry + ENTRY; at < entry + tape[entry + SPAN]!; at += tape[at + SPAN]!) {
      if (at > entry + ENTRY) out.byte(COMMA);
      writeEntry(out, text, at);
    }
    out.byte(CLOSE_LIST);
  } else if (tape[entry + FLAGS]! & IRREGULAR) {
    if (first === QUOTE) respellString(out, text, entry);
    else writeCanonical(out, numberAt(text, entry));
  } else {
    out.copy(bytes, start, tape[entry + END]);
  }
}

/** Writes an object of those members, each given by the entry of its name. */
export function writeScannedMembers(out: ByteWriter, text: Scanned, names: readonly number[]): void {
  out.byte(OPEN_OBJECT);
  for (let i = 0; i < names.length; i++) {
    if (i > 0) out.byte(COMMA);
    writeEntry(out, text, names[i]!);
    out.byte(COLON);
    writeEntry(out, text, names[i]! + ENTRY);
  }
  out.byte(CLOSE_OBJECT);
}

/** The entries of an object's names, in the order of the text. */
export function namesOf({ tape }: Scanned, entry: number): number[] {
  const names: number[] = [];
  for (let at = entry + ENTRY; at < entry + tape[entry + SPAN]!; at += ENTRY + tape[at + ENTRY + SPAN]!) names.push(at);
  return names;
}

export const sortedNames = (text: Scanned, entry: number): number[] => sortNames(text, namesOf(text, entry));

/** Puts names in canonical order. Of equal names a recorder keeps the last. */
function sortNames(text: Scanned, names: number[]): number[] {
  let sorted = 1;
  while (sorted < names.length && compareNames(text, names[sorted - 1]!, names[sorted]!) < 0) sorted++;
  if (sorted >= names.length) return names;
  names.sort((a, b) => compareNames(text, a, b));
  const distinct = names.filter((name, i) => i === names.length - 1 || compareNames(text, name, names[i + 1]!) !== 0);
  if (text.strict && distinct.length < names.length) throw new JsonError("a member name is repeated");
  return distinct;
}

/** Orders by UTF-16 code unit, which bytes can tell only while both names are plain ASCII. */
function compareNames(text: Scanned, a: number, b: number): number {
  const { bytes, tape } = text;
  if (!((tape[a + FLAGS]! | tape[b + FLAGS]!) & ESCAPED)) {
    let i = tape[a + START]! + 1;
    let j = tape[b + START]! + 1;
    while (bytes[i] === bytes[j] && bytes[i] !== QUOTE) {
      i++;
      j++;
    }
    const left = bytes[i] === QUOTE ? 0 : bytes[i]!;
    const right = bytes[j] === QUOTE ? 0 : bytes[j]!;
    if (left < 0x80 || right < 0x80) return left - right;
  }
  const left = stringAt(text, a);
  const right = stringAt(text, b);
  return left < right ? -1 : left > right ? 1 : 0;
}
