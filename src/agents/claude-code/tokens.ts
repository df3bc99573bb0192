// Each response has its own figures. Running totals add those of compactions and helper models, which have no record,
// and the stream's output, since a response is printed before it has ended.
import type { Usage } from "../../format/events.ts";
import type { Json } from "../../lib/json/json.ts";
import { usageOf } from "../fields.ts";
import type { Conversation } from "../format.ts";
import { anthropicUsage } from "../model-apis/anthropic.ts";

type Totals = Map<string | undefined, Usage>;

const KINDS = ["input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"] as const;

function add(totals: Totals, model: string | undefined, usage: Usage, sign = 1): void {
  const sum: Usage = { input_tokens: 0, output_tokens: 0 };
  for (const kind of KINDS) sum[kind] = (totals.get(model)?.[kind] ?? 0) + sign * (usage[kind] ?? 0);
  totals.set(model, sum);
}

function totalsIn(modelUsage: Json): Totals {
  const totals: Totals = new Map();
  for (const [name, used] of modelUsage.members()) {
    const usage = usageOf(
      used.get("inputTokens"),
      used.get("outputTokens"),
      used.get("cacheReadInputTokens"),
      used.get("cacheCreationInputTokens"),
    );
    // Only here does a model's name have the size of its context, as in `[1m]`.
    add(totals, name.replace(/\[\w+\]$/, ""), usage);
  }
  return totals;
}

const sumOf = (totals: Totals, kind: keyof Usage): number =>
  [...totals.values()].reduce((sum, usage) => sum + (usage[kind] ?? 0), 0);

export class Tokens {
  readonly #conversation: Conversation;
  /** The running totals as last logged, and what they belong to. */
  #last: { totals: Totals; owner?: string } = { totals: new Map() };
  /** All that has been used since the log began. */
  readonly #used: Totals = new Map();
  /** When the log's first prompt was queued. A fork then copies its parent's history, with the earlier dates. */
  #opened: { time?: string; session?: string } | undefined;
  #inherits = false;
  #model: string | undefined;
  /** The response that each agent is streaming. */
  readonly #streaming = new Map<string | undefined, { id?: string; model?: string }>();

  constructor(conversation: Conversation) {
    this.#conversation = conversation;
  }

  queued(record: Json, time: string | undefined): void {
    this.#opened ??= { time, session: record.get("sessionId").string() };
  }

  /** Takes each `assistant` record. */
  response(record: Json, message: Json, model: string | undefined, time: string | undefined): void {
    const usage = message.get("usage");
    if (!usage.present || this.isCopied(record, time) || model === "<synthetic>") return;
    this.#model = model;
    this.#count(usage, model, message.get("id").string());
  }

  /** Whether a fork copied this from its parent. If so, the next total starts from the parent's. */
  isCopied(record: Json, time: string | undefined): boolean {
    this.#opened ??= {};
    const { time: opened = "", session } = this.#opened;
    const isEarlier = time !== undefined && time < opened && record.get("sessionId").string() === session;
    const copied = isEarlier || record.has("forkedFrom");
    this.#inherits ||= copied;
    return copied;
  }

  /** With `--include-partial-messages`, a response's last figures come after its blocks. */
  streamEvent(record: Json): void {
    const event = record.get("event");
    const agent = record.get("parent_tool_use_id").string();
    if (event.get("type").is("message_start")) {
      const message = event.get("message");
      this.#streaming.set(agent, { id: message.get("id").string(), model: message.get("model").string() });
    } else if (event.get("type").is("message_delta")) {
      const { id, model } = this.#streaming.get(agent) ?? {};
      if (id !== undefined) this.#count(event.get("usage"), model, id);
      this.#streaming.delete(agent);
    }
  }

  /** A transcript's totals go on through a resume, and a fork's start from its parent's. */
  costState(record: Json): void {
    const growth = this.#growth(totalsIn(record.get("modelUsage")), record.get("startTime").number()?.toString());
    if (!this.#inherits) this.#report(growth);
    this.#inherits = false;
  }

  /** A stream's `usage` is the main agent's in this turn. Its `modelUsage` is a running total of everything. */
  result(record: Json): void {
    const own = record.get("model_usage_since_last_result");
    const turn = anthropicUsage(record.get("usage"));
    const totals = totalsIn(record.get("modelUsage"));
    if (own.present) this.#report(totalsIn(own));
    else if (totals.size > 0) this.#report(this.#growth(totals, record.get("session_id").string(), turn));
    else this.#report(new Map([[this.#model, turn]]));
  }

  #count(usage: Json, model: string | undefined, id: string | undefined): void {
    this.#conversation.usage(anthropicUsage(usage), model, id);
    // The response's own figures leave out an advisor's and a compaction's.
    const steps = usage.get("iterations");
    if (!steps.present) return;
    for (const [index, step] of steps.items().entries()) {
      if (!step.get("type").is("advisor_message") && !step.get("type").is("compaction")) continue;
      this.#conversation.usage(anthropicUsage(step), step.get("model").string() ?? model, id && `${id} ${index}`);
    }
  }

  /** New totals that have not grown by the `least` that is known to have been used have started again from zero. */
  #growth(totals: Totals, owner: string | undefined, least?: Usage): Totals {
    const growth = new Map(totals);
    for (const [model, usage] of this.#last.totals) add(growth, model, usage, -1);
    const isRepeat = KINDS.every((kind) => sumOf(growth, kind) === 0);
    const hasGrown = KINDS.every((kind) => sumOf(growth, kind) >= (least?.[kind] ?? 0));
    const goesOn = owner === this.#last.owner && (isRepeat || hasGrown);
    this.#last = { totals, owner };
    return goesOn ? growth : totals;
  }

  #report(growth: Totals): void {
    for (const [model, usage] of growth) add(this.#used, model, usage);
    this.#conversation.total(this.#used);
  }
}
