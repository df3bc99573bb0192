import { ByteWriter, decode } from "../../src/json/bytes.ts";
import { parseStrictly } from "../../src/json/json.ts";
import { examine } from "../../src/proof/examine.ts";
import type { ProofEvent } from "../../src/proof/result.ts";

/** No larger than the verifier's own slices, so that it takes each chunk whole. */
const CHUNK_BYTES = 512 * 1024;
const READ_BYTES = 8 * CHUNK_BYTES;
const WINDOWS_KEPT = 4;
const DIGEST_LENGTH = 64;

const changed = (): Error => new Error("The file has changed since it was verified. Open it again.");

/** A proof's events, of which only the place and the hash are kept. Each is read again from the file when needed. */
export class EventFile {
  readonly #file: Blob;
  readonly #starts: number[] = [];
  readonly #lengths: number[] = [];
  readonly #digests = new ByteWriter();
  /** Substr8's events are translated, so they are not in the file as they are shown. Those files are small. */
  readonly #translated = new Map<number, ProofEvent>();
  readonly #windows: { start: number; bytes: Uint8Array }[] = [];
  readonly #placeOfRead = new WeakMap<ArrayBufferLike, number>();
  #given = 0;

  constructor(file: Blob) {
    this.#file = file;
  }

  /** The file, for the verifier. The next part is read while it works. */
  async *chunks(onProgress: (share: number) => void): AsyncGenerator<Uint8Array> {
    const { size } = this.#file;
    for (let next = this.#slice(0, READ_BYTES); this.#given < size; ) {
      const read = await next;
      if (read.length === 0) throw changed();
      this.#placeOfRead.set(read.buffer, this.#given);
      next = this.#slice(this.#given + read.length, READ_BYTES);
      next.catch(() => {}); // the verifier may stop before it
      for (let start = 0; start < read.length; start += CHUNK_BYTES) {
        const chunk = read.subarray(start, start + CHUNK_BYTES);
        this.#given += chunk.length;
        yield chunk;
      }
      onProgress(this.#given / size);
    }
  }

  add(event: ProofEvent): void {
    const hash = event.json.get("entry_hash").string();
    if (hash === undefined) return void this.#translated.set(event.seq, event);
    // The event is a view of one of our reads, or of a copy that ends with the last byte that the verifier was given.
    const { buffer, byteOffset, length } = event.json.source;
    this.#starts.push((this.#placeOfRead.get(buffer) ?? this.#given - buffer.byteLength) + byteOffset);
    this.#lengths.push(length);
    this.#digests.ascii(hash.slice(-DIGEST_LENGTH));
  }

  /** The event, if it is still the one that was verified. */
  async read(seq: number): Promise<ProofEvent> {
    const translated = this.#translated.get(seq);
    if (translated) return translated;
    try {
      const json = parseStrictly(await this.source(seq));
      const { link, ...examined } = examine(json);
      const verified = decode(this.#digests.bytes, (seq - 1) * DIGEST_LENGTH, seq * DIGEST_LENGTH);
      if (link.faults.length === 0 && link.entry === verified) return { seq, json, ...examined };
    } catch {
      // Whatever now stands there, it is not the event.
    }
    throw changed();
  }

  /** The event's bytes, unchecked: good for finding it, but not for showing it. */
  async source(seq: number): Promise<Uint8Array> {
    const translated = this.#translated.get(seq);
    if (translated) return translated.json.source;
    const [start, length] = [this.#starts[seq - 1]!, this.#lengths[seq - 1]!];
    let window = this.#windows.find((kept) => start >= kept.start && start + length <= kept.start + kept.bytes.length);
    if (!window) {
      window = { start, bytes: await this.#slice(start, Math.max(length, 2 * CHUNK_BYTES)) };
      this.#windows.unshift(window);
      this.#windows.splice(WINDOWS_KEPT);
    }
    return window.bytes.subarray(start - window.start, start - window.start + length);
  }

  async #slice(start: number, length: number): Promise<Uint8Array> {
    return new Uint8Array(await this.#file.slice(start, start + length).arrayBuffer());
  }
}
