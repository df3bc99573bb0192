import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  consistencyRanges,
  inclusionRanges,
  leafHash,
  rootOf,
  verifyConsistency,
  verifyInclusion,
} from "../../src/format/tlog/merkle.ts";
import { openNote, parseNoteKey } from "../../src/format/tlog/note.ts";
import { Edge, parseTilePath, rootOfRange, tilePath } from "../../src/format/tlog/tiles.ts";
import { describeOutside, outside } from "../support/needs.js";

const hex = (base64) => Buffer.from(base64 ?? "", "base64").toString("hex");
const leavesOf = (count) => Array.from({ length: count }, (_, n) => leafHash(Buffer.from(`entry ${n}`)));
const flipped = (hash) => (hash[0] === "0" ? "1" : "0") + hash.slice(1);
const spoilt = (proof) => [
  ...proof.map((hash, i) => proof.with(i, flipped(hash))),
  [...proof, "0".repeat(64)],
  ...(proof.length > 0 ? [proof.slice(1), proof.slice(0, -1)] : []),
];

describeOutside("the public vectors", () => {
  const text = (name) => readFileSync(join(outside, "vectors/standards", name), "utf8");
  const cases = (name) => Object.entries(JSON.parse(text(`merkle/${name}.json`)));

  test("roots", () => {
    const { leavesHex, rootHexBySize } = JSON.parse(text("merkle/roots.json"));
    const leaves = leavesHex.map((leaf) => leafHash(Buffer.from(leaf, "hex")));
    expect(rootHexBySize.map((_, size) => rootOf(leaves.slice(0, size)))).toEqual(rootHexBySize);
  });

  test.each(cases("inclusion"))("inclusion %s", (_, { leafIdx, treeSize, root, leafHash, proof, wantErr }) => {
    expect(verifyInclusion(hex(leafHash), leafIdx, (proof ?? []).map(hex), { size: treeSize, root: hex(root) })).toBe(
      !wantErr,
    );
  });

  test.each(cases("consistency"))("consistency %s", (_, { size1, size2, root1, root2, proof, wantErr }) => {
    expect(
      verifyConsistency({ size: size1, root: hex(root1) }, { size: size2, root: hex(root2) }, (proof ?? []).map(hex)),
    ).toBe(!wantErr);
  });

  test.each(["c2sp", "two-signers"])("the note %s", async (name) => {
    const [note, key] = [text(`signed-note/${name}.note`), parseNoteKey(text(`signed-note/${name}.vkey`).trim())];
    const opened = await Promise.all([openNote(note, [key]), openNote(`x${note}`, [key]), openNote(note, [])]);
    const statuses = opened.map(({ status }) => status);
    expect(statuses).toEqual(["verified", "invalid", "unknown key"]);
  });
});

describe("every index and size up to 33", () => {
  const leaves = leavesOf(33);
  const treeOf = (size) => ({ size, root: rootOf(leaves, [0, size]) });
  const proofOf = (ranges) => ranges.map((range) => rootOf(leaves, range));
  const pairs = leaves.flatMap((_, last) => leaves.slice(0, last + 1).map((_, index) => [index, last + 1]));

  test("inclusion holds, and fails for a wrong index or a spoilt path", () => {
    for (const [index, size] of pairs) {
      const proof = proofOf(inclusionRanges(index, size));
      expect([index, index + 1].map((at) => verifyInclusion(leaves[index], at, proof, treeOf(size)))).toEqual([
        true,
        false,
      ]);
      for (const bad of spoilt(proof)) expect(verifyInclusion(leaves[index], index, bad, treeOf(size))).toBe(false);
    }
  });

  test("consistency holds, and fails for a spoilt path or a shrunk or rewritten tree", () => {
    for (const [index, size] of pairs) {
      const [older, newer] = [treeOf(index + 1), treeOf(size)];
      const proof = proofOf(consistencyRanges(older.size, size));
      expect(verifyConsistency(older, newer, proof)).toBe(true);
      expect(verifyConsistency({ ...older, root: flipped(older.root) }, newer, proof)).toBe(false);
      expect(verifyConsistency(newer, older, proof)).toBe(older.size === size);
      for (const bad of spoilt(proof)) expect(verifyConsistency(older, newer, bad)).toBe(false);
    }
  });

  test("an inner node is no leaf", () => {
    const inner = Buffer.from(leaves[0] + leaves[1], "hex");
    expect(verifyInclusion(leafHash(inner), 0, [rootOf(leaves, [2, 4])], { size: 2, root: treeOf(4).root })).toBe(
      false,
    );
  });
});

test("tiles give the same roots and proofs as the leaves do, across three levels", async () => {
  const leaves = leavesOf(70_000);
  const tiles = new Map();
  const read = async ({ level, index, width }) => tiles.get(`${level}/${index}`).slice(0, width);
  let older;
  for (const size of [1, 255, 256, 257, 513, 65_535, 65_536, 65_537, 65_793, 70_000]) {
    const edge = await Edge.read(older?.size ?? 0, read);
    for (const { level, index, hashes } of edge.append(leaves.slice(edge.size, size)))
      tiles.set(`${level}/${index}`, hashes);
    const tree = { size, root: rootOf(leaves, [0, size]) };
    const proofOf = (ranges) => Promise.all(ranges.map((range) => rootOfRange(range, size, read)));
    expect(edge.root).toBe(tree.root);
    for (const index of [0, size >> 1, size - 1])
      expect(verifyInclusion(leaves[index], index, await proofOf(inclusionRanges(index, size)), tree)).toBe(true);
    if (older) expect(verifyConsistency(older, tree, await proofOf(consistencyRanges(older.size, size)))).toBe(true);
    older = tree;
  }
});

test("a tile has one path", () => {
  const tile = { level: 1, index: 1_234_067, width: 17 };
  expect([tilePath(tile), parseTilePath("tile/1/x001/x234/067.p/17")]).toEqual(["tile/1/x001/x234/067.p/17", tile]);
  const others = [
    "tile/0/5",
    "tile/00/005",
    "tile/0/x000/005",
    "tile/0/005.p/0",
    "tile/0/005.p/256",
    "tile/0/005.p/300",
    "tile/x/005",
  ];
  expect(others.filter(parseTilePath)).toEqual([]);
});
