import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { PathPatterns } from "../../src/review/gate/path-patterns.ts";
import { repository } from "./support.js";

test("a list of patterns covers the files that git would ignore", () => {
  const names = ["a", "b", "A", "ab", ".a", "a.b", "(a)", "[a]", "a b", "a+", "!a", "#a", "$a", "a|b", "*", "{a}", "é"];
  const wild = [
    "*",
    "**",
    "?",
    "a*",
    "*.b",
    "[ab]",
    "[!a]",
    "[a-c]?",
    "\\[a\\]",
    "\\!a",
    "\\#a",
    "\\*",
    "a\\ b",
    "a**b",
  ];
  const joined = (parts, maxLength) =>
    fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength }).map((all) => all.join("/"));
  const pattern = fc
    .tuple(
      fc.constantFrom("", "", "", "!"),
      fc.constantFrom("", "", "/"),
      // A policy has its own comments, and git's `?` stands for one byte of a letter that has two.
      joined([...names.filter((name) => !/[#é]/.test(name)), ...wild, ...wild], 2),
      fc.constantFrom("", "", "/", " "),
    )
    .map((parts) => parts.join(""));
  const lists = fc.sample(fc.array(pattern, { minLength: 1, maxLength: 4 }), { seed: 1, numRuns: 400 });
  const paths = fc.sample(joined(names.slice(0, -1), 3), { seed: 2, numRuns: 150 });

  // Each list gets a folder of its own, so that git is asked once.
  const { folder, env } = repository();
  for (const [at, list] of lists.entries()) {
    mkdirSync(join(folder, `${at}`));
    writeFileSync(join(folder, `${at}/.gitignore`), `${list.join("\n")}\n`);
  }
  const input = lists.flatMap((_, at) => paths.map((path) => `${at}/${path}\0`)).join("");
  const args = ["-c", "core.ignoreCase=false", "check-ignore", "--no-index", "--stdin", "-z"];
  const ignored = new Set(spawnSync("git", args, { cwd: folder, env, input, encoding: "utf8" }).stdout.split("\0"));
  expect(ignored.size).toBeGreaterThan(5000);
  for (const [at, list] of lists.entries()) {
    const patterns = new PathPatterns(list);
    const differing = paths.filter((path) => Boolean(patterns.covering(path)) !== ignored.has(`${at}/${path}`));
    expect(differing, list.join("\n")).toEqual([]);
  }
});

test.each([
  ["app/(admin)/", "app/(admin)/page.tsx"],
  ["*.{pem,key}", "a/b.key"],
  ["./src/a", "src/a"],
  ["#notes#", "#notes#"],
])("%s covers %s", (pattern, path) => expect(new PathPatterns([pattern]).covering(path)).toBe(pattern));
