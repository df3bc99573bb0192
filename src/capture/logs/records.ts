import { sha256 } from "#platform";
import { ByteWriter, decode } from "../../lib/json/bytes.ts";
import type { Value } from "../../lib/json/canonical.ts";
import type { Ahead } from "../../lib/json/input.ts";
import { type Json, MAX_LINE_BYTES, tryParse } from "../../lib/json/json.ts";
import { isSpace, type LineHandler, Lines, type Oversized, trim } from "../../lib/json/lines.ts";
import { CLOSE_LIST, CLOSE_OBJECT, OPEN_LIST, OPEN_OBJECT, QUOTE } from "../../lib/json/scan.ts";

const NUL = 0;
const LINE_FEED = 0x0a;

interface RecordHandler {
  record(record: Json): void;
  unreadable(text: Value): void;
}

/** Turns a log's lines into JSON objects: one on a line, one indented over many lines, or a list of them. */
export class Records implements LineHandler {
  readonly #handler: RecordHandler;
  readonly #ahead: Ahead | undefined;
  /** The lines so far of an indented document, in one buffer: a list of short lines would take many times their size. */
  #document: ByteWriter | undefined;

  constructor(handler: RecordHandler, ahead?: Ahead) {
    this.#ahead = ahead;
    this.#handler = handler;
  }

  line(raw: Uint8Array): void {
    const line = trim(raw, NUL);
    if (line.length === 0) return;
    const alone = line.length === 1 ? line[0] : undefined;
    if (this.#document) {
      const indented = isSpace(raw[0]!);
      if (indented || alone === CLOSE_OBJECT || alone === CLOSE_LIST) {
        this.#hold(line);
        if (!indented || this.#document.length > MAX_LINE_BYTES) this.end();
        return;
      }
      this.end();
    }
    if (alone === OPEN_OBJECT || alone === OPEN_LIST) this.#hold(line);
    else this.#read(line);
  }

  oversized(line: Oversized): void {
    this.end();
    this.#handler.unreadable(line);
  }

  /** Reads what is held as one document or, if it is none, line by line. */
  end(): void {
    const held = this.#document?.view();
    if (!held) return;
    this.#document = undefined;
    const document = held.length <= MAX_LINE_BYTES && tryParse(held);
    if (document) this.#deliver(document);
    else new Lines({ line: (line) => this.#read(line), oversized: (line) => this.oversized(line) }).push(held);
  }

  #hold(line: Uint8Array): void {
    this.#document ??= new ByteWriter();
    this.#document.copy(line);
    this.#document.byte(LINE_FEED);
  }

  #read(line: Uint8Array): void {
    if (line[0] !== OPEN_OBJECT && !mayHoldRecord(line)) return;
    const value = tryParse(line, this.#ahead?.scanOf(line)?.text);
    if (value) this.#deliver(value);
    else this.#unreadable(line);
  }

  #deliver(value: Json): void {
    for (const item of value.kind === "list" ? value.items() : [value]) {
      if (item.kind === "object") this.#handler.record(item);
      else if (mayHoldRecord(item.source)) this.#unreadable(item.source);
    }
  }

  #unreadable(text: Uint8Array): void {
    this.#handler.unreadable(fitsAsText(text) ? decode(text) : { bytes: text.length, sha256: sha256(text) });
  }
}

/** A member's name and the start of its value, or the end of an object. */
const PIECE_OF_RECORD = /"\s?:\s?(["[\d\\-]|true|false|null)|"[\]}]*}$/;

/** Tells a record, or what is left of one that has lost its start, from a banner or other plain text. */
const mayHoldRecord = (text: Uint8Array): boolean =>
  text.includes(OPEN_OBJECT) || (text.includes(QUOTE) && PIECE_OF_RECORD.test(decode(text)));

/** JSON spells a control character in up to six bytes, and a crash can leave a record with megabytes of NUL in it. */
function fitsAsText(line: Uint8Array): boolean {
  let length = line.length;
  for (let i = 0; i < line.length && length <= MAX_LINE_BYTES; i++) if (line[i]! < 0x20) length += 5;
  return length <= MAX_LINE_BYTES;
}
