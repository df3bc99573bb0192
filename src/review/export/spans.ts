// Spans in OTLP's JSON encoding: ids in hex, enums as numbers, 64-bit integers as strings.
import type { ByteWriter } from "../../lib/json/bytes.ts";
import { canonicalText, writeCanonical } from "../../lib/json/canonical.ts";
import { ABSENT, Json } from "../../lib/json/json.ts";

export type SpanAttributes = Record<string, Json | string | number | boolean | undefined>;

export interface ExportedSpan {
  id: string;
  parentId?: string;
  name: string;
  start: string;
  attributes: SpanAttributes;
}

export interface SpanEnd {
  end: string;
  /** A short, fixed name for what went wrong. */
  error?: string;
  attributes?: SpanAttributes;
}

const INTERNAL = 1;
const STATUS_ERROR = 2;
/** Protobuf readers stop at 100 nested messages, and each level takes three. */
const MAX_DEPTH = 24;

const nanosOf = (time: string): string => (Date.parse(time) > 0 ? `${Date.parse(time)}000000` : "0");

function writeList<T>(out: ByteWriter, items: T[], write: (item: T) => void): void {
  out.ascii("[");
  items.forEach((item, index) => {
    if (index > 0) out.ascii(",");
    write(item);
  });
  out.ascii("]");
}

function writeValue(out: ByteWriter, value: NonNullable<SpanAttributes[string]>, depth: number): void {
  const kind = value instanceof Json ? value.kind : typeof value;
  if (kind === "object" || kind === "list") {
    const json = value as Json;
    if (depth >= MAX_DEPTH) return void writeValue(out, canonicalText(json), depth);
    out.ascii(kind === "list" ? '{"arrayValue":{"values":' : '{"kvlistValue":{"values":');
    if (kind === "list") writeList(out, json.items(), (item) => writeValue(out, item, depth + 1));
    else writePairs(out, json.members(), depth + 1);
    out.ascii("}}");
  } else if (kind === "number") {
    const number = value instanceof Json ? value.number() : value;
    out.ascii(Number.isSafeInteger(number) ? `{"intValue":"${number}"}` : `{"doubleValue":${number}}`);
  } else if (kind === "null") out.ascii("{}");
  else {
    out.ascii(kind === "string" ? '{"stringValue":' : '{"boolValue":');
    writeCanonical(out, value);
    out.ascii("}");
  }
}

function writePairs(out: ByteWriter, pairs: [string, SpanAttributes[string]][], depth: number): void {
  const present = pairs.filter(([, value]) => value !== undefined && value !== ABSENT);
  writeList(out, present, ([key, value]) => {
    out.ascii('{"key":');
    writeCanonical(out, key);
    out.ascii(',"value":');
    writeValue(out, value!, depth);
    out.ascii("}");
  });
}

export const writeAttributes = (out: ByteWriter, ...sets: SpanAttributes[]): void =>
  writePairs(out, ([] as [string, SpanAttributes[string]][]).concat(...sets.map(Object.entries)), 0);

export function writeSpan(
  out: ByteWriter,
  traceId: string,
  span: ExportedSpan,
  { end, error, attributes = {} }: SpanEnd,
): void {
  out.ascii(`{"traceId":"${traceId}","spanId":"${span.id}","parentSpanId":"${span.parentId ?? ""}","name":`);
  writeCanonical(out, span.name);
  out.ascii(`,"kind":${INTERNAL},"startTimeUnixNano":"${nanosOf(span.start)}"`);
  out.ascii(`,"endTimeUnixNano":"${nanosOf(end < span.start ? span.start : end)}","attributes":`);
  writeAttributes(out, span.attributes, attributes, { "error.type": error });
  out.ascii(error ? `,"status":{"code":${STATUS_ERROR}}}` : "}");
}
