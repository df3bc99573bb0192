import type { VNode } from "preact";
import { type DiffLine, spellLine } from "../../src/review/timeline/edit-diff.ts";
import { Text } from "./text.tsx";

const ELEMENTS = { added: "ins", removed: "del", same: "span", note: "i" } as const;

export const Diff = ({ lines, sought }: { lines: DiffLine[]; sought: string }): VNode => (
  <pre class="diff">
    {lines.map((line, index) => {
      const Line = ELEMENTS[line.kind];
      return (
        <Line key={index}>
          <Text of={spellLine(line)} lines sought={sought} />
        </Line>
      );
    })}
  </pre>
);
