// A run as one trace under OpenTelemetry's GenAI conventions. Each line is one export request.
import { sha256 } from "#platform";
import type { CallId } from "../../format/events.ts";
import { digestIn } from "../../format/hashes.ts";
import type { Spool } from "../../lib/files/spool.ts";
import { ByteWriter, concat, encode } from "../../lib/json/bytes.ts";
import { canonicalText, canonicalView } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import { callIdOf, hasFailed, OpenCalls, remember } from "../../model/calls.ts";
import { clip, readable } from "../../model/text.ts";
import type { Accepted } from "../../verify/accepted.ts";
import type { EventListener, ProofEvent } from "../../verify/result.ts";
import { type Exporter, factsOf } from "./exporter.ts";
import { type Attributes, type Ending, type Span, writeAttributes, writeSpan } from "./spans.ts";

/** Well under the 4 MiB that collectors commonly accept. */
const BATCH_BYTES = 2 ** 20;
/** Past this, the oldest span is written without its end. */
const OPEN_LIMIT = { spans: 5000, bytes: 16 * 2 ** 20 };
const NEWLINE = 0x0a;

type Open = Span & { tool: string | undefined; bytes: number };

const timeOf = ({ json, timestamp }: ProofEvent): string => json.get("log_time").string() ?? timestamp;
/** Substr8's events come without their hashes. */
const hexOf = ({ seq, timestamp, json }: ProofEvent): string =>
  digestIn(json.get("entry_hash").string()) ?? sha256(canonicalView([seq, timestamp, json]));
const named = (...words: (string | undefined)[]): string => clip(words.filter(Boolean).join(" "), 200);
const jsonText = (value: Json): string | undefined => (value.present ? canonicalText(value) : undefined);
const stepOf = ({ json }: ProofEvent): string => canonicalText([json.get("node"), json.get("step")]);

export class OtlpExporter implements Exporter {
  readonly #spool: Spool;
  readonly #out = new ByteWriter();
  readonly #open = new Set<Open>();
  readonly #calls = new OpenCalls<Open>();
  readonly #nodes = new Map<string, Open>();
  readonly #spanIds = new Map<CallId, string>();
  #openBytes = 0;
  #batchBytes = 0;
  #traceId = "";
  #rootId = "";
  #times: { first: string; last: string } | undefined;

  constructor(spool: Spool) {
    this.#spool = spool;
  }

