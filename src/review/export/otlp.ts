// A run as one trace under OpenTelemetry's GenAI conventions. Each line is one export request.
import { sha256 } from "#platform";
import type { Spool } from "../../lib/files/spool.ts";
import { ByteWriter, concat, encode } from "../../lib/json/bytes.ts";
import { canonicalText, canonicalView, inspect, plain } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import type { Call } from "../../model/calls.ts";
import { clearMembersOf, contentOf, entryDigestOf, type TypedEvent } from "../../model/events.ts";
import type { RunView } from "../../model/reader.ts";
import { TimeRange } from "../../model/summary.ts";
import { clip, readable } from "../../model/text.ts";
import type { Accepted } from "../../verify/accepted.ts";
import { type Exporter, factsOf } from "./exporter.ts";
import { type ExportedSpan, type SpanAttributes, type SpanEnd, writeAttributes, writeSpan } from "./spans.ts";

/** Well under the 4 MiB that collectors commonly accept. */
const BATCH_BYTES = 2 ** 20;
/** Past this, the oldest span is written without its end. */
const OPEN_LIMIT = { spans: 5000, bytes: 16 * 2 ** 20 };
const NEWLINE = 0x0a;

type OpenSpan = ExportedSpan & { bytes: number };

const timeOf = ({ logTime, timestamp }: TypedEvent): string => logTime ?? timestamp;
const hexOf = ({ seq, timestamp, raw }: TypedEvent): string =>
  entryDigestOf(raw) ?? sha256(canonicalView([seq, timestamp, raw.json]));
const named = (...words: (string | undefined)[]): string => clip(words.filter(Boolean).join(" "), 200);
const jsonText = (value: Json): string | undefined => (value.present ? canonicalText(value) : undefined);

/** One attribute to a member, so that a tracing backend can filter by it. They are copies, which outlast the event. */
function labelAttributes({ tags, metadata }: TypedEvent<"run_started">): SpanAttributes {
  const members = metadata.members().map(([name, value]): [string, Json] => [`metadata.${name}`, value]);
  const all = [["tags", tags] as const, ...members].filter(([, value]) => value.present);
  return Object.fromEntries(all.map(([name, value]) => [`runproof.${name}`, inspect(plain(value))]));
}

export class OtlpExporter implements Exporter {
  readonly #spool: Spool;
  readonly #out = new ByteWriter();
  /** The spans that wait for their end, by their first event. */
  readonly #open = new Map<number, OpenSpan>();
  readonly #spanIds = new WeakMap<Call, string>();
  readonly #times = new TimeRange();
  #openBytes = 0;
  #batchBytes = 0;
  #traceId = "";
  #rootId = "";
  #labels: SpanAttributes = {};

  constructor(spool: Spool) {
    this.#spool = spool;
  }

  readonly view: RunView = (event) => {
    // Ids come from the proof's hashes, so a second export is the same trace again.
    this.#traceId ||= hexOf(event).slice(32);
    this.#rootId ||= hexOf(event).slice(16, 32);
    this.#times.add(timeOf(event));
    if (event.type === "run_started") this.#labels = labelAttributes(event);
    if (event.type === "tool_called") this.#called(event);
    else if (event.type === "tool_result") this.#end(event.call?.seq, event, "gen_ai.tool.call.result");
    else if (event.type === "message") this.#said(event);
    else if (event.type === "node_started") {
      const input = jsonText(event.input);
      this.#hold(event.seq, this.#spanOf(event, named("node", event.node), { "runproof.input": input }), input);
    } else if (event.type === "node_ended") this.#end(event.start, event, "runproof.output");
    else this.#moment(event);
  };

