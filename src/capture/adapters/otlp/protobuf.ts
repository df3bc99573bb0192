// An ExportTraceServiceRequest in protobuf, read into the shape that OTLP/JSON gives it. The numbers are those of
// opentelemetry-proto's trace.proto and common.proto; fields that no proof uses are skipped.
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import type { Plain } from "../../../lib/json/canonical.ts";

/** As in protobuf's own parsers. */
const MAX_DEPTH = 100;

type ProtoField = { name: string; wire: WireType; repeated?: true; read(reader: BinaryReader, depth: number): Plain };
type ProtoSchema = Record<number, ProtoField>;

const scalar = (wire: WireType, read: ProtoField["read"]) => (name: string) => ({ name, wire, read });
const text = scalar(WireType.LengthDelimited, (reader) => reader.string());
const hex = scalar(WireType.LengthDelimited, (reader) => Buffer.from(reader.bytes()).toString("hex"));
const base64 = scalar(WireType.LengthDelimited, (reader) => Buffer.from(reader.bytes()).toString("base64"));
const bool = scalar(WireType.Varint, (reader) => reader.bool());
const int32 = scalar(WireType.Varint, (reader) => reader.int32());
const int64 = scalar(WireType.Varint, (reader) => String(reader.int64()));
const fixed32 = scalar(WireType.Bit32, (reader) => reader.fixed32());
const fixed64 = scalar(WireType.Bit64, (reader) => String(reader.fixed64()));
const double = scalar(WireType.Bit64, (reader) => {
  const value = reader.double();
  return Number.isFinite(value) ? value : String(value);
});

const one = (name: string, schema: () => ProtoSchema): ProtoField => ({
  name,
  wire: WireType.LengthDelimited,
  read: (reader, depth) => readMessage(reader.bytes(), schema(), depth + 1),
});
const many = (name: string, schema: () => ProtoSchema): ProtoField => ({ ...one(name, schema), repeated: true });

const ANY_VALUE: ProtoSchema = {
  1: text("stringValue"),
  2: bool("boolValue"),
  3: int64("intValue"),
  4: double("doubleValue"),
  5: one("arrayValue", () => ARRAY),
  6: one("kvlistValue", () => KEY_VALUE_LIST),
  7: base64("bytesValue"),
};
const ARRAY: ProtoSchema = { 1: many("values", () => ANY_VALUE) };
const KEY_VALUE: ProtoSchema = { 1: text("key"), 2: one("value", () => ANY_VALUE) };
const KEY_VALUE_LIST: ProtoSchema = { 1: many("values", () => KEY_VALUE) };
const STATUS: ProtoSchema = { 2: text("message"), 3: int32("code") };
const ATTRIBUTES = many("attributes", () => KEY_VALUE);
const EVENT: ProtoSchema = { 1: fixed64("timeUnixNano"), 2: text("name"), 3: ATTRIBUTES };
const SPAN: ProtoSchema = {
  1: hex("traceId"),
  2: hex("spanId"),
  4: hex("parentSpanId"),
  5: text("name"),
  6: int32("kind"),
  7: fixed64("startTimeUnixNano"),
  8: fixed64("endTimeUnixNano"),
  9: ATTRIBUTES,
  10: int32("droppedAttributesCount"),
  11: many("events", () => EVENT),
  12: int32("droppedEventsCount"),
  15: one("status", () => STATUS),
  16: fixed32("flags"),
};
const SCOPE: ProtoSchema = { 1: text("name"), 2: text("version") };
const SCOPE_SPANS: ProtoSchema = { 1: one("scope", () => SCOPE), 2: many("spans", () => SPAN) };
const RESOURCE: ProtoSchema = { 1: ATTRIBUTES };
const RESOURCE_SPANS: ProtoSchema = { 1: one("resource", () => RESOURCE), 2: many("scopeSpans", () => SCOPE_SPANS) };
const REQUEST: ProtoSchema = { 1: many("resourceSpans", () => RESOURCE_SPANS) };

/** Throws if the bytes are no such message. */
export const readTraceRequest = (bytes: Uint8Array): Plain => readMessage(bytes, REQUEST, 0);

function readMessage(bytes: Uint8Array, schema: ProtoSchema, depth: number): Plain {
  if (depth > MAX_DEPTH) throw new Error(`messages are nested more than ${MAX_DEPTH} deep`);
  const reader = new BinaryReader(bytes);
  let message: Record<string, Plain> = {};
  while (reader.pos < reader.len) {
    const [number, wire] = reader.tag();
    const field = schema[number];
    if (!field) {
      reader.skip(wire, number);
      continue;
    }
    if (wire !== field.wire) throw new Error(`${field.name} has the wrong wire type`);
    const value = field.read(reader, depth);
    const earlier = message[field.name];
    // A value is a `oneof`, of which the last member stands.
    if (schema === ANY_VALUE) message = {};
    if (Array.isArray(earlier)) earlier.push(value);
    else message[field.name] = field.repeated ? [value] : value;
  }
  return message;
}
