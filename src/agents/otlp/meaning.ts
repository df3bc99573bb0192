// What a span means, in terms that hold for every framework. A dialect translates its own attributes into these.
import type { CallId, NodeEnded, Usage } from "../../format/events.ts";
import type { Value } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import type { OtlpSpan } from "./span.ts";

/** What the span does not tell is undefined. */
export interface SpanCall {
  id?: CallId;
  tool?: string;
  input?: Json;
  output?: Value;
  failed: boolean;
  /** It stopped to wait for a person or another process, so the span's end is no result. */
  paused?: boolean;
}

interface SpanNode {
  name: string;
  /** The framework's id for this run of the node, which every instrumentation repeats. */
  task?: string;
  status?: NodeEnded["status"];
}

/** A request to a model, or an agent's turn: what the user added to the conversation, and the answer. */
export interface SpanTalk {
  prompts: string[];
  replies: string[];
  model?: string;
  usage?: Usage;
}

/** With no member, the span is understood and tells nothing. */
export interface SpanMeaning {
  runtime?: string;
  call?: SpanCall;
  node?: SpanNode;
  talk?: SpanTalk;
}

/** Undefined if the span is not of this dialect. */
export type Dialect = (span: OtlpSpan) => SpanMeaning | undefined;

export interface ReadSpan extends SpanMeaning {
  span: OtlpSpan;
  /** Tells one instrumentation from another. */
  source: string;
  /** Another instrumentation's span of the same thing, which is reported in place of this one. */
  twinOf?: { call?: Pick<SpanCall, "id"> };
}

export type Said = { byUser: boolean; text: string };

export const textsOf = (messages: Said[]): string[] => messages.map(({ text }) => text).filter(Boolean);

/** A request repeats the whole conversation. Only what the user added at its end is new. */
export const promptsIn = (history: Said[]): string[] =>
  textsOf(history.slice(history.findLastIndex(({ byUser }) => !byUser) + 1));

export const ifPresent = (json: Json): Json | undefined => (json.present ? json : undefined);