  readonly listen: EventListener = (event) => {
    const { type, json, content } = event;
    const time = timeOf(event);
    if (!this.#times) {
      // Ids come from the proof's hashes, so a second export is the same trace again.
      [this.#traceId, this.#rootId] = [hexOf(event).slice(32), hexOf(event).slice(16, 32)];
      this.#times = { first: time, last: time };
    }
    if (time < this.#times.first) this.#times.first = time;
    if (time > this.#times.last) this.#times.last = time;

    if (type === "tool_called") this.#called(event);
    else if (type === "tool_result") this.#end(this.#calls.answer(event), event, "gen_ai.tool.call.result");
    else if (type === "message") this.#said(event);
    else if (type === "node_started") {
      const input = jsonText(content.get("input"));
      const span = this.#spanOf(event, named("node", json.get("node").string()), { "runproof.input": input });
      remember(this.#nodes, stepOf(event), this.#hold(span, undefined, input));
    } else if (type === "node_ended") this.#end(this.#nodes.get(stepOf(event)), event, "runproof.output");
    else this.#moment(event);
  };

  async *publish(result: Accepted): AsyncGenerator<Uint8Array> {
    const { header, commitments } = result.proof;
    const { first = header.started_at, last = first } = this.#times ?? {};
    for (const span of this.#open) this.#abandon(span);
    const facts = factsOf(result).map(([label, text]) => [`runproof.${label.toLowerCase().replace(" ", "_")}`, text]);
    const attributes = {
      "gen_ai.operation.name": "invoke_agent",
      "gen_ai.agent.name": header.agent_id,
      "runproof.outputs": result.proof.outputs === null ? undefined : canonicalText(result.proof.outputs),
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

  #spanOf(event: ProofEvent, name: string, attributes: Attributes): Span {
    const parent = callIdOf(event.json.get("parent_call_id"));
    const parentId = (parent !== null && this.#spanIds.get(parent)) || this.#rootId;
    attributes["runproof.event"] = event.seq;
    if (event.withheld) attributes["runproof.content_withheld"] = true;
    return { id: hexOf(event).slice(0, 16), parentId, name, start: timeOf(event), attributes };
  }

  #called(event: ProofEvent): void {
    const id = callIdOf(event.json.get("call_id"));
    const [tool, input] = [event.json.get("tool").string(), jsonText(event.content.get("input"))];
    const span = this.#spanOf(event, named("execute_tool", tool), {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": tool,
      "gen_ai.tool.call.id": id?.toString(),
      "gen_ai.tool.call.arguments": input,
    });
    remember(this.#spanIds, id, span.id);
    this.#calls.add(id, this.#hold(span, tool, input));
  }

  #said(event: ProofEvent): void {
    const { json, content } = event;
    const [role, model, usage] = [json.get("role").string(), json.get("model").string(), json.get("usage")];
    const text = readable(content.get("text"));
    const message = { role, parts: [{ type: "text", content: text }] };
    if (role !== "assistant") {
      const attributes = { "gen_ai.input.messages": text ? JSON.stringify([message]) : undefined };
      return void this.#write(this.#spanOf(event, named(role, "message"), attributes), { end: timeOf(event) });
    }
    const count = (name: string): number | undefined => usage.get(`${name}_tokens`).number();
    const [read, written] = [count("cache_read"), count("cache_write")];
    const span = this.#spanOf(event, named("chat", model), {
      "gen_ai.operation.name": "chat",
      "gen_ai.response.model": model,
      "gen_ai.output.messages": text ? JSON.stringify([{ ...message, finish_reason: "unknown" }]) : undefined,
      // The conventions count cached tokens as input; a proof counts them apart.
      "gen_ai.usage.input_tokens": usage.present ? (count("input") ?? 0) + (read ?? 0) + (written ?? 0) : undefined,
      "gen_ai.usage.output_tokens": count("output"),
      "gen_ai.usage.cache_read.input_tokens": read,
      "gen_ai.usage.cache_creation.input_tokens": written,
    });
    this.#write(span, { end: span.start });
  }

  /** An event that the conventions have no word for, or an end whose start is not known. */
  #moment(event: ProofEvent): void {
    const { type, json, content } = event;
    const span = this.#spanOf(event, type, {
      "runproof.members": canonicalText(json.without(...FRAME)),
      "runproof.content": content.present ? canonicalText(content.without("salt")) : undefined,
    });
    this.#write(span, { end: span.start, error: hasFailed(event) ? "failed" : undefined });
  }

  #hold(span: Span, tool: string | undefined, input = ""): Open {
    const open = Object.assign(span, { tool, bytes: input.length });
    this.#open.add(open);
    this.#openBytes += open.bytes;
    while (this.#open.size > 1 && (this.#open.size > OPEN_LIMIT.spans || this.#openBytes > OPEN_LIMIT.bytes)) {
      this.#abandon(this.#open.values().next().value!);
    }
    return open;
  }

  #end(span: Open | undefined, event: ProofEvent, outputName: string): void {
    if (!span || !this.#open.has(span)) return void this.#moment(event);
    const attributes = {
      [outputName]: event.content.get("output"),
      "process.exit.code": event.json.get("exit_code").number(),
      "runproof.result_withheld": event.withheld || undefined,
    };
    // The status is the log's own. Some agents call a non-zero exit a success, and the code then tells.
    const error = event.json.get("status").is("error") ? "failed" : undefined;
    this.#close(span, { end: timeOf(event), error, attributes });
  }

  /** A span cannot be left open, and one with no status would read as a success. */
  #abandon(span: Open): void {
    this.#close(span, { end: span.start, error: "no_result" });
  }

  #close(span: Open, ending: Ending): void {
    this.#write(span, ending);
    this.#open.delete(span);
    this.#openBytes -= span.bytes;
    span.attributes = {};
  }

  #write(span: Span, ending: Ending): void {
    this.#out.length = 0;
    if (this.#batchBytes > 0) this.#out.ascii(this.#batchBytes > BATCH_BYTES ? "\n" : ",");
    if (this.#batchBytes > BATCH_BYTES) this.#batchBytes = 0;
    writeSpan(this.#out, this.#traceId, span, ending);
    this.#batchBytes += this.#out.length;
    this.#spool.write(this.#out.view());
  }
}

const FRAME = ["seq", "type", "content", "content_hash", "prev_hash", "payload_hash", "entry_hash"];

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
