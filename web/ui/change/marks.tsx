// How the marks that a line can have are named and drawn.
import type { VNode } from "preact";
import type { Mark } from "../../../src/format/marked-diff.ts";
import type { LineCounts } from "../../../src/format/statement.ts";
import { grouped } from "../text.tsx";
import { CLASSES } from "./counts.ts";

export const MARK_NAMES: Record<Mark["class"], string> = {
  agent: "Agent",
  possible: "Possibly an agent",
  unrecorded: "Unrecorded",
  kept: "Not changed",
};

/** Each mark has a shape as well as a colour, so that it reads on paper and to every eye. */
export const Dot = ({ of }: { of: Mark["class"] }): VNode => <span class={`dot ${of}`} aria-hidden="true" />;

export const Tally = ({ of }: { of: (kind: keyof LineCounts) => number }): VNode => (
  <span class="tally">
    {CLASSES.map(
      (kind) =>
        of(kind) > 0 && (
          <span key={kind} title={MARK_NAMES[kind]}>
            <Dot of={kind} /> <span class="unseen">{MARK_NAMES[kind]}: </span>
            {grouped(of(kind))}
          </span>
        ),
    )}
  </span>
);
