// List prices, from the data that comes with `@pydantic/genai-prices`. Its updater is never called.
import { createRequire } from "node:module";
import type * as Prices from "@pydantic/genai-prices";
import type { Usage } from "../../format/events.ts";
import { remember } from "../../model/calls.ts";
import { tokensIn } from "../../model/summary.ts";

/** Prices change at midnight, or by the time of day on the half hour. */
const STEADY_MS = 1_800_000;

const known = new Map<string, Prices.ModelPrice | undefined>();
/** It takes longer to load than an answer from the index does. */
let prices: typeof Prices | undefined;

/** Who sells a model whose name does not start as its maker's do: `openai/gpt-5`, or `us.anthropic.claude-…`. */
const sellersOf = (model: string): string[] =>
  model.includes("/") ? ["litellm", "openrouter"] : /^[a-z]+\.[a-z]/.test(model) ? ["aws"] : [];

function lookUp(model: string, timestamp: Date): Prices.ModelPrice | undefined {
  prices ??= createRequire(import.meta.url)("@pydantic/genai-prices") as typeof Prices;
  for (const providerId of [undefined, ...sellersOf(model)]) {
    const found = prices.calcPrice({}, model.replace(/^models\//, ""), { providerId, timestamp });
    if (found?.model_price.input_mtok !== undefined) return found.model_price;
  }
  return undefined;
}

/**
 * In billionths of a dollar, so that sums are exact; undefined if the model has no price. Dearer rates for a long context
 * go by the input of one request, so they apply only if the average over that many `requests` reaches them.
 */
export function costOf(usage: Partial<Usage>, model: string, time: number, requests: number): number | undefined {
  const key = `${Math.floor(time / STEADY_MS)} ${model}`;
  if (!known.has(key)) remember(known, key, lookUp(model, new Date(time)));
  const price = known.get(key);
  if (!price) return undefined;
  const {
    input_tokens: input,
    output_tokens: output,
    cache_read_tokens: read,
    cache_write_tokens: written,
  } = tokensIn(usage);
  const forAnHour = Math.max(0, Math.min(usage.cache_write_1h_tokens ?? 0, written));
  const context = (input + read + written) / requests;
  /** For a million tokens, by the first of these prices that the model has. */
  const rateOf = (...names: string[]): number => {
    const rate = names.map((name) => price[`${name}_mtok`]).find((rate) => rate !== undefined) ?? 0;
    return typeof rate === "number" ? rate : (rate.tiers.findLast(({ start }) => context > start)?.price ?? rate.base);
  };
  const millionths =
    input * rateOf("input") +
    output * rateOf("output") +
    read * rateOf("cache_read", "input") +
    (written - forAnHour) * rateOf("cache_write", "input") +
    forAnHour * rateOf("cache_write_1h", "cache_write", "input");
  return Math.round(1000 * millionths);
}
