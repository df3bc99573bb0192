import { ByteWriter, decode } from "../../src/lib/json/bytes.ts";
import { entryDigestOf } from "../../src/model/events.ts";
import type { ProofEvent } from "../../src/verify/event.ts";
import { rereadEvent } from "../../src/verify/reread.ts";

const READ_BYTES = 4 * 2 ** 20;
const WINDOW_BYTES = 2 ** 20;
const WINDOWS_KEPT = 8;
const DIGEST_LENGTH = 64;

const changed = (): Error => new Error("The file has changed since it was verified. Open it again.");

const slice = async (file: Blob, start: number, length: number): Promise<Uint8Array> =>
  new Uint8Array(await file.slice(start, start + length).arrayBuffer());

/** Chromium refuses to read a file that has changed, but Firefox reads on. This notices, far more cheaply than a hash. */
function checksumOf(bytes: Uint8Array): number {
  const words = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  let [sum, at] = [0, 0];
  for (const last = bytes.length - 4; at <= last; at += 4)
    sum = Math.imul(sum ^ (sum >>> 15) ^ words.getInt32(at, true), 0x9e3779b1);
  for (; at < bytes.length; at++) sum = Math.imul(sum ^ bytes[at]!, 0x9e3779b1);
  return sum;
}

/** A file, for a verifier. The next part is read while it works. */
export async function* partsOf(file: Blob, onProgress: (share: number) => void): AsyncGenerator<Uint8Array> {
  for (let given = 0, next = slice(file, 0, READ_BYTES); given < file.size; ) {
    const part = await next;
    if (part.length === 0) throw changed();
    given += part.length;
    next = slice(file, given, READ_BYTES);
    next.catch(() => {}); // the verifier may stop before it
    yield part;
    onProgress(given / file.size);
  }
}

/** A proof's events, of which only the place and the hash are kept. Each is read again from the file when needed. */
export class EventFile {
  readonly #file: Blob;
  readonly #starts: number[] = [];
  readonly #lengths: number[] = [];
  readonly #checksums: number[] = [];
  readonly #digests = new ByteWriter();
  /** Substr8's events are translated, so they are not in the file as they are shown. Those files are small. */
  readonly #translated = new Map<number, ProofEvent>();
  readonly #windows = new Map<number, Promise<Uint8Array>>();
  #latest: { start: number; bytes: Uint8Array } = { start: 0, bytes: new Uint8Array() };

  constructor(file: Blob) {
    this.#file = file;
  }

  add(event: ProofEvent): void {
    const { seq, offset, json } = event;
    if (offset === undefined) return void this.#translated.set(seq, event);
    this.#starts.push(offset);
    this.#lengths.push(json.source.length);
    this.#checksums.push(checksumOf(json.source));
    this.#digests.ascii(entryDigestOf(event)!);
  }

  /** The event, if it is still the one that was verified. */
  async read(seq: number): Promise<ProofEvent> {
    const translated = this.#translated.get(seq);
    if (translated) return translated;
    const verified = decode(this.#digests.bytes, (seq - 1) * DIGEST_LENGTH, seq * DIGEST_LENGTH);
    const event = await this.source(seq).then(
      (bytes) => rereadEvent(bytes, seq, verified),
      () => undefined,
    );
    if (!event) throw changed();
    return event;
  }

  /** The event's bytes, checked only against accidents: good for finding it, but not for showing it. */
  async source(seq: number): Promise<Uint8Array> {
    const atHand = this.sourceAtHand(seq);
    if (atHand) return atHand;
    const [start, length] = [this.#starts[seq - 1]!, this.#lengths[seq - 1]!];
    const index = Math.floor(start / WINDOW_BYTES);
    if (start + length > (index + 1) * WINDOW_BYTES) return this.#checked(seq, await slice(this.#file, start, length));
    this.#latest = { start: index * WINDOW_BYTES, bytes: await this.#window(index) };
    const atLast = this.sourceAtHand(seq);
    if (!atLast) throw changed();
    return atLast;
  }

  /** The same with no wait, if the event lies in the window that was last used. */
  sourceAtHand(seq: number): Uint8Array | undefined {
    if (this.#translated.size > 0) return this.#translated.get(seq)!.json.source;
    const { start, bytes } = this.#latest;
    const from = this.#starts[seq - 1]! - start;
    const to = from + this.#lengths[seq - 1]!;
    return from >= 0 && to <= bytes.length ? this.#checked(seq, bytes.subarray(from, to)) : undefined;
  }

  #checked(seq: number, bytes: Uint8Array): Uint8Array {
    if (checksumOf(bytes) !== this.#checksums[seq - 1]) throw changed();
    return bytes;
  }

  /** The window after it is read meanwhile, since searching and scrolling both go forwards. */
  #window(index: number): Promise<Uint8Array> {
    for (let next = index; next <= index + 1; next++) {
      if (this.#windows.has(next)) continue;
      const bytes = slice(this.#file, next * WINDOW_BYTES, WINDOW_BYTES);
      bytes.catch(() => {}); // it may never be needed
      this.#windows.set(next, bytes);
    }
    const window = this.#windows.get(index)!;
    while (this.#windows.size > WINDOWS_KEPT) this.#windows.delete(this.#windows.keys().next().value!);
    return window;
  }
}
