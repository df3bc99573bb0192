import { ByteWriter, concat, decode } from "../../src/lib/json/bytes.ts";
import { entryDigestOf } from "../../src/model/events.ts";
import type { ProofEvent } from "../../src/verify/event.ts";
import { rereadEvent } from "../../src/verify/reread.ts";

const PART_BYTES = 4 * 2 ** 20;
const PARTS_KEPT = 3;
const CHUNK_BYTES = 2 ** 18;
const NEWLINE = 0x0a;
const DIGEST_LENGTH = 64;

const changed = (): Error => new Error("The file has changed since it was verified. Open it again.");

const partOf = async (file: Blob, index: number): Promise<Uint8Array> =>
  new Uint8Array(await file.slice(index * PART_BYTES, (index + 1) * PART_BYTES).arrayBuffer());

const mix = (sum: number, word: number): number => Math.imul(((sum << 13) | (sum >>> 19)) ^ word, 0x9e3779b1);

/**
 * Chromium refuses to read a file that has changed, but Firefox reads on. This notices, far more cheaply than a hash.
 * It keeps four sums, which a processor works on at once.
 */
function checksumOf(part: Uint8Array): number {
  const words = new Int32Array(part.buffer, 0, 4 * (part.length >>> 4));
  let [a, b, c, d] = [0, 0, 0, 0];
  for (let at = 0; at < words.length; at += 4) {
    a = mix(a, words[at]!);
    b = mix(b, words[at + 1]!);
    c = mix(c, words[at + 2]!);
    d = mix(d, words[at + 3]!);
  }
  return [a, b, c, d, ...part.subarray(words.byteLength)].reduce(mix, part.length);
}

/** A file, for a verifier. The next part is read while it works. */
export async function* partsOf(file: Blob, onProgress: (share: number) => void): AsyncGenerator<Uint8Array> {
  for (let index = 0, next = partOf(file, 0); index * PART_BYTES < file.size; index++) {
    const part = await next;
    const end = index * PART_BYTES + part.length;
    if (part.length < PART_BYTES && end < file.size) throw changed();
    next = partOf(file, index + 1);
    next.catch(() => {}); // the verifier may stop before it
    yield part;
    onProgress(end / file.size);
  }
}

/** A proof's events, of which only the place and the hash are kept. Each is read again from the file when needed. */
export class EventFile {
  readonly #file: Blob;
  readonly #starts: number[] = [];
  readonly #lengths: number[] = [];
  /** One for each part of the file. */
  readonly #checksums: number[] = [];
  readonly #digests = new ByteWriter();
  /** Substr8's events are translated, so they are not in the file as they are shown. Those files are small. */
  readonly #translated = new Map<number, ProofEvent>();
  readonly #parts = new Map<number, Promise<Uint8Array>>();
  #latest: { start: number; bytes: Uint8Array } = { start: 0, bytes: new Uint8Array() };

  constructor(file: Blob) {
    this.#file = file;
  }

  /** The file, for the verifier whose events are added. */
  async *parts(onProgress: (share: number) => void): AsyncGenerator<Uint8Array> {
    for await (const part of partsOf(this.#file, onProgress)) {
      this.#checksums.push(checksumOf(part));
      // The verifier copies a chunk that starts in the middle of an event, so these end with a line where they can.
      for (let from = 0, to = 0; from < part.length; from = to) {
        to = part.indexOf(NEWLINE, from + CHUNK_BYTES) + 1 || part.length;
        yield part.subarray(from, to);
      }
    }
  }

  add(event: ProofEvent): void {
    const { seq, offset, json } = event;
    if (offset === undefined) return void this.#translated.set(seq, event);
    this.#starts.push(offset);
    this.#lengths.push(json.source.length);
    this.#digests.ascii(entryDigestOf(event)!);
  }

  /** The event, if it is still the one that was verified. */
  async read(seq: number): Promise<ProofEvent> {
    const translated = this.#translated.get(seq);
    if (translated) return translated;
    const verified = decode(this.#digests.bytes, (seq - 1) * DIGEST_LENGTH, seq * DIGEST_LENGTH);
    const event = rereadEvent(await this.source(seq), seq, verified);
    if (!event) throw changed();
    return event;
  }

  /** The event's bytes, checked only against accidents: good for finding it, but not for showing it. */
  async source(seq: number): Promise<Uint8Array> {
    const atHand = this.sourceAtHand(seq);
    if (atHand) return atHand;
    const start = this.#starts[seq - 1]!;
    const end = start + this.#lengths[seq - 1]!;
    const pieces: Uint8Array[] = [];
    for (let index = Math.floor(start / PART_BYTES); index * PART_BYTES < end; index++) {
      const part = { start: index * PART_BYTES, bytes: await this.#part(index) };
      pieces.push(part.bytes.subarray(Math.max(start - part.start, 0), end - part.start));
      this.#latest = part;
    }
    return concat(pieces);
  }

  /** The same with no wait, if the event lies in the part that was last used. */
  sourceAtHand(seq: number): Uint8Array | undefined {
    if (this.#translated.size > 0) return this.#translated.get(seq)!.json.source;
    const { start, bytes } = this.#latest;
    const from = this.#starts[seq - 1]! - start;
    const to = from + this.#lengths[seq - 1]!;
    return from >= 0 && to <= bytes.length ? bytes.subarray(from, to) : undefined;
  }

  /** The part after it is read meanwhile, since searching and scrolling both go forwards. */
  #part(index: number): Promise<Uint8Array> {
    for (const wanted of [index, index + 1]) {
      const part = this.#parts.get(wanted) ?? this.#reread(wanted);
      part.catch(() => {}); // it may never be needed
      this.#parts.delete(wanted);
      this.#parts.set(wanted, part);
    }
    for (const oldest of [...this.#parts.keys()].slice(0, -PARTS_KEPT)) this.#parts.delete(oldest);
    return this.#parts.get(index)!;
  }

  async #reread(index: number): Promise<Uint8Array> {
    const part = await partOf(this.#file, index).catch(() => undefined);
    if (!part || checksumOf(part) !== this.#checksums[index]) throw changed();
    return part;
  }
}
