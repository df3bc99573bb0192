// How the text after an option becomes its value.
import { InvalidArgumentError } from "commander";
import { parseRange } from "../lib/range.ts";

/** For an option that can be repeated. */
export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** A number in this form. Anything else is refused with the advice. */
export const numberLike = (form: RegExp, advice: string) => (text: string) => {
  if (form.test(text)) return Number(text);
  throw new InvalidArgumentError(advice);
};

export function rangeOf(text: string): [first: number, last: number] {
  const range = parseRange(text);
  if (range) return range;
  throw new InvalidArgumentError("Give an event's number, or a range such as 12-40.");
}
