// ASN.1's Basic Encoding Rules (X.690), as far as timestamps and certificates use them. Whatever is malformed throws.
import { concat, decode } from "./json/bytes.ts";
import { toHex } from "./platform/encodings.ts";

export const TAG = {
  boolean: 0x01,
  integer: 0x02,
  bits: 0x03,
  octets: 0x04,
  null: 0x05,
  oid: 0x06,
  utcTime: 0x17,
  generalizedTime: 0x18,
  sequence: 0x30,
  set: 0x31,
} as const;

const CONSTRUCTED = 0x20;
const LONG_TAG = 0x1f;
const LONG_LENGTH = 0x80;
const MAX_DEPTH = 64;

/** The tag of a member that is marked `[number]`, and has parts. */
export const marked = (number: number): number => 0xa0 | number;

export interface Element {
  tag: number;
  /** As it was encoded, with its tag and length. */
  bytes: Uint8Array;
  content: Uint8Array;
  parts: Element[];
}

const malformed = (): Error => new Error("its ASN.1 is malformed");

/** The one element that these bytes are. */
export function readBer(bytes: Uint8Array): Element {
  const element = firstIn(bytes, 0);
  if (element.bytes.length < bytes.length) throw malformed();
  return element;
}

function firstIn(bytes: Uint8Array, depth: number): Element {
  const [tag, short] = bytes;
  if (!tag || short === undefined || (tag & LONG_TAG) === LONG_TAG || depth > MAX_DEPTH) throw malformed();
  const start = 2 + Math.max(0, short - LONG_LENGTH);
  const length = short < LONG_LENGTH ? short : bytes.subarray(2, start).reduce((sum, byte) => sum * 256 + byte, 0);
  // Such an element has no length, and ends with two zeros.
  const isOpen = short === LONG_LENGTH;
  if (isOpen ? !(tag & CONSTRUCTED) : start + length > bytes.length) throw malformed();
  const rest = bytes.subarray(start, isOpen ? undefined : start + length);
  const parts: Element[] = [];
  let at = tag & CONSTRUCTED ? 0 : length;
  while (isOpen ? rest[at] !== 0 || rest[at + 1] !== 0 : at < length) {
    parts.push(firstIn(rest.subarray(at), depth + 1));
    at += parts.at(-1)!.bytes.length;
  }
  return { tag, bytes: bytes.subarray(0, start + at + (isOpen ? 2 : 0)), content: rest.subarray(0, at), parts };
}

export function required(element: Element | undefined, tag: number): Element {
  if (element?.tag !== tag) throw malformed();
  return element;
}

export const partsOf = (element: Element | undefined, tag: number = TAG.sequence): Element[] =>
  required(element, tag).parts;

export const tagged = (elements: Element[], tag: number): Element | undefined =>
  elements.find((element) => element.tag === tag);

/** A string of octets may come in pieces. */
export const octetsOf = (element: Element | undefined): Uint8Array =>
  element?.tag === (TAG.octets | CONSTRUCTED)
    ? concat(element.parts.map(octetsOf))
    : required(element, TAG.octets).content;

/** The first byte only counts the unused bits. */
export const bitsOf = (element: Element | undefined): Uint8Array => required(element, TAG.bits).content.subarray(1);

/** None that is used here may be negative. */
export function integerOf(element: Element | undefined, tag: number = TAG.integer): bigint {
  const { content } = required(element, tag);
  if (!(content[0]! < 0x80)) throw malformed();
  return BigInt(`0x${toHex(content)}`);
}

/** An absent one is false, which is the default of every one that is used here. */
export const isTrue = (element: Element | undefined): boolean =>
  element?.tag === TAG.boolean && element.content[0]! > 0;

export function oidOf(element: Element | undefined): string {
  const arcs = [0];
  for (const byte of required(element, TAG.oid).content) {
    arcs.push(arcs.pop()! * 128 + (byte & 0x7f));
    if (byte < 0x80) arcs.push(0);
  }
  if (arcs.pop() !== 0 || arcs.length === 0) throw malformed();
  const top = Math.min(Math.floor(arcs[0]! / 40), 2);
  return [top, arcs[0]! - 40 * top, ...arcs.slice(1)].join(".");
}

/** In milliseconds. RFC 3161 §2.4.2 and RFC 5280 §4.1.2.5 allow only UTC, with its seconds. */
export function timeOf(element: Element | undefined): number {
  const isShort = element?.tag === TAG.utcTime;
  const text = decode(required(element, isShort ? TAG.utcTime : TAG.generalizedTime).content);
  const century = isShort ? (text < "50" ? "20" : "19") : "";
  const found = /^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(?:\.(\d{1,3})\d*)?Z$/.exec(century + text);
  if (!found) throw malformed();
  const [, year, month, day, hour, minute, second, fraction = ""] = found;
  const iso = `${year}-${month}-${day}T${hour}:${minute}:${second}.${fraction.padEnd(3, "0")}Z`;
  if (new Date(iso).toJSON() !== iso) throw malformed();
  return Date.parse(iso);
}

/** For an element of under 128 bytes. */
export function writeBer(tag: number, ...contents: ArrayLike<number>[]): Uint8Array {
  const content = contents.flatMap((part) => Array.from(part));
  if (content.length >= LONG_LENGTH) throw new RangeError("writeBer: expected under 128 bytes");
  return Uint8Array.of(tag, content.length, ...content);
}
