// A stretch of time, as people name its ends. Dates are in UTC, like every time that is shown.

/** In Unix milliseconds. `until` is the first moment after it. */
export type Period = { since?: number; until?: number };

export const isWithin = (time: number, { since = -Infinity, until = Infinity }: Period): boolean =>
  time >= since && time < until;

const AGO_MS: Record<string, number> = { h: 3_600_000, d: 86_400_000, w: 604_800_000 };
const DATE = /^(\d{4})(?:-(\d\d)(?:-(\d\d)(?:[T ](\d\d):(\d\d)(?::(\d\d)(?:\.(\d+))?)?(Z|[+-]\d\d:\d\d)?)?)?)?$/;

/** All of the year, month, day, minute or second that a text names; or the moment that was `12h`, `7d` or `2w` ago. */
export function periodNamed(text: string): Required<Period> | undefined {
  const [, count, unit] = /^(\d{1,5})([hdw])$/.exec(text) ?? [];
  if (unit) {
    const moment = Date.now() - Number(count) * AGO_MS[unit]!;
    return { since: moment, until: moment };
  }
  const [, ...given] = DATE.exec(text) ?? [];
  const [year, month = "01", day = "01", hour = "00", minute = "00", second = "00", fraction = "", zone = "Z"] = given;
  const clock = `${year}-${month}-${day}T${hour}:${minute}:${second}.${fraction.padEnd(3, "0").slice(0, 3)}`;
  const [inUtc, since] = [Date.parse(`${clock}Z`), Date.parse(clock + zone)];
  // `Date` takes the 30th of February for a day in March.
  if (Number.isNaN(since) || new Date(inUtc).toISOString() !== `${clock}Z`) return undefined;
  const last = given.slice(0, 7).findLastIndex(Boolean);
  const parts = (clock.split(/\D/) as string[]).map(
    (part, at) => Number(part) + Number(at === last) - Number(at === 1),
  );
  return { since, until: since + Date.UTC(...(parts as [number, number])) - inUtc };
}
