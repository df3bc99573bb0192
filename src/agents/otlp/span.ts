// One span of an OTLP/JSON batch.
import { toTime } from "../../format/time.ts";
import { canonicalText, inspect, type Value } from "../../lib/json/canonical.ts";
import { ABSENT, type Json, tryParse } from "../../lib/json/json.ts";

/** Unix microseconds, which a double still holds exactly; 0 if unknown. */
export type Micros = number;

export const logTime = (at: Micros): string | undefined => (at > 0 ? toTime(Math.floor(at / 1000)) : undefined);

const scopesOf = (batch: Json): Json[] =>
  batch
    .get("resourceSpans")
    .items()
    .flatMap((resource) => resource.get("scopeSpans").items());

export const spansOf = (batch: Json): Json[] => scopesOf(batch).flatMap((scope) => scope.get("spans").items());

export const readSpans = (batch: Json): OtlpSpan[] =>
  scopesOf(batch).flatMap((scope) => {
    const name = scope.get("scope").get("name").string();
    return scope
      .get("spans")
      .items()
      .map((json) => new OtlpSpan(json, name));
  });

const holdsOnly = (json: Json, ...names: string[]): boolean => json.members().every(([name]) => names.includes(name));

/** Whether `spansOf` finds all that may be a call. Metrics hold none, but log records can. */
export const isBatch = (batch: Json): boolean =>
  holdsOnly(batch, "resourceSpans", "resourceMetrics") &&
  batch
    .get("resourceSpans")
    .items()
    .every(
      (resource) =>
        holdsOnly(resource, "resource", "scopeSpans", "schemaUrl") &&
        resource
          .get("scopeSpans")
          .items()
          .every((scope) => holdsOnly(scope, "scope", "spans", "schemaUrl")),
    );

export class OtlpSpan {
  readonly json: Json;
  readonly id: string | undefined;
  readonly parentId: string | undefined;
  readonly start: Micros;
  readonly end: Micros;
  /** What the GenAI conventions call it, such as `chat`, `invoke_agent` or `execute_tool`. */
  readonly operation: string | undefined;
  /** The name of the instrumentation that made it. */
  readonly scope: string;
  readonly #attributes: Map<string | undefined, Json>;

  constructor(json: Json, scope = "") {
    this.scope = scope;
    this.json = json;
    this.id = hexOf(json.get("spanId"));
    this.parentId = hexOf(json.get("parentSpanId"));
    this.start = microsOf(json.get("startTimeUnixNano"));
    this.end = microsOf(json.get("endTimeUnixNano"));
    this.#attributes = new Map(json.get("attributes").items().map(keyAndValue));
    this.operation = this.text("gen_ai.operation.name").string();
  }

  get name(): string {
    return this.json.get("name").string() ?? "";
  }

  /** The names of its attributes. */
  get names(): string[] {
    return [...this.#attributes.keys()].filter((name) => name !== undefined);
  }

  get lostAttributes(): boolean {
    return Boolean(this.json.get("droppedAttributesCount").unwrap().number());
  }

  get failed(): boolean {
    const code = this.json.get("status").get("code");
    return code.number() === 2 || code.is("STATUS_CODE_ERROR") || this.has("error.type");
  }

  /** What the span says of its failure, or null. */
  get error(): string | null {
    if (!this.failed) return null;
    const raised = this.json
      .get("events")
      .items()
      .findLast((event) => event.get("name").is("exception"));
    const told = new Map(raised?.get("attributes").items().map(keyAndValue)).get("exception.message");
    const message = this.json.get("status").get("message").string() || told?.get("stringValue").string();
    return message || this.text("error.type").string() || null;
  }

  has(name: string): boolean {
    return this.#wrapped(name).present;
  }

  text(name: string): Json {
    return this.#wrapped(name).get("stringValue");
  }

  count(name: string): Json {
    return this.#wrapped(name).get("intValue").unwrap();
  }

  value(name: string): Value {
    return unwrap(this.#wrapped(name));
  }

  /** An attribute that may come as a structure, or as JSON in a string or in bytes. */
  structure(name: string): Json {
    if (this.text(name).present) return this.text(name).unwrap();
    const bytes = this.#wrapped(name).get("bytesValue").string();
    return (bytes && jsonIn(bytes)) || (this.has(name) ? inspect(this.value(name)) : ABSENT);
  }

  /** The attributes whose names start so, each by the rest of its name. */
  under(prefix: string): [name: string, value: Value][] {
    const names = this.names.filter((name) => name.startsWith(prefix));
    return names.map((name) => [name.slice(prefix.length), this.value(name)]);
  }

  #wrapped(name: string): Json {
    return this.#attributes.get(name) ?? ABSENT;
  }
}

function jsonIn(base64: string): Json | undefined {
  const isValid = base64.length % 4 === 0 && !/[^A-Za-z0-9+/]/.test(base64.replace(/==?$/, ""));
  return isValid ? tryParse(Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))) : undefined;
}

const hexOf = (id: Json): string | undefined => id.string()?.toLowerCase() || undefined;

const keyAndValue = (pair: Json): [string | undefined, Json] => [pair.get("key").string(), pair.get("value")];

/** Nanoseconds are too many for a double, and come as a string or a number. */
const microsOf = (nanos: Json): Micros => Number(canonicalText(nanos).replace(/\D/g, "").slice(0, -3).slice(0, 20));

/** What is nested deeper stays wrapped. With the 200 levels that it may have itself, a verifier still reads it. */
const MAX_UNWRAPPED_DEPTH = 32;

/** A value without its `{stringValue: …}` wrappers. */
function unwrap(wrapped: Json, depth = 0): Value {
  const [kind, value = ABSENT] = wrapped.members().find(([name, one]) => name.endsWith("Value") && one.present) ?? [];
  const values = value.get("values").items();
  if (depth > MAX_UNWRAPPED_DEPTH) return wrapped;
  if (kind === "arrayValue") return values.map((item) => unwrap(item, depth + 1));
  if (kind !== "kvlistValue") return kind === "intValue" ? value.unwrap() : value;
  return Object.fromEntries(values.map(keyAndValue).map(([key, item]) => [key ?? "", unwrap(item, depth + 1)]));
}
