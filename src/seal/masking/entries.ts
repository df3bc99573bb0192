// Questions about the entries of scanned JSON that is canonical, and so has no white space.
import { decode } from "../../lib/json/bytes.ts";
import { Json, stringAt } from "../../lib/json/json.ts";
import {
  COLON,
  COMMA,
  END,
  ENTRY,
  OPEN_LIST,
  OPEN_OBJECT,
  QUOTE,
  type Scanned,
  SPAN,
  START,
} from "../../lib/json/scan.ts";

export const isName = ({ bytes, tape }: Scanned, entry: number): boolean => bytes[tape[entry + END]!] === COLON;

export function isContainer({ bytes, tape }: Scanned, entry: number): boolean {
  const first = bytes[tape[entry + START]!];
  return first === OPEN_OBJECT || first === OPEN_LIST;
}

/** A string's content, or a number as it is written. */
export function textAt(text: Scanned, entry: number): string | undefined {
  if (isContainer(text, entry)) return undefined;
  const source = new Json(text, entry).source;
  return source[0] === QUOTE ? stringAt(text, entry) : decode(source);
}

/** The value that a string gives a name to: as a member's name, a flag in a list, or `{"name": …, "value": …}`. */
export function entryNamedBy(text: Scanned, entry: number, name: string): number | undefined {
  const next = entry + ENTRY;
  if (isName(text, entry)) return next;
  if (text.bytes[text.tape[entry + END]!] !== COMMA || !/^[\w.-]{1,64}$/.test(name)) return undefined;
  if (!isName(text, next)) return name.startsWith("--") ? next : undefined;
  if (textAt(text, next) === "value") return next + ENTRY;
  return /^(key|name)$/.test(textAt(text, entry - ENTRY) ?? "") ? laterMember(text, next, "value") : undefined;
}

/** A member's value, looking on from one of the same object's names. */
function laterMember(text: Scanned, from: number, wanted: string): number | undefined {
  for (let name = from; ; ) {
    const value = name + ENTRY;
    if (textAt(text, name) === wanted) return value;
    if (text.bytes[text.tape[value + END]!] !== COMMA) return undefined;
    name = value + (isContainer(text, value) ? text.tape[value + SPAN]! : ENTRY);
  }
}

/** An entry, with the strings on either side of it if it is an item of a list. */
export function stringsBeside(text: Scanned, entry: number): number[] {
  const { bytes, tape, root } = text;
  const isItem = (at: number): boolean =>
    bytes[tape[at + START]!] === QUOTE && bytes[tape[at + START]! - 1] !== COLON && !isName(text, at);
  const joinsNext = (at: number): boolean => bytes[tape[at + END]!] === COMMA && isItem(at) && isItem(at + ENTRY);
  let first = entry;
  while (first > root && joinsNext(first - ENTRY)) first -= ENTRY;
  const entries = [first];
  for (let at = first; joinsNext(at); at += ENTRY) entries.push(at + ENTRY);
  return entries;
}
