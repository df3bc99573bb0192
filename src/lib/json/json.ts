import { isUtf8 } from "#platform";
import { decode, encode } from "./bytes.ts";
import { checkNumber, keepNumber } from "./numbers.ts";
import {
  bitOf,
  END,
  ENTRY,
  ESCAPED,
  FLAGS,
  IRREGULAR,
  JsonError,
  markOf,
  OPEN_LIST,
  OPEN_OBJECT,
  QUOTE,
  type Scanned,
  SPAN,
  START,
  scan,
  skipSpace,
} from "./scan.ts";

/** The most that one line or event may take, read or written. */
export const MAX_LINE_BYTES = 128 * 2 ** 20;

/** A verifier refuses anything nested deeper. */
export const MAX_DEPTH = 256;

export type JsonKind = "object" | "list" | "string" | "number" | "boolean" | "null";

/**
 * A value inside JSON text, read only as far as it is asked. Asking never fails on the wrong shape: a member that
 * is not there is `ABSENT`, so `record.get("a").get("b").string()` is safe on any input.
 */
export class Json {
  // Declared only: V8 makes faster code for a field that has never held `undefined`.
  declare readonly text: Scanned;
  declare readonly entry: number;
  private decoded: string | undefined = undefined;

  constructor(text: Scanned, entry = text.root) {
    this.text = text;
    this.entry = entry;
  }

  get kind(): JsonKind {
    switch (this.firstByte) {
      case OPEN_OBJECT:
        return "object";
      case OPEN_LIST:
        return "list";
      case QUOTE:
        return "string";
      case 0x74:
      case 0x66:
        return "boolean";
      case 0x6e:
        return "null";
      default:
        return "number";
    }
  }

  /** There, and not null. */
  get present(): boolean {
    return this.firstByte !== 0x6e;
  }

  /** This value's own text. */
  get source(): Uint8Array {
    const { bytes, tape } = this.text;
    return bytes.subarray(tape[this.entry + START], tape[this.entry + END]);
  }

  /** How many bytes its text has. */
  get length(): number {
    return this.text.tape[this.entry + END]! - this.text.tape[this.entry + START]!;
  }

  private get firstByte(): number {
    return this.text.bytes[this.text.tape[this.entry + START]!]!;
  }

  /** The member of that name; the last, if there are several. */
  get(name: string): Json {
    const { text, entry } = this;
    const { bytes, tape } = text;
    if (bytes[tape[entry + START]!] !== OPEN_OBJECT) return ABSENT;
    const mark = markOfName(name);
    if ((tape[entry + FLAGS]! & bitOf(mark)) === 0) return ABSENT;
    const stop = entry + tape[entry + SPAN]!;
    let found = -1;
    for (let at = entry + ENTRY; at < stop; at += ENTRY + tape[at + ENTRY + SPAN]!) {
      if (mayHave(tape[at + FLAGS]!, mark) && spells(text, at, name)) found = at + ENTRY;
    }
    return found < 0 ? ABSENT : new Json(text, found);
  }

  /** `get` for each of the names, in one pass over the object. A strict reading refuses a repeat of one. */
  pick<const Names extends readonly string[]>(names: Names): { [At in keyof Names]: Json } {
    const picked = names.map(() => ABSENT);
    const marks = names.map(markOfName);
    const { text, entry } = this;
    const { tape } = text;
    const stop = this.firstByte === OPEN_OBJECT ? entry + tape[entry + SPAN]! : 0;
    for (let at = entry + ENTRY; at < stop; at += ENTRY + tape[at + ENTRY + SPAN]!) {
      const flags = tape[at + FLAGS]!;
      let i = 0;
      while (i < marks.length && !(mayHave(flags, marks[i]!) && spells(text, at, names[i]!))) i++;
      if (i === marks.length) continue;
      if (text.strict && picked[i] !== ABSENT) throw new JsonError(`the member ${names[i]} is repeated`);
      picked[i] = new Json(text, at + ENTRY);
    }
    return picked as { [At in keyof Names]: Json };
  }

  /** Whether the member is there, even as null. */
  has(name: string): boolean {
    return this.get(name) !== ABSENT;
  }

  /** This value if it is present, else the other. */
  or(other: Json): Json {
    return this.present ? this : other;
  }

  /** Whether this is that ASCII string, or that boolean. */
  is(expected: string | boolean): boolean {
    if (typeof expected === "boolean") return this.firstByte === (expected ? 0x74 : 0x66);
    return this.firstByte === QUOTE && spells(this.text, this.entry, expected);
  }

  /** `is(head + tail)`, without the cost of joining them. */
  isJoined(head: string, tail: string): boolean {
    const { bytes, tape } = this.text;
    const start = tape[this.entry + START]! + 1;
    if (this.firstByte !== QUOTE || tape[this.entry + FLAGS]! & ESCAPED) return this.is(head + tail);
    const fits = tape[this.entry + END]! - 1 - start === head.length + tail.length;
    return fits && startsWith(bytes, start, head) && startsWith(bytes, start + head.length, tail);
  }

  /** Whether this is a string that starts with that plain ASCII text. A long string is not decoded to tell. */
  startsWith(prefix: string): boolean {
    const { bytes, tape } = this.text;
    if (this.firstByte !== QUOTE) return false;
    if (tape[this.entry + FLAGS]! & IRREGULAR) return stringAt(this.text, this.entry).startsWith(prefix);
    return startsWith(bytes, tape[this.entry + START]! + 1, prefix);
  }

