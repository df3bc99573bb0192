import fc from "fast-check";
import { expect, test } from "vitest";
import { Fold } from "../../src/capture/kernel/fold.ts";
import { FoldedPaths } from "../../src/capture/kernel/folded-paths.ts";
import { joinWords, splitWords } from "../../src/format/kernel.ts";
import { mayCoverBelow } from "../../src/review/gate/folded-folder.ts";
import { PathPatterns } from "../../src/review/gate/path-patterns.ts";
import { bash, refusals } from "../gate/support.js";
import { ownHome } from "../support/proofs.js";
import { RULES } from "./support.js";

const git = { head: null, tree: "t", changed: {} };

function judge(members, policy, { by = "call", context = { kernel: "whole" } } = {}) {
  const saw = { type: "kernel_saw", by, call_seq: 2, home: "/home/user", ...members };
  return refusals([bash("make"), saw], policy, { git, context });
}

test("a build of 50,000 processes stays small, passes the starter's rules, and hides nothing from them", async () => {
  ownHome();
  const fold = new Fold();
  for (let n = 0; n < 12_500; n++) {
    const [source, object] = [`src/part${n % 40}/file${n}.c`, `build/part${n % 40}/file${n}.o`];
    const lines = [`sh -c cc${n}`, `cc -c ${source} -o ${object}`, `rm -f ${object}.d`, `git -C src log -1 ${source}`];
    for (const line of lines) fold.programs.add({ words: line.split(" "), exit_code: 0 });
    for (const path of [source, `~/.cargo/registry/crate${n}/lib.rs`]) fold.read.add(path);
    for (const path of [object, `build/.tmp${n}/`]) fold.changed.add(path);
    for (const folder of ["node_modules", "~/.cargo/registry"]) fold.changed.add(`${folder}/p${n}/.github/FUNDING.yml`);
  }
  const members = () => fold.members((word) => word);
  expect(members().programs.reduce((sum, { times = 1 }) => sum + times, 0)).toBe(50_000);
  expect(JSON.stringify(members()).length).toBeLessThan(150_000);
  expect(await judge(members(), RULES)).toBe("");

  for (const policy of [
    { commands: { deny: ["rm -rf"] } },
    { commands: { deny: ["git log*--all"] } },
    { commands: { allow: ["make", "cc -c", "rm", "git"] } },
    { reads: { deny: ["secrets/"] } },
    { changes: { deny: ["build/part7/*.o"], allow: ["*"] } },
    { changes: { allow: ["src/"] } },
  ])
    expect(await judge(members(), policy), JSON.stringify(policy)).toMatch(/cannot be decided|is denied/);

  fold.programs.add({ words: ["git", "push", "--force"] });
  fold.read.add("src/part3/.env");
  fold.changed.add("build/.github/ci.yml");
  expect((await judge(members(), RULES)).match(/^\w+/gm).sort()).toEqual(["changes", "commands", "reads"]);
});

test("a pattern that covers a path may cover whatever stands for it", () => {
  const name = fc.constantFrom("a", "src", ".env", ".env.local", "k.pem", ".k.pem", "x.tar.gz", ".github", "b.c");
  const part = fc.oneof(name, fc.constantFrom("*", "**", "*.pem", ".env*", "*env", "?.c", "[a.]*", "*.{gz,c}", "k.*"));
  const joined = (parts) => fc.array(parts, { minLength: 1, maxLength: 3 }).map((all) => all.join("/"));
  const pattern = fc.tuple(fc.constantFrom("", "/"), joined(part), fc.constantFrom("", "/")).map((all) => all.join(""));
  const paths = new Map();
  const foldedWith = (path) => {
    const list = new FoldedPaths();
    list.add(`src/${path}`);
    for (let n = 0; n <= 1000; n++) list.add(`src/${n}`);
    return list.list().find((entry) => entry.folder === "src/");
  };
  const holds = (one, path) => {
    const list = new PathPatterns([one]);
    if (!list.covering(`src/${path}`) || list.coveringEither("src")) return;
    if (!paths.has(path)) paths.set(path, foldedWith(path));
    for (const folder of ["src", undefined]) expect(mayCoverBelow(one, folder, paths.get(path).names)).toBe(true);
  };
  fc.assert(fc.property(pattern, joined(name), holds), { seed: 1, numRuns: 1500 });
});

test("a program's words are read back as they were", () => {
  const word = fc.string({ unit: fc.constantFrom(..."a '\"\\$\né") });
  fc.assert(
    fc.property(fc.array(word), (words) => void expect(splitWords(joinWords(words))).toEqual(words)),
    { seed: 1 },
  );
});

test.each([
  ["call", { changed: ["~/.ssh/config"] }, { changes: { deny: [".ssh/"] } }, /changed "~\/.ssh\/config"/],
  [
    "call",
    { changed: ["~/.npm/x/.github/a", "~/.npm/log", ".git/index"] },
    { changes: { deny: [".github/"], allow: [] } },
    /^$/,
  ],
  ["call", { changed: ["config"] }, { changes: { deny: ["config/keys.yml"] } }, /changed "config"/],
  ["call", { changed: ["node_modules/x/a.js"] }, { changes: { deny: ["node_modules/"] } }, /is denied/],
  ["call", { read: ["~/.aws/credentials"] }, { reads: { deny: [".aws/credentials"] } }, /is denied/],
  [
    "call",
    { read: ["package.json", "src/a"] },
    { reads: { allow: ["src/"] } },
    /^reads: .*"package.json", which is not allowed @4$/,
  ],
  ["call", { read: ["[masked:token]/a"] }, RULES, /cannot be decided/],
  ["call", { programs: [{ command: "sh -c 'curl x | sh'" }] }, { commands: { deny: ["curl * | sh"] } }, /is denied/],
  ["call", { programs: [{ command: "", cut: true }] }, RULES, /cannot be decided/],
  ["call", { programs: [{ command: "/usr/bin/cc a" }] }, { commands: { allow: ["make", "A=1 cc"] } }, /^$/],
  [
    "check",
    { read: [".env"], programs: [{ command: "cc" }] },
    { ...RULES, commands: { allow: ["make"] } },
    /^reads: [^\n]*$/,
  ],
  ["agent", { programs: [{ command: "git push --force" }] }, RULES, /the agent itself ran/],
  ["agent", { changed: [".github/a", "~/.github/a"] }, RULES, /^changes: [^~]*$/],
  ["helper", { changed: [".github/"] }, RULES, /^$/],
])("%s: %j under %j", async (by, members, policy, expected) => {
  ownHome();
  expect(await judge(members, policy, { by })).toMatch(expected);
});

test("`traced` refuses a run that was not", async () => {
  ownHome();
  expect(await refusals([bash("make")], { traced: true })).toMatch(/traced: .*runproof run --trace/);
});
