// A command that is written as a list of its words, as a tool's input, a program's source or a Dockerfile has it.
import { Prefilter } from "./prefilter.ts";
import { followedBy, type Rule, type Secret } from "./rule.ts";

const ITEM = String.raw`"(?:[^"\\\n]|\\.){0,1024}"|'[^'\n]{0,1024}'`;
const LIST = new RegExp(String.raw`(?<=[[,]\s{0,64})(?:${ITEM})(?:,\s{0,64}(?:${ITEM})){1,64}`, "g");
const ITEMS = new RegExp(ITEM, "g");

/** Gives each list to `rules` as the line that it stands for. */
export function wordListRule(rules: readonly Rule[]): Rule {
  let prefilter: Prefilter | undefined;
  return {
    clues: [
      {
        keywords: [...followedBy('"-', "upaw"), ...followedBy("'-", "upaw"), '"--user', "'--user"],
        confirm: /(?<=[,[](?:[ \\]|\\n)*)./y,
      },
      { keywords: ["-token", "-key\\", "-key'", "-secret", "-password"], confirm: /(?<=["']-[\w-]*)-\w+\\*["'],/y },
    ],
    spansStrings: true,
    *find(text): Iterable<Secret> {
      prefilter ??= new Prefilter(rules);
      for (const { 0: list, index: listAt } of text.matchAll(LIST)) {
        let line = "";
        const words = [...list.matchAll(ITEMS)].map(({ 0: item, index }) => {
          const from = line.length + 1;
          line += ` ${item.slice(1, -1)}`;
          return { from, to: line.length, shift: listAt + index + 1 - from };
        });
        const hits = [...(prefilter.hits(Buffer.from(JSON.stringify(line))) ?? [])];
        for (const rule of new Set(hits.map((hit) => hit.rule))) {
          for (const { start, kind } of rule.find(line)) {
            // No space or quote ends a secret here: only its word's end does.
            const word = words.find(({ from, to }) => from <= start && start < to);
            const isScript = word && line.slice(word.from, start).includes(" ");
            if (word && !isScript) yield { start: start + word.shift, end: word.to + word.shift, kind };
          }
        }
      }
    },
  };
}
