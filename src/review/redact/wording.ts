// A redaction in the words that the command and the page share.

import { counted } from "../../lib/counted.ts";
import { describeWithheld } from "../../verify/verify.ts";
import type { Redaction } from "./redactor.ts";
import type { Repeat, RepeatPlace } from "./repeats.ts";

const REPEATS_SHOWN = 10;
const PLACES_SHOWN = 5;

export const describeRedaction = ({ withheld, kept }: Redaction): string =>
  `${describeWithheld(withheld) || "nothing"}${withheld.before > 0 ? `, beyond the ${withheld.before} withheld before` : ""}; ` +
  `${counted(kept, "event keeps its", "events keep their")} content`;

const nameOf = (place: RepeatPlace): string =>
  typeof place === "number" ? `event ${place}` : place === "outputs" ? "the outputs" : `${place} (in the clear)`;

function describeRepeat({ text, from, places, count }: Repeat): string {
  const more = count > PLACES_SHOWN ? ` and ${count - PLACES_SHOWN} more` : "";
  return `"${text}", withheld in ${nameOf(from)}, remains in ${places.slice(0, PLACES_SHOWN).map(nameOf).join(", ")}${more}`;
}

/** What the sender should look at before sending. */
export const cautionsOf = ({ repeats, repeatsPartial, matchesInClear, unmatchedPatterns }: Redaction): string[] =>
  [
    ...unmatchedPatterns.map((pattern) => `nothing matches /${pattern}/`),
    ...matchesInClear.map((member) => `a pattern matches ${member}, which is in the clear and cannot be withheld`),
    ...repeats.slice(0, REPEATS_SHOWN).map(describeRepeat),
    repeats.length > REPEATS_SHOWN && `and ${counted(repeats.length - REPEATS_SHOWN, "more repeat")}`,
    repeatsPartial && "there is too much text to find every repeat; a pattern finds every copy of what it matches",
  ].filter((caution) => caution !== false);