  string(): string | undefined {
    if (this.firstByte === QUOTE) this.decoded ??= stringAt(this.text, this.entry);
    return this.decoded;
  }

  number(): number | undefined {
    const value = this.kind === "number" ? numberAt(this.text, this.entry) : undefined;
    return typeof value === "number" ? value : undefined;
  }

  /** A list's items; none for anything else. */
  items(): Json[] {
    return this.firstByte === OPEN_LIST ? this.children() : [];
  }

  /** An object's members, in the order of the text; none for anything else. */
  members(): [name: string, value: Json][] {
    const children = this.firstByte === OPEN_OBJECT ? this.children() : [];
    const members: [string, Json][] = [];
    for (let i = 0; i < children.length; i += 2) members.push([children[i]!.string()!, children[i + 1]!]);
    return members;
  }

  /** The members of an object but those named. */
  without(...names: string[]): Record<string, Json> {
    return Object.fromEntries(this.members().filter(([name]) => !names.includes(name)));
  }

  /** The JSON that a string holds, as tool arguments often are. Anything else is itself. */
  unwrap(): Json {
    const inner = this.string();
    return (inner !== undefined && tryParse(encode(inner))) || this;
  }

  private children(): Json[] {
    const { tape } = this.text;
    const stop = this.entry + tape[this.entry + SPAN]!;
    const children: Json[] = [];
    for (let at = this.entry + ENTRY; at < stop; at += tape[at + SPAN]!) children.push(new Json(this.text, at));
    return children;
  }
}

/** What stands for a member that is not there. It is written as null. */
export const ABSENT: Json = new Json(scan(encode("null")));

/**
 * A recorder's reading: undefined unless the bytes are one JSON value. Nothing asked of the result throws.
 * `scanned` is their scan, if another thread has made it.
 */
export function tryParse(bytes: Uint8Array, scanned?: Scanned): Json | undefined {
  try {
    return whole(scanned ?? scan(isUtf8(bytes) ? bytes : encode(decode(bytes))));
  } catch (error) {
    if (error instanceof JsonError) return undefined;
    throw error;
  }
}

/**
 * A verifier's reading. It throws `JsonError` on bad syntax, encoding or depth at once, and on a duplicate name, a
 * lone surrogate or an inexact number when that part is read or put in canonical form.
 */
export function parseStrictly(bytes: Uint8Array): Json {
  checkUtf8(bytes);
  return whole(scan(bytes, MAX_DEPTH));
}

export function checkUtf8(bytes: Uint8Array): void {
  if (!isUtf8(bytes)) throw new JsonError("not valid UTF-8");
}

function whole(text: Scanned): Json {
  if (skipSpace(text.bytes, text.tape[text.root + END]!) < text.bytes.length) {
    throw new JsonError("text follows the JSON");
  }
  return new Json(text);
}

const markOfName = (name: string): number =>
  name === "" ? 0 : markOf(name.length, name.charCodeAt(0), name.charCodeAt(name.length - 1));

/** Whether a name with these flags may be one with that mark. */
const mayHave = (flags: number, mark: number): boolean => flags === mark || (flags & ESCAPED) !== 0;

function spells(text: Scanned, entry: number, ascii: string): boolean {
  const { bytes, tape } = text;
  const start = tape[entry + START]! + 1;
  const length = tape[entry + END]! - 1 - start;
  if (tape[entry + FLAGS]! & ESCAPED) return length <= 6 * ascii.length && stringAt(text, entry) === ascii;
  return length === ascii.length && startsWith(bytes, start, ascii);
}

/** Which of those ASCII texts the string at that entry is, or -1. */
export const indexOfSpelling = (text: Scanned, entry: number, texts: readonly string[]): number =>
  texts.findIndex((ascii) => spells(text, entry, ascii));

function startsWith(bytes: Uint8Array, start: number, ascii: string): boolean {
  for (let i = ascii.length - 1; i >= 0; i--) if (bytes[start + i] !== ascii.charCodeAt(i)) return false;
  return true;
}

export function stringAt({ bytes, tape, strict }: Scanned, entry: number): string {
  const start = tape[entry + START]!;
  const end = tape[entry + END]!;
  const flags = tape[entry + FLAGS]!;
  if (!(flags & ESCAPED)) return decode(bytes, start + 1, end - 1);
  const value: string = JSON.parse(decode(bytes, start, end));
  if (!(flags & IRREGULAR) || value.isWellFormed()) return value;
  if (strict) throw new JsonError("a string holds a lone surrogate");
  return value.toWellFormed();
}

export function numberAt({ bytes, tape, strict }: Scanned, entry: number): number | string {
  const start = tape[entry + START]!;
  const end = tape[entry + END]!;
  if (tape[entry + FLAGS]! & IRREGULAR) return (strict ? checkNumber : keepNumber)(decode(bytes, start, end));
  const negative = bytes[start] === 0x2d;
  let value = 0;
  for (let i = negative ? start + 1 : start; i < end; i++) value = value * 10 + (bytes[i]! - 0x30);
  return negative ? -value : value;
}
