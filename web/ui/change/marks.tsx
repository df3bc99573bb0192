// The three marks that a line can have: their names, and how they are counted.
import type { VNode } from "preact";
import type { Mark } from "../../../src/format/marked-diff.ts";
import type { LineCounts } from "../../../src/format/statement.ts";
import { grouped } from "../text.tsx";

export const CLASSES = ["agent", "possible", "unrecorded"] as const;

export const MARK_NAMES: Record<Mark["class"], string> = {
  agent: "Agent",
  possible: "Possibly an agent",
  unrecorded: "Unrecorded",
  kept: "Not changed",
};

export type Sides = { added: LineCounts; removed: LineCounts };

export const linesOf = ({ added, removed }: Sides, kind: keyof LineCounts): number => added[kind] + removed[kind];

export const sumOf = (counts: LineCounts): number => counts.agent + counts.possible + counts.unrecorded;

/** Each mark has a shape as well as a colour, so that it reads on paper and to every eye. */
export const Dot = ({ of }: { of: Mark["class"] }): VNode => <span class={`dot ${of}`} aria-hidden="true" />;

export const Tally = (sides: Sides): VNode => (
  <span class="tally">
    {CLASSES.map(
      (kind) =>
        linesOf(sides, kind) > 0 && (
          <span key={kind} title={MARK_NAMES[kind]}>
            <Dot of={kind} /> <span class="unseen">{MARK_NAMES[kind]}: </span>
            {grouped(linesOf(sides, kind))}
          </span>
        ),
    )}
  </span>
);
