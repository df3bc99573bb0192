import { expect, test } from "vitest";
import { leaked, readRows } from "../../bench/masking.js";
import { scratch } from "../support/cli.js";

test("no listed secret reaches the proof", () => {
  const rows = readRows();
  expect(rows.length).toBeGreaterThan(60);
  expect(leaked(rows, scratch())).toEqual([]);
});

test("the measurement sees a secret that is left, even in part", () => {
  const rows = [
    { secret: "Zq8vLm2Xw9RtK4pB", command: "cat notes", output: "Zq8vLm2Xw9RtK4pB" },
    { secret: "Hd3nWc7Ys5Ga\nand its rest", command: "cat notes", output: "DB_PASSWORD=Hd3nWc7Ys5Ga\nand its rest" },
  ];
  expect(leaked(rows, scratch())).toEqual(rows);
});
