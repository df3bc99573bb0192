// Two instrumentations of one program each describe its calls, its nodes and its requests, often in separate traces.
import { createSha256 } from "#platform";
import { encode } from "../../lib/json/bytes.ts";
import { canonicalText } from "../../lib/json/canonical.ts";
import type { ReadSpan, SpanCall } from "./meaning.ts";
import type { Micros } from "./span.ts";

/** Twins run at the same time, so only the latest of each kind need be remembered. */
const KEPT = { kinds: 4096, each: 256 };

type First = {
  start: Micros;
  end: Micros;
  /** Each instrumentation describes a thing once. */
  sources: string[];
  spanId: string | undefined;
  call?: Pick<SpanCall, "id"> & { input: string | undefined };
  /** Until it has been reported, it can gain what its twin knows. */
  read?: ReadSpan;
};

export class Twins {
  readonly #firsts = new Map<string, First[]>();

  /** Marks each span that repeats an earlier one. Where they disagree, both stand. */
  mark(spans: ReadSpan[]): void {
    const added: First[] = [];
    for (const read of spans.toSorted((a, b) => a.span.start - b.span.start)) {
      const kind = kindOf(read);
      if (kind === undefined) continue;
      const { span, source, call } = read;
      const firsts = this.#firsts.get(kind) ?? [];
      const input = call?.input?.kind === "object" ? markOf(canonicalText(call.input)) : undefined;
      const first = firsts.find((one) => isTwin(one, read, input));
      if (first) {
        first.sources.push(source);
        if (first.call) first.call.input ??= input;
        if (first.read) complete(first.read, read);
        read.twinOf = first;
        continue;
      }
      const { start, end, id: spanId } = span;
      added.push({ start, end, spanId, sources: [source], read, call: call && { id: call.id, input } });
      if (firsts.push(added.at(-1)!) > KEPT.each) firsts.shift();
      this.#firsts.delete(kind);
      if (this.#firsts.set(kind, firsts).size > KEPT.kinds) this.#firsts.delete(this.#firsts.keys().next().value!);
    }
    for (const first of added) {
      if (first.call) first.call.id = first.read?.call?.id ?? first.spanId;
      first.read = undefined;
    }
  }
}

/** A long text is kept as its digest. */
function markOf(text: string): string {
  if (text.length < 64) return text;
  const hash = createSha256();
  hash.update(encode(text));
  return hash.hex();
}

function kindOf({ call, node, talk }: ReadSpan): string | undefined {
  if (call) return call.tool && `call ${markOf(call.tool)}`;
  if (node) return `node ${markOf(node.task ?? node.name)}`;
  if (!talk?.usage) return talk && `talk ${markOf(JSON.stringify([talk.prompts, talk.replies]))}`;
  const { input_tokens, output_tokens, cache_read_tokens = 0, cache_write_tokens = 0 } = talk.usage;
  return `tokens ${input_tokens + cache_read_tokens + cache_write_tokens} ${output_tokens}`;
}

function isTwin(first: First, { span, source, call, node }: ReadSpan, input: string | undefined): boolean {
  if (span.start > first.end || span.end < first.start) return false;
  // A subgraph that is named as its node is has the node's task too.
  if (node?.task !== undefined) return true;
  if (first.sources.includes(source)) return false;
  if (!call || !first.call) return true;
  const known = first.call;
  const haveIds = call.id !== undefined && known.id !== undefined && known.id !== first.spanId;
  if (haveIds && call.id !== known.id) return false;
  if (input !== undefined && known.input !== undefined) return input === known.input;
  // Arguments are never lost to a twin that lacks them, unless it can still take them over.
  const wouldLose = call.input !== undefined && known.input === undefined && !first.read;
  const isInside = span.parentId !== undefined && span.parentId === first.spanId;
  return !wouldLose && (haveIds || (isInside && (call.input === undefined || first.read?.call?.input === undefined)));
}

function complete({ call, talk }: ReadSpan, twin: ReadSpan): void {
  if (call && twin.call) {
    call.id ??= twin.call.id;
    if (call.input?.kind !== "object") call.input = twin.call.input ?? call.input;
    call.output ??= twin.call.output;
    call.failed ||= twin.call.failed;
    call.paused ||= twin.call.paused;
  } else if (talk && twin.talk) {
    if (talk.prompts.length === 0) talk.prompts = twin.talk.prompts;
    if (talk.replies.length === 0) talk.replies = twin.talk.replies;
  }
}
