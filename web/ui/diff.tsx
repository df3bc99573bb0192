import { diffArrays } from "diff";
import type { VNode } from "preact";
import { Text } from "./text.tsx";

/** Past this, lines are shown as replaced whole. */
const MAX_EDITS = 200;
const REPLACEMENT = /^((?:-.*\n)+)((?:\+.*\n)+)/gm;

const bare = (lines: string): string[] =>
  lines
    .slice(0, -1)
    .split("\n")
    .map((line) => line.slice(1));

/** An edit gives the old text and the new in full. The lines that they share become context. */
const withContext = (diff: string): string =>
  `${diff}\n`.replace(REPLACEMENT, (whole, before: string, after: string) => {
    const changes = diffArrays(bare(before), bare(after), { maxEditLength: MAX_EDITS });
    const lines = changes?.flatMap(({ added, removed, value }) =>
      value.map((line) => `${added ? "+" : removed ? "-" : " "}${line}\n`),
    );
    return lines?.join("") ?? whole;
  });

export const Diff = ({ of, sought }: { of: string; sought: string }): VNode => (
  <pre class="diff">
    {withContext(of)
      .slice(0, -1)
      .split(/\r?\n/)
      .map((line, index) => {
        const Line = line.startsWith("+") ? "ins" : line.startsWith("-") ? "del" : "span";
        return (
          <Line key={index}>
            <Text of={line || " "} lines sought={sought} />
          </Line>
        );
      })}
  </pre>
);
