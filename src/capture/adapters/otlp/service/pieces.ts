// A batch holds spans of many traces. This takes it apart into each trace's piece, which is a batch again.
import { createHash } from "node:crypto";
import { encode } from "../../../../lib/json/bytes.ts";
import type { Json } from "../../../../lib/json/json.ts";
import { lineOf } from "../span-feed.ts";

/** An `entry` is where the trace came into the program from another, whose spans may never be sent here. */
export const PLACE = { inner: 0, entry: 1, root: 2 } as const;

const PARENT_IS_REMOTE = 0x200;
/** For SDKs that set no flags. */
const ENTRY_KINDS: unknown[] = [2, 5, "SPAN_KIND_SERVER", "SPAN_KIND_CONSUMER"];
const LONGEST_ID = 64;

/** `digest` tells a span that is sent again from another with the same id. */
export type ArrivedSpan = { id: string; parent: string; place: number; digest: string; json: Json; scope: Scope };

type Scope = { resource: Json; scope: Json };

/** No id is written as zeros, by some SDKs. An odd one is escaped, since SQLite gives text back cut at a NUL. */
const idOf = (json: Json): string =>
  JSON.stringify((json.string() ?? "").slice(0, LONGEST_ID).toLowerCase().replace(/^0+$/, "")).slice(1, -1);

export function placeOf(span: Json): number {
  if (!idOf(span.get("parentSpanId"))) return PLACE.root;
  const kind = span.get("kind");
  const isRemote = (span.get("flags").number() ?? 0) & PARENT_IS_REMOTE;
  return isRemote || ENTRY_KINDS.includes(kind.number() ?? kind.string()) ? PLACE.entry : PLACE.inner;
}

/** By the id of their trace. */
export function tracesIn(batch: Json): Map<string, ArrivedSpan[]> {
  const traces = new Map<string, ArrivedSpan[]>();
  for (const group of batch.get("resourceSpans").items()) {
    for (const scoped of group.get("scopeSpans").items()) {
      const scope = { resource: group.get("resource"), scope: scoped.get("scope") };
      for (const json of scoped.get("spans").items()) {
        const [trace, id, parent] = json.pick(["traceId", "spanId", "parentSpanId"]).map(idOf) as [
          string,
          string,
          string,
        ];
        const digest = createHash("sha256").update(json.source).digest("base64").slice(0, 22);
        const span = { id, parent, place: placeOf(json), digest, json, scope };
        if (!traces.get(trace)?.push(span)) traces.set(trace, [span]);
      }
    }
  }
  return traces;
}

/** A line of OTLP/JSON with these spans, each under its resource and its scope. */
export function pieceOf(spans: ArrivedSpan[]): Uint8Array {
  const parts: (string | Uint8Array)[] = ['{"resourceSpans":['];
  for (const [at, { json, scope }] of spans.entries()) {
    if (scope === spans[at - 1]?.scope) parts.push(",");
    else {
      parts.push(at > 0 ? ']}]},{"resource":' : '{"resource":', scope.resource.source);
      parts.push(',"scopeSpans":[{"scope":', scope.scope.source, ',"spans":[');
    }
    parts.push(json.source);
  }
  return lineOf([...parts, "]}]}]}"].map((part) => (typeof part === "string" ? encode(part) : part)));
}

/** What each span of a piece says of the program that sent it. */
export const spansWithService = (piece: Json): { json: Json; service: string | undefined }[] =>
  piece
    .get("resourceSpans")
    .items()
    .flatMap((group) => {
      const named = group
        .get("resource")
        .get("attributes")
        .items()
        .find((pair) => pair.get("key").is("service.name"));
      // That is what an SDK calls a program that gave no name.
      const service =
        named
          ?.get("value")
          .get("stringValue")
          .string()
          ?.replace(/^unknown_service.*/s, "") || undefined;
      return group
        .get("scopeSpans")
        .items()
        .flatMap((scoped) => scoped.get("spans").items())
        .map((json) => ({ json, service }));
    });
