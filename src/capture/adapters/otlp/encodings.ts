// OTLP/HTTP's two encodings, by content type. Both are read into OTLP/JSON.
import { BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { encode } from "../../../lib/json/bytes.ts";
import { type Json, tryParse } from "../../../lib/json/json.ts";
import { readTraceRequest } from "./protobuf.ts";

export interface Encoding {
  type: string;
  /** Throws, saying why, unless the body is an ExportTraceServiceRequest. */
  read(body: Uint8Array): Json;
  /** An Export…ServiceResponse with `partial_success` unset. */
  success: Uint8Array;
  /** A google.rpc.Status. */
  status(message: string): Uint8Array;
}

const json: Encoding = {
  type: "application/json",
  read(body) {
    const batch = tryParse(body);
    if (batch?.kind !== "object") throw new Error("it is no JSON object");
    checkLists(batch, ["resourceSpans", "scopeSpans", "spans", "attributes"]);
    return batch;
  },
  success: encode("{}"),
  status: (message) => encode(JSON.stringify({ message })),
};

export const protobuf: Encoding = {
  type: "application/x-protobuf",
  read: (body) => json.read(encode(JSON.stringify(readTraceRequest(body)))),
  success: new Uint8Array(),
  status: (message) => new BinaryWriter().tag(2, WireType.LengthDelimited).string(message).finish(),
};

export const ENCODINGS: Encoding[] = [protobuf, json];

/** Spans in the wrong shape would otherwise be acknowledged, and never read. */
function checkLists(parent: Json, [name, ...inner]: string[]): void {
  if (name === undefined) return;
  // Unknown fields are to be ignored, but `resource_spans` and OTLP's former `instrumentationLibrarySpans` hold spans.
  const misnamed = /spans$/i.test(name) && parent.members().some(([other]) => other !== name && /spans$/i.test(other));
  if (misnamed) throw new Error(`it has spans under another name than ${name}`);
  const list = parent.get(name);
  const items = list.items();
  if ((list.present && list.kind !== "list") || items.some(({ kind }) => kind !== "object")) {
    throw new Error(`${name} is no list of objects`);
  }
  for (const item of items) checkLists(item, inner);
}
