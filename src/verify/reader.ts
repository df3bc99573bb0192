import { concat, encode } from "../lib/json/bytes.ts";
import type { Ahead } from "../lib/json/input.ts";
import { checkUtf8, Json, MAX_DEPTH, MAX_LINE_BYTES } from "../lib/json/json.ts";
import {
  CLOSE_LIST,
  CLOSE_OBJECT,
  COLON,
  COMMA,
  JsonError,
  OPEN_LIST,
  OPEN_OBJECT,
  QUOTE,
  type Scanned,
  scan,
  skipSpace,
  syntaxError,
} from "../lib/json/scan.ts";
import { ValueEnd } from "../lib/json/value-end.ts";
import { type UncheckedEvent, uncheckedEventOf } from "./event.ts";

/** An event lies inside the proof and its trace. */
export const MAX_EVENT_DEPTH = MAX_DEPTH - 2;
const LINE_FEED = 0x0a;
const MAX_MEMBERS = 32;
const LONG_VALUE_BYTES = 4 * 2 ** 20;
const BYTE_ORDER_MARK = [0xef, 0xbb, 0xbf];
const STREAMED_TRACE = new Json(scan(encode("[]")));

type Expecting =
  | "start"
  | "object"
  | "name"
  | "colon"
  | "value"
  | "first event"
  | "event"
  | "after event"
  | "after member"
  | "nothing";

/** Takes a proof apart as it streams by, in any layout: the events one at a time, the other members whole. */
export class ProofReader {
  readonly #onEvent: (event: UncheckedEvent, note?: string) => void;
  readonly #members = new Map<string, Json>();
  #events = 0;
  readonly #ahead: Ahead | undefined;
  #expecting: Expecting = "start";
  #name = "";
  #pending: Uint8Array[] = [];
  #pendingBytes = 0;
  #bytesRead = 0;
  /** A value that was cut short is scanned again only once it has doubled, which keeps long ones linear. */
  #retryAt = BYTE_ORDER_MARK.length;
  /** A scan can take eight times the memory of its text, so a long value is not scanned again until it is whole. */
  #longValue: ValueEnd | undefined;

  /** `note` is what another thread noted of the event, if one did. */
  constructor(onEvent: (event: UncheckedEvent, note?: string) => void, ahead?: Ahead) {
    this.#ahead = ahead;
    this.#onEvent = onEvent;
  }

  /** The place of the event that is being read. Undefined outside the trace. */
  get event(): number | undefined {
    return this.#expecting.endsWith("event") ? this.#events + 1 : undefined;
  }

