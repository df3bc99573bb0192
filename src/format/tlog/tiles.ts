// The tree as C2SP tiles (c2sp.org/tlog-tiles): 256 hashes each, every one the root of 256^level entries.
import { concat } from "../../lib/json/bytes.ts";
import { fromHex, toHex } from "../../lib/platform/encodings.ts";
import { EMPTY_ROOT, nodeHash, type Range, rootOf, splitOf } from "./merkle.ts";

export const TILE_WIDTH = 256;
const HASH_BYTES = 32;

/** Level `"entries"` is the bundle of entries beside a tile of level 0. */
export interface TileId {
  level: number | "entries";
  index: number;
  width: number;
}

/** How many hashes a tile has in a tree of that size: 0 if it is not there yet. */
export const widthAt = (level: number, index: number, size: number): number =>
  Math.max(0, Math.min(TILE_WIDTH, Math.floor(size / TILE_WIDTH ** level) - index * TILE_WIDTH));

export function tilePath({ level, index, width }: TileId): string {
  const digits = String(index);
  const groups = digits.padStart(3 * Math.ceil(digits.length / 3), "0").replace(/\d{3}(?=\d)/g, "x$&/");
  return `tile/${level}/${groups}${width < TILE_WIDTH ? `.p/${width}` : ""}`;
}

/** Undefined unless this is exactly how the path of some tile is written. */
export function parseTilePath(path: string): TileId | undefined {
  const [, level, groups = "", width = TILE_WIDTH] =
    /^tile\/(entries|\d\d?)\/([x\d/]{3,23})(?:\.p\/([1-9]\d*))?$/.exec(path) ?? [];
  const tile = {
    level: level === "entries" ? level : Number(level),
    index: Number(groups.replace(/\D/g, "")),
    width: Number(width),
  } as const;
  return level !== undefined && tilePath(tile) === path ? tile : undefined;
}

export const encodeTile = (hashes: readonly string[]): Uint8Array => fromHex(hashes.join(""));

export const decodeTile = (bytes: Uint8Array): string[] =>
  toHex(bytes).match(new RegExp(`.{${2 * HASH_BYTES}}`, "g")) ?? [];

export const encodeBundle = (entries: readonly Uint8Array[]): Uint8Array =>
  concat(entries.flatMap((entry) => [Uint8Array.of(entry.length >> 8, entry.length & 0xff), entry]));

/** Undefined if it is cut short. */
export function decodeBundle(bytes: Uint8Array): Uint8Array[] | undefined {
  const entries: Uint8Array[] = [];
  for (let at = 0; at < bytes.length; ) {
    const end = at + 2 + ((bytes[at]! << 8) | (bytes[at + 1] ?? 0));
    if (end > bytes.length) return undefined;
    entries.push(bytes.subarray(at + 2, end));
    at = end;
  }
  return entries;
}

/** Gives at least `width` hashes of a tile. Nothing that it gives is to be believed until a proof of it verifies. */
export type TileReader = (tile: TileId & { level: number }) => Promise<readonly string[]>;

/** The root of a range that `inclusionRanges` or `consistencyRanges` named, in a tree of that size. */
export async function rootOfRange([start, end]: Range, size: number, read: TileReader): Promise<string> {
  let level = 0;
  while ((end - start) % TILE_WIDTH ** (level + 1) === 0) level++;
  const [first, count] = [start / TILE_WIDTH ** level, (end - start) / TILE_WIDTH ** level];
  const [index, offset] = [Math.floor(first / TILE_WIDTH), first % TILE_WIDTH];
  if (offset + count <= TILE_WIDTH) {
    return rootOf(await read({ level, index, width: widthAt(level, index, size) }), [offset, offset + count]);
  }
  const split = splitOf([start, end]);
  return nodeHash(await rootOfRange([start, split], size, read), await rootOfRange([split, end], size, read));
}

/** The right edge of a tree: the unfinished tile of each level, which is all that appending needs. */
export class Edge {
  size: number;
  readonly #partial: string[][];

  static async read(size: number, read: TileReader): Promise<Edge> {
    const partial: string[][] = [];
    for (let level = 0; TILE_WIDTH ** level <= size; level++) {
      const index = Math.floor(size / TILE_WIDTH ** (level + 1));
      const width = widthAt(level, index, size);
      partial.push(width === 0 ? [] : (await read({ level, index, width })).slice(0, width));
    }
    return new Edge(size, partial);
  }

  constructor(size = 0, partial: string[][] = []) {
    this.size = size;
    this.#partial = partial;
  }

  /** Adds leaf hashes, and returns each tile that gained any, as it now is. */
  append(leaves: readonly string[]): { level: number; index: number; hashes: readonly string[] }[] {
    const changed = new Map<string[], { level: number; index: number; hashes: string[] }>();
    for (const leaf of leaves) {
      for (let [level, hash] = [0, leaf]; ; level++) {
        const hashes = this.#partial[level] ?? [];
        changed.set(hashes, { level, index: Math.floor(this.size / TILE_WIDTH ** (level + 1)), hashes });
        const full = hashes.push(hash) === TILE_WIDTH;
        this.#partial[level] = full ? [] : hashes;
        if (!full) break;
        hash = rootOf(hashes);
      }
      this.size++;
    }
    return [...changed.values()];
  }

  /** What the levels below leave over is one more, smaller, subtree at the right of each level. */
  get root(): string {
    let below: string[] = [];
    for (const hashes of this.#partial) if (hashes.length > 0) below = [rootOf([...hashes, ...below])];
    return below[0] ?? EMPTY_ROOT;
  }
}
