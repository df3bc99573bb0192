export const TIME = /^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])T([01]\d|2[0-3]):[0-5]\d:[0-5]\d\.\d{3}Z$/;

/** UTC with milliseconds, the one form of time in the evidence. Such times sort as text. */
const isTime = (text: string): boolean => TIME.test(text);

const isDate = (text: string): boolean => new Date(text).toJSON()?.startsWith(text) === true;

/** An ISO 8601 time or Unix milliseconds in that form; undefined for anything else. No zone means UTC. */
export function toTime(claimed: string | number | undefined): string | undefined {
  if (typeof claimed === "string") {
    // `Date.parse` would take 30 February for a day in March.
    if (claimed.slice(8, 10) > "28" && !isDate(claimed.slice(0, 10))) return undefined;
    if (isTime(claimed)) return claimed;
    if (!/^\d{4}-\d\d-\d\d[T ]\d\d:\d\d/.test(claimed)) return undefined;
    const ending = /(Z|[+-]\d\d:?\d\d)$/i.test(claimed) ? "" : /[+-]\d\d$/.test(claimed) ? ":00" : "Z";
    return toTime(Date.parse(claimed + ending));
  }
  const time: string | null = new Date(claimed ?? Number.NaN).toJSON();
  return time !== null && isTime(time) ? time : undefined;
}

let latest = { ms: 0, time: "" };

/** This process's clock. It stands still while the system's is set back, so evidence never runs backwards. */
export function now(): string {
  const ms = Date.now();
  if (ms > latest.ms) latest = { ms, time: new Date(ms).toISOString() };
  return latest.time;
}

const LIVE_MS = 60_000;

/** Whether a record was read within a minute of the date that its log gives it. */
export const isTimely = (logged: string, seenAt: string): boolean =>
  Math.abs(Date.parse(seenAt) - Date.parse(logged)) <= LIVE_MS;
