// Events put aside until all that is withheld is known, since a copy can come before the text that was selected.
import { ByteWriter, concat, decode } from "../../lib/json/bytes.ts";
import { namesOf, writeScannedMembers } from "../../lib/json/canonical.ts";
import { indexOfSpelling, type Json, parseStrictly } from "../../lib/json/json.ts";
import { Lines } from "../../lib/json/lines.ts";
import { END, ENTRY, FLAGS, IRREGULAR, SPAN, START } from "../../lib/json/scan.ts";

/** Somewhere to put bytes aside. What is written is valid only during the call. */
export interface ByteStore {
  write(bytes: Uint8Array): void;
  read(): AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

export interface HeldEvent {
  seq: number;
  source: Uint8Array;
  /** Empty if it has none. */
  content: Uint8Array;
  /** As `relayIn` gave it. */
  relay: string | boolean;
}

const NEWLINE = 0x0a;
const CONTENT = ["content"];
const NOTHING = new Uint8Array(0);

export function writeWithoutContent(out: ByteWriter, { text, entry }: Json): void {
  const names = namesOf(text, entry).filter((name) => indexOfSpelling(text, name, CONTENT) < 0);
  writeScannedMembers(out, text, names);
}

/** Whether it is on one line, and spells its strings as canonical JSON does. */
function isPlain({ text: { tape }, entry, source }: Json): boolean {
  for (let at = entry; at < entry + tape[entry + SPAN]!; at += ENTRY) if (tape[at + FLAGS]! & IRREGULAR) return false;
  return !source.includes(NEWLINE);
}

/** Each event takes two lines: where its content lies, and its JSON. */
export class HeldEvents {
  readonly #store: ByteStore;
  readonly #out = new ByteWriter();

  constructor(store: ByteStore) {
    this.#store = store;
  }

  addWithoutContent(json: Json): void {
    this.#out.length = 0;
    this.#out.byte(NEWLINE);
    writeWithoutContent(this.#out, json);
    this.#out.byte(NEWLINE);
    this.#store.write(this.#out.view());
  }

  add(json: Json, content: Json, relay: HeldEvent["relay"]): void {
    const out = this.#out;
    out.length = 0;
    if (!isPlain(json)) {
      writeScannedMembers(out, json.text, namesOf(json.text, json.entry));
      json = parseStrictly(concat([out.view()]));
      content = json.get("content");
      out.length = 0;
    }
    const { tape } = json.text;
    const start = tape[json.entry + START]!;
    out.ascii(`${tape[content.entry + START]! - start} ${tape[content.entry + END]! - start} ${relay}\n`);
    out.copy(json.source);
    out.byte(NEWLINE);
    this.#store.write(out.view());
  }

  async read(each: (event: HeldEvent) => void): Promise<void> {
    let place: string[] = [];
    const lines = new Lines({
      line(source) {
        if (lines.count % 2 === 1) place = decode(source).split(" ");
        else {
          const [start, end, relay = "false"] = place;
          const content = end ? source.subarray(Number(start), Number(end)) : NOTHING;
          each({ seq: lines.count / 2, source, content, relay: relay === "true" || (relay !== "false" && relay) });
        }
      },
      oversized() {
        throw new RangeError("an event is too long to copy");
      },
    });
    for await (const chunk of this.#store.read()) lines.push(chunk);
  }
}
