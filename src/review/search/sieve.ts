// Rules out the proofs that cannot hold a text, so that a search reads only the rest. A proof's sieve is a Bloom filter of
// every four characters in a row that it has. It is cut into pages, and one question reads one page of each proof.
import { crc32 } from "node:zlib";
import type { CacheTable, Pages } from "../../store/cache/table.ts";

const FIELDS = ["text", "tool", "command", "read", "changed"] as const;

export type Field = (typeof FIELDS)[number];

/** Texts that a proof must all have in that field. */
export type Need = { field: Field; texts: string[] };

/** How a proof's pages are found. Each starts with the tag, so that no page is taken for another proof's. */
export type SieveKey = { pages: number; tag: number };

const GRAM = 4;
const GRAM_BITS = 24;
const SPACE = 0x20;
const [TAG_BYTES, FILTER_BYTES, PAGE_BYTES] = [6, 246, 256];
/** With these, fewer than one question in 100 wrongly finds a gram that is not there. */
const [GRAMS_A_PAGE, PROBES] = [180, 5];
/** Each costs about as much as reading one proof in vain. */
const MOST_ASKED = 6;

/** How a letter is spelt must not depend on its neighbours, as a last sigma does. */
export function folded(text: string): string {
  const lower = text.toLowerCase().normalize();
  return lower.includes("ς") ? lower.replaceAll("ς", "σ") : lower;
}

/** Stands for the ends of a name, which may be shorter than a gram. */
export const framed = (name: string): string => `\0\0${name}\0`;

const hashOf = (bits: number): number => Math.imul(bits, 0x9e3779b1) >>> (32 - GRAM_BITS);

/** A phrase of common words has only common grams, so the two that meet at a space also count as one `joint`. */
function eachGram(field: Field, text: string, take: (gram: number, joint: boolean) => void): void {
  // Each letter's low byte is enough, and bytes are quicker to walk than a string.
  const letters = Buffer.from(folded(text), "latin1");
  const seed = Math.imul(FIELDS.indexOf(field), 0x2545f491);
  let before = 0;
  let window = 0;
  for (let at = 0; at < letters.length; at++) {
    before = (before << 8) | (window >>> 24);
    window = (window << 8) | letters[at]!;
    if (at >= GRAM - 1) take(hashOf(window ^ seed), false);
    if ((before & 0xff) === SPACE && at >= 2 * GRAM - 1)
      take(hashOf(Math.imul(before, 0x27d4eb2f) + (window ^ seed)), true);
  }
}

const pageOf = (gram: number, pages: number): number => ((gram * pages) / 2 ** GRAM_BITS) >>> 0;

function bitOf(gram: number, probe: number): number {
  const mixed = Math.imul(gram ^ (probe << GRAM_BITS), 0x85ebca6b);
  return 8 * TAG_BYTES + ((Math.imul(mixed ^ (mixed >>> 15), 0xc2b2ae35) >>> 1) % (8 * FILTER_BYTES));
}

/** One is used for many proofs in turn, since its table of the grams seen is large. */
export class SieveWriter {
  readonly #seen = new Uint8Array(2 ** GRAM_BITS / 8);
  #grams: number[] = [];

  readonly #take = (gram: number): void => {
    if (this.#seen[gram >> 3]! & (1 << (gram & 7))) return;
    this.#seen[gram >> 3]! |= 1 << (gram & 7);
    this.#grams.push(gram);
  };

  add(field: Field, text: string): void {
    eachGram(field, text, this.#take);
  }

  clear(): void {
    for (const gram of this.#grams) this.#seen[gram >> 3] = 0;
    this.#grams = [];
  }

  /** `digest` is hex, and stands for all that was added. */
  finish(digest: string): { key: SieveKey; pages: Pages } {
    const count = 2 ** Math.ceil(Math.log2(Math.max(1, this.#grams.length / GRAMS_A_PAGE)));
    const [bytes, tag] = [Buffer.alloc(count * PAGE_BYTES), Number.parseInt(digest.slice(0, 2 * TAG_BYTES), 16)];
    for (const gram of this.#grams) {
      const start = pageOf(gram, count) * PAGE_BYTES;
      for (let probe = 0; probe < PROBES; probe++) {
        const bit = bitOf(gram, probe);
        bytes[start + (bit >> 3)]! |= 1 << (bit & 7);
      }
    }
    for (let start = 0; start < bytes.length; start += PAGE_BYTES) {
      bytes.writeUIntBE(tag, start, TAG_BYTES);
      bytes.writeUInt32BE(sumOf(bytes, start), start + TAG_BYTES + FILTER_BYTES);
    }
    return { key: { pages: count, tag }, pages: { count, bytes } };
  }
}

const sumOf = (bytes: Buffer, start: number): number => crc32(bytes.subarray(start, start + TAG_BYTES + FILTER_BYTES));

const spread = (grams: Set<number>): number[] =>
  [...grams].filter((_, at) => at % Math.ceil(grams.size / MOST_ASKED) === 0);

/** The proofs that may meet the need. Only a sound page rules one out, so damage costs time and never a match. */
export function sift<Proof extends { sieve: SieveKey }>(table: CacheTable, proofs: Proof[], need: Need): Proof[] {
  const [joints, grams] = [new Set<number>(), new Set<number>()];
  for (const text of need.texts) eachGram(need.field, text, (gram, joint) => (joint ? joints : grams).add(gram));
  const left = new Map<number, Proof>();
  const sizes = new Set<number>();
  for (const proof of proofs) {
    left.set(proof.sieve.tag, proof);
    sizes.add(proof.sieve.pages);
  }
  for (const gram of [...spread(joints), ...spread(grams)]) {
    const bits = Array.from({ length: PROBES }, (_, probe) => bitOf(gram, probe));
    for (const count of sizes) {
      if (left.size > 0) ruleOut(left, table.pages(count + pageOf(gram, count)), bits);
    }
  }
  return [...left.values()];
}

function ruleOut(left: Map<number, unknown>, bytes: Buffer, bits: number[]): void {
  for (let start = 0; start + PAGE_BYTES <= bytes.length; start += PAGE_BYTES) {
    let probe = 0;
    while (probe < PROBES && bytes[start + (bits[probe]! >> 3)]! & (1 << (bits[probe]! & 7))) probe++;
    if (probe === PROBES) continue;
    const tag = bytes.readUIntBE(start, TAG_BYTES);
    if (left.has(tag) && sumOf(bytes, start) === bytes.readUInt32BE(start + TAG_BYTES + FILTER_BYTES)) left.delete(tag);
  }
}