  async *publish(result: Accepted): AsyncGenerator<Uint8Array> {
    const { header, commitments } = result.proof;
    const { first = header.started_at, last = first } = this.#times;
    for (const seq of this.#open.keys()) this.#close(seq);
    const facts = factsOf(result).map(([label, text]) => [`runproof.${label.toLowerCase().replace(" ", "_")}`, text]);
    const attributes = {
      "gen_ai.operation.name": "invoke_agent",
      "gen_ai.agent.name": header.agent_id,
      "runproof.outputs": result.proof.outputs === null ? undefined : canonicalText(result.proof.outputs),
      ...this.#labels,
      ...Object.fromEntries(facts),
    };
    const root = { id: this.#rootId, name: named("invoke_agent", header.agent_id), start: first, attributes };
    this.#write(root, { end: last, error: header.status === "failed" ? "failed" : undefined });

    const head = new ByteWriter();
    head.ascii('{"resourceSpans":[{"resource":{"attributes":');
    writeAttributes(head, {
      "service.name": header.agent_id,
      "runproof.verdict": result.verdict,
      "runproof.proof_hash": commitments.proof_hash,
    });
    head.ascii('},"scopeSpans":[{"scope":{"name":"runproof"},"spans":[');
    yield* wrapLines(this.#spool.read(), head.view(), encode("]}]}]}\n"));
  }

  #spanOf(event: TypedEvent, name: string, attributes: SpanAttributes): ExportedSpan {
    const parentId = event.parent ? this.#spanIds.get(event.parent) : this.#rootId;
    attributes["runproof.event"] = event.seq;
    if (event.withheld) attributes["runproof.content_withheld"] = true;
    return { id: hexOf(event).slice(0, 16), parentId, name, start: timeOf(event), attributes };
  }

  #called(event: TypedEvent<"tool_called">): void {
    const { call, tool } = event;
    const input = jsonText(event.input);
    const span = this.#spanOf(event, named("execute_tool", tool), {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": tool,
      "gen_ai.tool.call.id": call.id?.toString(),
      "gen_ai.tool.call.arguments": input,
    });
    this.#spanIds.set(call, span.id);
    this.#hold(call.seq, span, input);
  }

  #said(event: TypedEvent<"message">): void {
    const { role, model, usage } = event;
    const text = readable(event.text);
    const message = { role, parts: [{ type: "text", content: text }] };
    if (role !== "assistant") {
      const attributes = { "gen_ai.input.messages": text ? JSON.stringify([message]) : undefined };
      return void this.#write(this.#spanOf(event, named(role, "message"), attributes), { end: timeOf(event) });
    }
    const { input_tokens = 0, output_tokens, cache_read_tokens: read, cache_write_tokens: written } = usage ?? {};
    const span = this.#spanOf(event, named("chat", model), {
      "gen_ai.operation.name": "chat",
      "gen_ai.response.model": model,
      "gen_ai.output.messages": text ? JSON.stringify([{ ...message, finish_reason: "unknown" }]) : undefined,
      // The conventions count cached tokens as input; a proof counts them apart.
      "gen_ai.usage.input_tokens": usage && input_tokens + (read ?? 0) + (written ?? 0),
      "gen_ai.usage.output_tokens": output_tokens,
      "gen_ai.usage.cache_read.input_tokens": read,
      "gen_ai.usage.cache_creation.input_tokens": written,
    });
    this.#write(span, { end: span.start });
  }

  /** An event that the conventions have no word for, or an end whose start is not known. */
  #moment(event: TypedEvent): void {
    const span = this.#spanOf(event, event.raw.type, {
      "runproof.members": canonicalText(clearMembersOf(event)),
      "runproof.content": event.raw.content.present ? canonicalText(contentOf(event)) : undefined,
    });
    const failed = event.type === "kernel_mismatch" || ("outcome" in event && event.outcome.failed);
    this.#write(span, { end: span.start, error: failed ? "failed" : undefined });
  }

  #hold(seq: number, span: ExportedSpan, input = ""): void {
    this.#open.set(seq, Object.assign(span, { bytes: input.length }));
    this.#openBytes += input.length;
    while (this.#open.size > 1 && (this.#open.size > OPEN_LIMIT.spans || this.#openBytes > OPEN_LIMIT.bytes)) {
      this.#close(this.#open.keys().next().value!);
    }
  }

  #end(start: number | undefined, event: TypedEvent<"tool_result" | "node_ended">, outputName: string): void {
    if (start === undefined || !this.#open.has(start)) return void this.#moment(event);
    const { output, exitCode, status } = event.outcome;
    const attributes = {
      [outputName]: output,
      "process.exit.code": exitCode,
      "runproof.result_withheld": event.withheld || undefined,
    };
    // The status is the log's own. Where an agent calls a non-zero exit a success, the exit code shows the failure.
    this.#close(start, { end: timeOf(event), error: status === "error" ? "failed" : undefined, attributes });
  }

  /** A span with no end is marked as an error, since one with no status would read as a success. */
  #close(seq: number, ending?: SpanEnd): void {
    const span = this.#open.get(seq)!;
    this.#write(span, ending ?? { end: span.start, error: "no_result" });
    this.#open.delete(seq);
    this.#openBytes -= span.bytes;
  }

  #write(span: ExportedSpan, ending: SpanEnd): void {
    this.#out.length = 0;
    if (this.#batchBytes > 0) this.#out.ascii(this.#batchBytes > BATCH_BYTES ? "\n" : ",");
    if (this.#batchBytes > BATCH_BYTES) this.#batchBytes = 0;
    writeSpan(this.#out, this.#traceId, span, ending);
    this.#batchBytes += this.#out.length;
    this.#spool.write(this.#out.view());
  }
}

/** Puts each line of spans in its request, whose resource carries the verdict. */
async function* wrapLines(
  chunks: AsyncIterable<Uint8Array>,
  head: Uint8Array,
  tail: Uint8Array,
): AsyncGenerator<Uint8Array> {
  yield head;
  for await (let chunk of chunks) {
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE)) {
      yield chunk.subarray(0, end);
      yield concat([tail, head]);
      chunk = chunk.subarray(end + 1);
    }
    yield chunk;
  }
  yield tail;
}
