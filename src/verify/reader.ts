import { concat, encode } from "../lib/json/bytes.ts";
import { checkUtf8, Json, MAX_DEPTH } from "../lib/json/json.ts";
import { MAX_LINE_BYTES } from "../lib/json/lines.ts";
import {
  CLOSE_LIST,
  CLOSE_OBJECT,
  COLON,
  COMMA,
  END,
  JsonError,
  OPEN_LIST,
  OPEN_OBJECT,
  QUOTE,
  scan,
  skipSpace,
  syntaxError,
} from "../lib/json/scan.ts";
import { ValueEnd } from "../lib/json/value-end.ts";

const MAX_MEMBERS = 32;
const LONG_VALUE_BYTES = 4 * 2 ** 20;
const BYTE_ORDER_MARK = [0xef, 0xbb, 0xbf];
const STREAMED_TRACE = new Json(scan(encode("[]")));
const NOT_A_PROOF =
  "this is JSON Lines, not a proof. `runproof import` seals a log, and `din-receipt-verify` checks receipts";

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
  /** The members so far. The trace stands here as an empty list. */
  readonly members = new Map<string, Json>();
  readonly #onEvent: (event: Json, offset: number) => void;
  #expecting: Expecting = "start";
  #name = "";
  #pending: Uint8Array[] = [];
  #pendingBytes = 0;
  #bytesRead = 0;
  /** A value that was cut short is scanned again only once it has doubled, which keeps long ones linear. */
  #retryAt = BYTE_ORDER_MARK.length;
  /** A scan can take eight times the memory of its text, so a long value is not scanned again until it is whole. */
  #longValue: ValueEnd | undefined;

  constructor(onEvent: (event: Json, offset: number) => void) {
    this.#onEvent = onEvent;
  }

  /** Whether the place being read is inside the trace. */
  get inTrace(): boolean {
    return this.#expecting.endsWith("event");
  }

  /** Throws `JsonError`, as `end` does. */
  push(chunk: Uint8Array): void {
    this.#pending.push(chunk);
    this.#pendingBytes += chunk.length;
    if (this.#longValue ? this.#longValue.reachedIn(chunk) : this.#pendingBytes >= this.#retryAt) this.#readPending();
    if (this.#longValue && this.#pendingBytes > MAX_LINE_BYTES) throw tooLong();
  }

  end(): void {
    this.#readPending();
    if (this.#expecting === "nothing") return;
    throw new JsonError(this.#expecting === "object" ? "the file is empty" : "the file is cut short");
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
    const expect = (wanted: number, next: Expecting): number => {
      if (byte !== wanted) throw syntaxError(bytes, at);
      this.#expecting = next;
      return at + 1;
    };
    switch (this.#expecting) {
      case "start":
      case "object":
        if (byte !== OPEN_OBJECT) throw new JsonError("the file is not a JSON object in UTF-8");
        return expect(OPEN_OBJECT, "name");
      case "name":
        if (byte !== QUOTE) throw syntaxError(bytes, at);
        return this.#value(bytes, at, 1, "colon", (name) => this.#beginMember(name.string()!));
      case "colon":
        return expect(COLON, "value");
      case "value":
        if (this.#name !== "trace" || byte !== OPEN_LIST) {
          return this.#value(bytes, at, 1, "after member", (value) => this.members.set(this.#name, value));
        }
        this.members.set(this.#name, STREAMED_TRACE);
        return expect(OPEN_LIST, "first event");
      case "first event":
      case "event":
        if (this.#expecting === "first event" && byte === CLOSE_LIST) return expect(CLOSE_LIST, "after member");
        return this.#value(bytes, at, 2, "after event", (event) => this.#onEvent(event, this.#bytesRead + at));
      case "after event":
        return byte === COMMA ? expect(COMMA, "event") : expect(CLOSE_LIST, "after member");
      case "after member":
        return byte === COMMA ? expect(COMMA, "name") : expect(CLOSE_OBJECT, "nothing");
      case "nothing":
        throw new JsonError(this.members.has("trace") ? "text follows the proof" : NOT_A_PROOF);
    }
  }

  #value(bytes: Uint8Array, at: number, depth: number, next: Expecting, take: (value: Json) => void): number {
    const text = scan(bytes.subarray(at), MAX_DEPTH - depth);
    const end = at + text.tape[text.root + END]!;
    // A number that ends with the chunk may go on in the next.
    if (end === bytes.length) throw syntaxError(bytes, end);
    if (end - at > MAX_LINE_BYTES) throw tooLong();
    const value = new Json(text);
    checkUtf8(value.source);
    take(value);
    this.#expecting = next;
    return end;
  }

  #beginMember(name: string): void {
    if (this.members.has(name)) throw new JsonError(`the member ${name.slice(0, 80)} is repeated`);
    if (this.members.size >= MAX_MEMBERS) throw new JsonError("the file has members that no proof has");
    this.#name = name;
  }
}

const tooLong = (): JsonError => new JsonError("a value is longer than 128 MiB");
