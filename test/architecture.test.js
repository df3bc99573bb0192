import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { expect, test } from "vitest";
import { root } from "./support/cli.js";

const source = join(root, "src");
const layers = [...readFileSync(join(root, "docs/architecture.md"), "utf8").matchAll(/^\| `src\/(\w+)\/`/gm)].map(
  ([, name]) => name,
);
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
