// How the text after an option becomes its value.
import { type Command, InvalidArgumentError, Option } from "commander";
import { UsageError } from "../lib/errors.ts";
import { type Period, periodNamed } from "../lib/period.ts";
import { parseRange } from "../lib/range.ts";

/** For an option that can be repeated. */
export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** A number in this form. Anything else is refused with the advice. */
export const numberLike = (form: RegExp, advice: string) => (text: string) => {
  if (form.test(text)) return Number(text);
  throw new InvalidArgumentError(advice);
};

export const limitOption = (description: string): Option =>
  new Option("-n, --limit <count>", description).argParser(numberLike(/^[1-9]\d*$/, "Give a whole number from 1."));

export function rangeOf(text: string): [first: number, last: number] {
  const range = parseRange(text);
  if (range) return range;
  throw new InvalidArgumentError("Give an event's number, or a range such as 12-40.");
}

const endOf = (end: keyof Period) => (text: string) => {
  const period = periodNamed(text.trim());
  if (period) return period[end];
  throw new InvalidArgumentError("Give a month, a day or a time, as 2026-03, 2026-03-31 or 2026-03-31T14:00; or 7d.");
};

/** The command's flags are then a `Period`. */
export const addPeriodFlags = (command: Command): Command =>
  command
    .option("--since <when>", "from the start of this month, day or time in UTC; or 12h, 7d, 2w ago", endOf("since"))
    .option("--until <when>", "to the end of this month, day or time", endOf("until"))
    .hook("preAction", () => {
      const { since = -Infinity, until = Infinity } = command.opts<Period>();
      if (since >= until) throw new UsageError("--since is later than --until");
    });
