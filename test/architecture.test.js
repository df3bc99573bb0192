import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { expect, test } from "vitest";
import { root } from "./support/cli.js";

const source = join(root, "src");
const layers = [
  ...readFileSync(join(root, "docs/how-it-works/architecture.md"), "utf8").matchAll(/^\| `src\/(\w+)\/`/gm),
].map(([, name]) => name);
const files = readdirSync(source, { recursive: true }).filter((name) => name.endsWith(".ts"));

/** Files at the top are for every layer, but for the library's entry, which gathers them all. */
const layerOf = (file) =>
  file.includes("/") ? layers.indexOf(file.split("/")[0]) : file === "index.ts" ? Infinity : -1;

const importsOf = (file) =>
  [...readFileSync(join(source, file), "utf8").matchAll(/(?:from |import\()"(\.[^"]+\.ts)"/g)].map(([, path]) =>
    relative(source, join(source, dirname(file), path)),
  );

test("the manual lists every folder", () => {
  expect(
    readdirSync(source)
      .filter((name) => !name.includes("."))
      .sort(),
  ).toEqual(layers.toSorted());
});

test("imports run one way, in the manual's order", () => {
  const imports = files.flatMap((file) => importsOf(file).map((imported) => [file, imported]));
  expect(imports.length).toBeGreaterThan(files.length);
  expect(imports.filter(([file, imported]) => layerOf(imported) > layerOf(file))).toEqual([]);
});

/** The files that a file imports, at any remove. */
function reachedFrom(file, imports = importsOf) {
  const reached = new Set(imports(file));
  for (const next of reached) for (const imported of imports(next)) reached.add(imported);
  return reached;
}

test("no file imports itself through others", () => {
  const known = new Map(files.map((file) => [file, importsOf(file)]));
  expect(files.filter((file) => reachedFrom(file, (from) => known.get(from)).has(file))).toEqual([]);
});

test("the four checks, with all that they import, are at most 2,000 lines", () => {
  const read = ["verify/four-checks.ts", ...reachedFrom("verify/four-checks.ts"), "lib/platform/node.ts"];
  expect(read).toContain("lib/json/scan.ts");
  const lines = read.map((file) => readFileSync(join(source, file), "utf8").match(/\n/g).length);
  expect(lines.reduce((sum, count) => sum + count)).toBeLessThanOrEqual(2000);
});
