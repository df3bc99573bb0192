// OTLP/JSON batches of spans that follow OpenTelemetry's GenAI conventions.
import type { CallId } from "../../events/event.ts";
import { Fingerprints } from "../../events/fingerprints.ts";
import { toTime } from "../../events/time.ts";
import { canonicalText, type Value } from "../../json/canonical.ts";
import { ABSENT, type Json } from "../../json/json.ts";
import { idOf, type Log, type LogFormat, nameOf, type Reader, usageOf } from "../format.ts";

export const otlp: LogFormat = {
  name: "otlp",
  runtime: "opentelemetry",
  marks: (record) => record.has("resourceSpans"),
  reader: (log) => new SpanReader(log),
};

class Span {
  readonly json: Json;
  readonly start: number;
  readonly end: number;
  readonly #attributes: Map<string | undefined, Json>;

  constructor(json: Json) {
    this.json = json;
    this.start = Number(digitsOf(json.get("startTimeUnixNano")).slice(0, -6) || Number.NaN);
    this.end = Number(digitsOf(json.get("endTimeUnixNano")).slice(0, -6) || Number.NaN);
    this.#attributes = new Map(json.get("attributes").items().map(keyAndValue));
  }

  /** An attribute's value, still in its `{stringValue: …}` wrapper. */
  wrapped(name: string): Json {
    return this.#attributes.get(name) ?? ABSENT;
  }

  text(name: string): Json {
    return this.wrapped(name).get("stringValue");
  }
}

const keyAndValue = (pair: Json): [string | undefined, Json] => [pair.get("key").string(), pair.get("value")];

/** Nanoseconds are too many for a double, and come as a string or a number. */
const digitsOf = (count: Json): string => canonicalText(count).replace(/\D/g, "");

/** What is nested deeper stays wrapped. With the 200 levels that it may have itself, a verifier still reads it. */
const MAX_UNWRAPPED_DEPTH = 32;

function unwrap(wrapped: Json, depth = 0): Value {
  const [kind, value = ABSENT] = wrapped.members()[0] ?? [];
  const values = value.get("values").items();
  if (depth > MAX_UNWRAPPED_DEPTH) return wrapped;
  if (kind === "arrayValue") return values.map((item) => unwrap(item, depth + 1));
  if (kind !== "kvlistValue") return kind === "intValue" ? value.unwrap() : value;
  return Object.fromEntries(values.map(keyAndValue).map(([key, item]) => [key ?? "", unwrap(item, depth + 1)]));
}

/** AutoGen publishes a call's arguments and result within moments of its span, if it does at all. */
const AUTOGEN_WAIT_MS = 10_000;

class SpanReader implements Reader {
  readonly #log: Log;
  readonly #seen = new Fingerprints();
  /** AutoGen's tool spans have neither arguments nor result: those are in its runtime's messages, by call id. */
  readonly #arguments = new Map<CallId, Value[]>();
  readonly #results = new Map<CallId, Value[]>();
  #held: Span[] = [];

  constructor(log: Log) {
    this.#log = log;
  }

  read(batch: Json): void {
    const scopes = batch
      .get("resourceSpans")
      .items()
      .flatMap((resource) => resource.get("scopeSpans").items());
    const spans = scopes.flatMap((scope) => scope.get("spans").items()).map((json) => new Span(json));
    for (const span of spans.sort((a, b) => a.end - b.end)) {
      this.#span(span);
      const isDue = (held: Span): boolean => span.end - held.end > AUTOGEN_WAIT_MS || this.#results.has(callIdOf(held));
      if (this.#results.size > 0 || this.#held.slice(0, 1).some(isDue)) this.#release(isDue);
    }
  }

  end(): void {
    this.#release(() => true);
  }

  #span(span: Span): void {
    const autogen = span.text("gen_ai.system").is("autogen");
    if (autogen) this.#log.talk?.session({ runtime: "autogen" });
    if (span.text("gen_ai.operation.name").is("execute_tool")) {
      if (autogen && !span.wrapped("gen_ai.tool.call.result").present) this.#held.push(span);
      else this.#tell(span);
    } else if (span.json.get("name").startsWith("autogen ")) {
      const published = span.text("message").unwrap();
      for (const message of [published.get("message"), ...published.get("messages").items()]) {
        if (message.has("id") && !this.#seen.repeats(message.get("id"))) this.#autogenMessage(message, span);
      }
    } else if (
      span.wrapped("gen_ai.usage.output_tokens").present &&
      !span.text("gen_ai.operation.name").is("invoke_agent")
    ) {
      const count = (name: string): Json => span.wrapped(`gen_ai.usage.${name}_tokens`).get("intValue").unwrap();
      const model = span.text("gen_ai.response.model").or(span.text("gen_ai.request.model")).string();
      this.#log.talk?.usage(usageOf(count("input"), count("output")), model, span.json.get("spanId").string());
    }
  }

  #autogenMessage(message: Json, span: Span): void {
    const type = message.get("type");
    const content = message.get("content");
    const usage = message.get("models_usage");
    if (usage.present)
      this.#log.talk?.usage(usageOf(usage.get("prompt_tokens"), usage.get("completion_tokens")), undefined);
    for (const part of content.items()) {
      if (type.is("ToolCallRequestEvent")) put(this.#arguments, idOf(part.get("id")), part.get("arguments").unwrap());
      if (type.is("ToolCallExecutionEvent")) put(this.#results, idOf(part.get("call_id")), part.get("content"));
    }
    if (type.is("TextMessage")) {
      const role = message.get("source").is("user") ? "user" : "assistant";
      this.#log.talk?.message({ role, text: content, log_time: toTime(span.start) });
    }
  }

  #release(isDue: (span: Span) => boolean): void {
    this.#held = this.#held.filter((span) => {
      const due = isDue(span);
      if (due) this.#tell(span);
      return !due;
    });
  }

  #tell(span: Span): void {
    const call_id = callIdOf(span);
    const given = span.wrapped("gen_ai.tool.call.arguments");
    const input =
      take(this.#arguments, call_id) ?? (given.has("stringValue") ? given.get("stringValue").unwrap() : unwrap(given));
    const output = take(this.#results, call_id) ?? unwrap(span.wrapped("gen_ai.tool.call.result"));
    const status = span.json.get("status").get("code");
    const failed = status.number() === 2 || status.is("STATUS_CODE_ERROR") || span.wrapped("error.type").present;
    this.#log.call(
      { call_id, tool: nameOf(span.text("gen_ai.tool.name")), input, log_time: toTime(span.start) },
      { call_id, output, failed, log_time: toTime(span.end) },
    );
  }
}

const callIdOf = (span: Span): CallId => idOf(span.text("gen_ai.tool.call.id").or(span.json.get("spanId")));

function put(queues: Map<CallId, Value[]>, id: CallId, value: Value): void {
  queues.set(id, [...(queues.get(id) ?? []), value]);
}

function take(queues: Map<CallId, Value[]>, id: CallId): Value | undefined {
  const queue = queues.get(id);
  if (queue?.length === 1) queues.delete(id);
  return queue?.shift();
}
