// The Merkle tree of RFC 9162 §2.1. Hashes are hex. Sizes may pass 2^32, so nothing here shifts bits.
import { sha256 } from "#platform";
import { concat } from "../../lib/json/bytes.ts";
import { fromHex } from "../../lib/platform/encodings.ts";

/** The entries from `start` up to `end`, as one subtree. */
export type Range = [start: number, end: number];

export const EMPTY_ROOT = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

export const leafHash = (entry: Uint8Array): string => sha256(concat([Uint8Array.of(0), entry]));

export const nodeHash = (left: string, right: string): string => sha256(fromHex(`01${left}${right}`));

/** Where a range of two or more divides: after the largest power of two below its length. */
export function splitOf([start, end]: Range): number {
  let left = 1;
  while (2 * left < end - start) left *= 2;
  return start + left;
}

export function rootOf(hashes: readonly string[], [start, end]: Range = [0, hashes.length]): string {
  if (end - start < 2) return end > start ? hashes[start]! : EMPTY_ROOT;
  const split = splitOf([start, end]);
  return nodeHash(rootOf(hashes, [start, split]), rootOf(hashes, [split, end]));
}

/** The subtrees whose roots prove that an entry is in a tree, from the leaf upward. */
export function inclusionRanges(index: number, size: number): Range[] {
  const ranges: Range[] = [];
  for (let [start, end] = [0, size]; end - start > 1; ) {
    const split = splitOf([start, end]);
    ranges.unshift(index < split ? [split, end] : [start, split]);
    [start, end] = index < split ? [start, split] : [split, end];
  }
  return ranges;
}

/** The subtrees whose roots prove that a tree grew from an older one, for 0 < `oldSize` ≤ `size`. */
export function consistencyRanges(oldSize: number, size: number): Range[] {
  const ranges: Range[] = [];
  let [start, end] = [0, size];
  while (end > oldSize) {
    const split = splitOf([start, end]);
    ranges.unshift(oldSize <= split ? [split, end] : [start, split]);
    [start, end] = oldSize <= split ? [start, split] : [split, end];
  }
  return start === 0 ? ranges : [[start, end], ...ranges];
}

export interface Tree {
  size: number;
  root: string;
}

const isSize = (size: number): boolean => Number.isSafeInteger(size) && size >= 0;
const areHashes = (hashes: readonly string[]): boolean => hashes.every((hash) => /^[0-9a-f]{64}$/.test(hash));

/** `leaf` must be recomputed from the entry, and the size must be signed with the root. */
export function verifyInclusion(leaf: string, index: number, proof: readonly string[], { size, root }: Tree): boolean {
  if (!isSize(index) || !isSize(size) || index >= size || !areHashes([leaf, ...proof])) return false;
  const ranges = inclusionRanges(index, size);
  const climb = (hash: string, [start]: Range, step: number): string =>
    start > index ? nodeHash(hash, proof[step]!) : nodeHash(proof[step]!, hash);
  return proof.length === ranges.length && ranges.reduce(climb, leaf) === root;
}

/** An empty older tree has no proof, and is refused: a caller with no checkpoint yet has nothing to check. */
export function verifyConsistency(older: Tree, newer: Tree, proof: readonly string[]): boolean {
  if (!isSize(older.size) || !isSize(newer.size) || older.size === 0 || older.size > newer.size) return false;
  if (older.size === newer.size) return proof.length === 0 && older.root === newer.root;
  const ranges = consistencyRanges(older.size, newer.size);
  if (proof.length !== ranges.length || !areHashes([older.root, ...proof])) return false;
  // The climb starts at the subtree that ends the older tree. Where that is all of it, the proof leaves it out.
  const given = ranges[0]![1] === older.size;
  let [oldHash, newHash] = given ? [proof[0]!, proof[0]!] : [older.root, older.root];
  for (let step = given ? 1 : 0; step < ranges.length; step++) {
    const isNew = ranges[step]![0] >= older.size;
    newHash = isNew ? nodeHash(newHash, proof[step]!) : nodeHash(proof[step]!, newHash);
    if (!isNew) oldHash = nodeHash(proof[step]!, oldHash);
  }
  return oldHash === older.root && newHash === newer.root;
}
