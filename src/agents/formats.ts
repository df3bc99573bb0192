import { UsageError } from "../lib/errors.ts";
import type { LogFormat } from "./format.ts";
import { AGENTS } from "./index.ts";

/** Every log format, in the order in which they are tried: the agent listed last comes first, and fallbacks last. */
export const FORMATS: readonly LogFormat[] = AGENTS.toReversed()
  .sort((a, b) => (a.fallback ? 1 : 0) - (b.fallback ? 1 : 0))
  .flatMap(({ formats = [] }) => formats);

export const FORMAT_NAMES: readonly string[] = FORMATS.map((format) => format.name).sort();

export function formatNamed(name: string): LogFormat {
  const format = FORMATS.find((candidate) => candidate.name === name);
  if (!format) throw new UsageError(`there is no log format "${name}"; the formats are ${FORMAT_NAMES.join(", ")}`);
  return format;
}
