// Codex's token counts. Most are running totals of a thread, which a resume or a fork carries on.
import type { Usage } from "../../format/events.ts";
import type { Json } from "../../lib/json/json.ts";
import { inclusiveUsageOf } from "../fields.ts";
import type { Conversation } from "../format.ts";

const codexUsage = (usage: Json): Usage =>
  inclusiveUsageOf(
    usage.get("input_tokens"),
    usage.get("output_tokens"),
    usage.get("cached_input_tokens"),
    usage.get("cache_write_input_tokens"),
  );

const COUNTS = ["input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"] as const;

/** Turns each thread's running totals into what they have grown by. A total that falls has started again. */
export function usageSince(): (total: Json, thread?: string) => Usage {
  const totals = new Map<string | undefined, Usage>();
  return (total, thread) => {
    const now = codexUsage(total);
    const before = totals.get(thread);
    totals.set(thread, now);
    const grown = { ...now };
    for (const name of COUNTS) grown[name] = (now[name] ?? 0) - (before?.[name] ?? 0);
    return COUNTS.some((name) => grown[name]! < 0) ? now : grown;
  };
}

/** A rollout's tokens. Those of `copied` history were spent by another thread, and only set where its totals start. */
export function tokenReader(conversation: Conversation) {
  const sinceLastCount = usageSince();
  let tokensSoFar: number | undefined;
  /** The response that the next count will tell of has had a record of its own. */
  let recorded = false;

  return {
    /** Newer versions write one for each response, even for a compaction, which the counts leave out. */
    record(record: Json, model: string | undefined, copied: boolean): void {
      recorded = true;
      if (copied) return;
      const usage = codexUsage(record.get("usage"));
      conversation.usage(usage, record.get("model").string() ?? model, record.get("response_id").string() || undefined);
    },

    /** A count is written again, unchanged, whenever the rate limits change. */
    count(info: Json, model: string | undefined, copied: boolean): void {
      const total = info.get("total_token_usage");
      const tokens = total.get("total_tokens").number();
      if (tokens === undefined || tokens === tokensSoFar) return;
      tokensSoFar = tokens;
      const last = info.get("last_token_usage");
      const usage = last.present ? codexUsage(last) : sinceLastCount(total);
      if (!recorded && !copied) conversation.usage(usage, model);
      recorded = false;
    },
  };
}
