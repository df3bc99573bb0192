// Runs each page's examples in order, as one shell would, from a scratch folder. A fence's words say what it is:
//   `sh run`, `js run`   must succeed (`exit=N` expects another status)
//   `… file=NAME`        is saved under that name
//   `text output`        each line is in the output of the example before it; … stands for anything
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { bin, root, scratch } from "./support/cli.js";
import { thorough } from "./support/thorough.js";

const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const pages = [
  "README.md",
  ...readdirSync(join(root, "docs"), { recursive: true }).map((name) => `docs/${name}`),
].filter((name) => name.endsWith(".md"));

/** These take as long as all the other pages together. */
const LONG_EXAMPLES = /\/(audit|debugging|frameworks|gate)\.md$/;

const fencesOf = (text) =>
  [...text.matchAll(/^```(\w+)(.*)\n([\s\S]*?)^```$/gm)].map(([, language, words, code]) => ({
    language,
    words,
    code,
  }));

/** A folder in which the package is installed, with the repository's examples and a home of its own. */
function installed() {
  const [home, cwd] = [scratch(), scratch()];
  mkdirSync(join(home, "bin"));
  for (const name of Object.keys(manifest.bin)) symlinkSync(bin(name), join(home, "bin", name));
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(root, join(cwd, "node_modules/runproof"));
  symlinkSync(join(root, "examples"), join(cwd, "examples"));
  return {
    cwd,
    encoding: "utf8",
    env: { HOME: home, TMPDIR: scratch(), PATH: `${join(home, "bin")}:${process.env.PATH}` },
  };
}

const pattern = (line) =>
  new RegExp(
    line
      .trim()
      .replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")
      .replaceAll("…", ".*"),
  );

/** A page's anchors, as GitHub makes them of its headings. */
const anchorsOf = (path) =>
  [...readFileSync(path, "utf8").matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test("the README leads to every page", () => {
  const readme = readFileSync(join(root, "README.md"), "utf8");
  expect(pages.filter((page) => page.startsWith("docs/") && !readme.includes(`(${page})`))).toEqual([]);
});

describe.each([...pages, "CHANGELOG.md"])("%s", (page) => {
  const text = readFileSync(join(root, page), "utf8");

  test("links lead somewhere", () => {
    const broken = [...text.matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].filter(([, path, anchor]) => {
      const target = path ? join(root, dirname(page), path) : join(root, page);
      return !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
    });
    expect(broken.map(([link]) => link)).toEqual([]);
  });

  if (!fencesOf(text).some(({ words }) => /\brun\b/.test(words))) return;
  (LONG_EXAMPLES.test(page) ? thorough : test)("the examples work", () => {
    const options = installed();
    let output = "";
    let exported = "";
    for (const { language, words, code } of fencesOf(text)) {
      const file = /file=(\S+)/.exec(words)?.[1];
      if (file) {
        mkdirSync(dirname(join(options.cwd, file)), { recursive: true });
        writeFileSync(join(options.cwd, file), code);
      } else if (words.includes("output")) {
        for (const line of code.trimEnd().split("\n")) expect(output).toMatch(pattern(line));
      } else if (/\brun\b/.test(words)) {
        const script = language === "js" ? 'node --input-type=module -e "$0"' : code;
        const result = spawnSync(
          "bash",
          ["-ec", `${exported}\ntrap 'export -p >"$HOME/exported"; pwd >"$HOME/folder"' EXIT\n${script}`, code],
          options,
        );
        output = result.stdout + result.stderr;
        expect(result.status, `${code}\n${output}`).toBe(Number(/exit=(\d+)/.exec(words)?.[1] ?? 0));
        exported = readFileSync(join(options.env.HOME, "exported"), "utf8");
        options.cwd = readFileSync(join(options.env.HOME, "folder"), "utf8").trimEnd();
      }
    }
  });
});
