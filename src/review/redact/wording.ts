// A redaction in the words that the command and the page share.

import { counted } from "../../lib/counted.ts";
import { describeWithheld } from "../../verify/verify.ts";
import type { Copy } from "./copies.ts";
import type { Redaction } from "./redactor.ts";
import type { Repeat, RepeatPlace } from "./repeats.ts";

export const describeRedaction = ({ withheld, copies, kept }: Redaction): string =>
  `${describeWithheld(withheld) || "nothing"}${withheld.before > 0 ? `, beyond the ${withheld.before} withheld before` : ""}` +
  `${copies.events > 0 || copies.outputs ? ` (${describeCopies(copies)})` : ""}; ` +
  `${counted(kept, "event keeps its", "events keep their")} content`;

function describeCopies({ events, outputs }: Redaction["copies"]): string {
  const parts = [events > 0 && counted(events, "event"), outputs && "the outputs"].filter(Boolean);
  return `${parts.join(" and ")} as ${events + (outputs ? 1 : 0) > 1 ? "built-in copies" : "a built-in copy"}`;
}

/** Why something goes that was not asked for. */
export const describeCopy = ({ of, same }: Copy): string => `a copy: the same ${same} as ${namePlace(of)}`;

export const namePlace = (place: RepeatPlace): string =>
  typeof place === "number" ? `event ${place}` : place === "outputs" ? "the outputs" : `${place} (in the clear)`;

/** The start of a sentence that ends with the places. */
export const describeRepeat = ({ text, from }: Repeat): string =>
  `"${text}", withheld in ${namePlace(from)}, remains in`;

/** What else the sender should look at before sending. */
export const cautionsOf = ({ repeatsPartial, matchesInClear, unmatchedPatterns }: Redaction): string[] =>
  [
    ...unmatchedPatterns.map((pattern) => `nothing matches /${pattern}/`),
    ...matchesInClear.map((member) => `a pattern matches ${member}, which is in the clear and cannot be withheld`),
    repeatsPartial && "there is too much text to find every repeat; a pattern finds every copy of what it matches",
  ].filter((caution) => caution !== false);