  /** Gives the members, among which the trace stands as an empty list. Throws `JsonError` on bad syntax or size. */
  async read(chunks: AsyncIterable<Uint8Array>): Promise<Record<string, Json>> {
    for await (const chunk of chunks) {
      // What the last chunk left over is joined to a few lines only, which saves copying all of this one.
      const seam = this.#pendingBytes > 0 ? chunk.indexOf(LINE_FEED, this.#pendingBytes) + 1 : 0;
      if (seam > 0) this.#add(chunk.subarray(0, seam));
      this.#add(chunk.subarray(seam));
    }
    this.#readPending();
    if (this.#expecting === "nothing") return Object.fromEntries(this.#members);
    throw new JsonError(this.#expecting === "object" ? "the file is empty" : "the file is cut short");
  }

  #add(bytes: Uint8Array): void {
    this.#pending.push(bytes);
    this.#pendingBytes += bytes.length;
    const isDue = this.#longValue ? this.#longValue.reachedIn(bytes) : this.#pendingBytes >= this.#retryAt;
    if (isDue) this.#readPending();
    if (this.#longValue && this.#pendingBytes > MAX_LINE_BYTES) throw tooLong();
  }

  #readPending(): void {
    const bytes = this.#pending.length === 1 ? this.#pending[0]! : concat(this.#pending);
    let at = 0;
    if (this.#expecting === "start") {
      if (BYTE_ORDER_MARK.every((byte, i) => bytes[i] === byte)) at = BYTE_ORDER_MARK.length;
      this.#expecting = "object";
    }
    try {
      for (at = skipSpace(bytes, at); at < bytes.length; ) at = skipSpace(bytes, this.#step(bytes, at));
    } catch (error) {
      if (!(error instanceof JsonError && error.truncated)) throw error;
    }
    this.#bytesRead += at;
    this.#pendingBytes = bytes.length - at;
    this.#pending = at < bytes.length ? [bytes.subarray(at)] : [];
    this.#retryAt = Math.min(2 * this.#pendingBytes, MAX_LINE_BYTES + 1);
    if (this.#pendingBytes > MAX_LINE_BYTES) throw tooLong();
    const longValue = this.#pendingBytes > LONG_VALUE_BYTES ? new ValueEnd() : undefined;
    this.#longValue = longValue?.reachedIn(this.#pending[0]!) ? undefined : longValue;
  }

  /** Reads one token or value, and returns where it ends. */
  #step(bytes: Uint8Array, at: number): number {
    const byte = bytes[at];
    switch (this.#expecting) {
      case "start":
      case "object":
        if (byte !== OPEN_OBJECT) throw new JsonError("the file is not a JSON object in UTF-8");
        return this.#pass(at + 1, "name");
      case "name": {
        if (byte === CLOSE_OBJECT && this.#members.size === 0) return this.#pass(at + 1, "nothing");
        if (byte !== QUOTE) throw syntaxError(bytes, at);
        const name = wholeValue(scan(bytes.subarray(at), MAX_DEPTH));
        this.#beginMember(name.string()!);
        return this.#pass(at + name.length, "colon");
      }
      case "colon":
        if (byte !== COLON) throw syntaxError(bytes, at);
        return this.#pass(at + 1, "value");
      case "value": {
        const isTrace = this.#name === "trace" && byte === OPEN_LIST;
        const value = isTrace ? STREAMED_TRACE : wholeValue(scan(bytes.subarray(at), MAX_DEPTH - 1));
        this.#members.set(this.#name, value);
        return isTrace ? this.#pass(at + 1, "first event") : this.#pass(at + value.length, "after member");
      }
      case "first event":
        return byte === CLOSE_LIST ? this.#pass(at + 1, "after member") : this.#pass(at, "event");
      case "event":
        return this.#pass(this.#readEvent(bytes, at), "after event");
      case "after event":
        if (byte !== COMMA && byte !== CLOSE_LIST) throw syntaxError(bytes, at);
        return this.#pass(at + 1, byte === COMMA ? "event" : "after member");
      case "after member":
        if (byte !== COMMA && byte !== CLOSE_OBJECT) throw syntaxError(bytes, at);
        return this.#pass(at + 1, byte === COMMA ? "name" : "nothing");
      case "nothing":
        throw new JsonError("text follows the proof");
    }
  }

  #pass(end: number, next: Expecting): number {
    this.#expecting = next;
    return end;
  }

  #readEvent(bytes: Uint8Array, at: number): number {
    const rest = bytes.subarray(at);
    const ahead = this.#ahead?.scanOf(rest);
    const json = ahead ? new Json(ahead.text) : wholeValue(scan(rest, MAX_EVENT_DEPTH));
    this.#onEvent(uncheckedEventOf(json, this.#events + 1, this.#bytesRead + at), ahead?.note);
    this.#events++;
    return at + json.length;
  }

  #beginMember(name: string): void {
    if (this.#members.has(name)) throw new JsonError(`the member ${name.slice(0, 80)} is repeated`);
    if (this.#members.size >= MAX_MEMBERS) throw new JsonError("the file has members that no proof has");
    this.#name = name;
  }
}

/** The value that was scanned, if it is whole, within the limit, and UTF-8. */
function wholeValue(text: Scanned): Json {
  const value = new Json(text);
  // A number that ends with the chunk may go on in the next.
  if (value.length === text.bytes.length) throw syntaxError(text.bytes, value.length);
  if (value.length > MAX_LINE_BYTES) throw tooLong();
  checkUtf8(value.source);
  return value;
}

const tooLong = (): JsonError => new JsonError("a value is longer than 128 MiB");
