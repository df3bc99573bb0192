import { diffArrays } from "diff";
import fc from "fast-check";
import { expect, test } from "vitest";
import { inspect } from "../../src/lib/json/canonical.ts";
import { diffOf, isChange, spellLine } from "../../src/review/timeline/edit-diff.ts";
import { foldDiff } from "../../src/review/timeline/fold.ts";

const edit = (before, after) => diffOf({ replacements: [{ before: inspect(before), after: inspect(after) }] });
const textOf = (lines) => lines.map((line) => `${line}\n`).join("");
const without = (diff, kind) => diff.filter((line) => line.kind !== kind).map(({ text }) => text);
const SEEDED = { seed: 17, numRuns: 500 };

const line = fc.constantFrom("", "}", "+a", "-a", "@@", "… 2 added lines", ..."abcdefghijklmnop");
const edits = fc
  .array(fc.tuple(line, fc.nat(9)), { maxLength: 80, size: "max" })
  .map((lines) => [0, 1].map((side) => lines.filter(([, roll]) => roll !== side).map(([text]) => text)));

test("a diff gives back both texts, with no more changes than it takes", () => {
  const holds = ([before, after]) => {
    const diff = edit(textOf(before), textOf(after));
    expect([without(diff, "added"), without(diff, "removed")]).toEqual([before, after]);
    const fewest = diffArrays(before, after).flatMap(({ added, removed, value }) => (added || removed ? value : []));
    expect(diff.filter(isChange).length).toBe(fewest.length);
  };
  fc.assert(fc.property(fc.oneof(edits, fc.tuple(fc.array(line), fc.array(line))), holds), SEEDED);
});

test("a folded diff shows a line as changed only if the whole diff does, and counts each change that it hides", () => {
  const size = fc.record({ lines: fc.nat(30), characters: fc.nat(200), context: fc.nat(4) });
  const holds = ([before, after], size, sought) => {
    const whole = edit(textOf(before), textOf(after));
    const folded = foldDiff(whole, size, sought);
    let at = 0;
    for (const { kind, text } of folded) {
      if (kind !== "note") {
        expect({ kind, text }).toEqual(whole[at++]);
        continue;
      }
      const said = ["removed", "added", "unchanged"].map((word) => Number(text.match(`(\\d+) ${word}`)?.[1] ?? 0));
      const hidden = whole.slice(at, at + said[0] + said[1] + said[2]);
      expect(["removed", "added", "same"].map((one) => hidden.filter(({ kind }) => kind === one).length)).toEqual(said);
      at += hidden.length;
    }
    expect(at).toBe(whole.length);
    const changes = whole.filter(isChange);
    if (changes.length < size.lines && textOf(changes.map(spellLine)).length + 20 < size.characters)
      expect(folded.filter(isChange)).toEqual(changes);
  };
  fc.assert(fc.property(edits, size, fc.constantFrom(undefined, /k/), holds), SEEDED);
});

test.each([
  ["a\r\nb\r\n", "a\r\nc\r\n", [" a", "-b", "+c"]],
  ["a\r\n", "a\n", ["-a\r", "+a"]],
  ["a\n", "a", [" a", "-"]],
  ["a", "", ["-a"]],
])("from %j to %j, a line end is a change only if it differs", (before, after, lines) => {
  expect(edit(before, after).map(spellLine)).toEqual(lines);
});

test("what a patch removes and adds again is unchanged", () => {
  const diff = "--- a/x\n+++ b/x\n@@ f\n-a\n--- b\n+a\n+c\n d\n";
  expect(diffOf({ diff }).map(spellLine)).toEqual(["@@ f", " a", "--- b", "+c", " d"]);
});

test("a long text is compared, and one that is too shuffled says that it was not", () => {
  const lines = Array.from({ length: 20_000 }, (_, at) => `line ${at}`);
  const doubled = lines.flatMap((line) => [line, `${line} again`]);
  expect(without(edit(textOf(lines), textOf(doubled)), "added")).toHaveLength(lines.length);
  expect(edit(textOf(lines), textOf(lines.toReversed()))[0].text).toContain("Too many lines have moved");
});
