// The events of one run that count towards totals, each with a mark by which a copy of it in another proof is known.
import { sha256 } from "#platform";
import type { Usage } from "../../format/events.ts";
import { logDigestOf } from "../../format/log-digest.ts";
import { canonicalView } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import type { Call } from "../../model/calls.ts";
import { idOf, type TypedEvent, timeOf } from "../../model/events.ts";
import type { RunView } from "../../model/reader.ts";
import { countsAsCall, countsAsFailure, tokensIn } from "../../model/summary.ts";
import { clip } from "../../model/text.ts";
import type { IntactProof } from "../../verify/result.ts";
import { costOf } from "./prices.ts";

/** Tokens in, out, read from the cache and written to it; billionths of a dollar; and the tokens that have no price. */
export type Spent = number[];

export interface Item {
  /** A `rest` is the tokens that no reply had carried when the proof ended. */
  kind: "call" | "failure" | "message" | "rest";
  time: number;
  /** Empty if it is not known. */
  model: string;
  /** Absent if nothing could show that another event is the same one. */
  mark?: number;
  spent?: Spent;
}

/** The main agent, or one sub-agent. A call names no model, so it gets that of a reply in the same turn. */
type Speaker = { model?: string; hasReplied: boolean; waiting: Item[] };

const NAME_LENGTH = 100;
const RANDOM_ID = /^(?:[a-z]+[_-])*([a-zA-Z\d]{20,}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})$/;

/** As model providers make them. A counter, padded or after the tool's name, recurs in unrelated runs. */
function isRandom(id: unknown, tool: string | undefined): boolean {
  const [, random] = RANDOM_ID.exec(String(id)) ?? [];
  return new Set(random).size >= 10 && !(tool && tool.length > 3 && random!.includes(tool));
}

/** 52 bits, which a number holds exactly. Never 0. */
const markOf = (text: string): number => Number.parseInt(sha256(text).slice(0, 13), 16) || 1;

export class ItemReader {
  readonly #items: Item[] = [];
  readonly #parents = new WeakMap<Call, number>();
  readonly #speakers = new Map<number, Speaker>();
  /** How often each mark has come, since two events of one proof are never the same one. */
  readonly #repeats = new Map<number, number>();
  /** Items that are the same as another proof's only if all of the log is. */
  readonly #undated: Item[] = [];
  /** How many prompts and results there have been, in all and at each model's last tokens. Each may start a request. */
  #inputs = 0;
  readonly #inputsAt = new Map<string, number>();
  #logTime: string | undefined;
  #start = 0;
  #logs = "";
  /** Parts of a log that could not be read, and may hold calls or tokens. A side file holds only an output. */
  unread = 0;

  readonly view: RunView = (event) => {
    // What a log leaves undated happened beside its neighbours, however much later it was recorded.
    if (this.#logTime === undefined && event.logTime !== undefined)
      for (const item of this.#items) item.time = timeOf(event);
    this.#logTime = event.logTime ?? this.#logTime;
    if (event.type === "tool_result") this.#inputs++;
    if (event.type === "message") this.#said(event);
    else if (event.type === "unreadable" && event.cause !== "side_file") this.unread++;
    else if (event.type === "run_started") this.#start = timeOf(event);
    else if (event.type === "run_ended") this.#logs = logsIn(event.raw.content.get("sources"));
    else if (event.type === "tool_called" && countsAsCall(event)) this.#did("call", event, event.tool, event.input);
    else if (event.type === "tool_result" && countsAsFailure(event))
      this.#did("failure", event, event.tool, event.outcome.output);
    else if (event.type === "node_ended" && countsAsFailure(event))
      this.#did("failure", event, event.node, event.outcome.output);
  };

  /** There is always one, so that every run has a day. */
  items({ context }: IntactProof): Item[] {
    const models = [...this.#inputsAt.keys()];
    for (const [seq, { model, waiting }] of this.#speakers)
      for (const item of waiting) item.model = model ?? (seq === 0 || models.length === 1 ? models[0] : "") ?? "";
    // Two runs that were watched are two, even if their logs are alike. So are two that were given one cached response.
    const isImported = this.#logs !== "" && context.ended_by === "end of log";
    for (const item of this.#undated) item.mark = isImported ? markOf(`${this.#logs} ${item.mark}`) : undefined;
    if (this.#logs === "" && this.#logTime === undefined) for (const item of this.#items) item.mark = undefined;
    return this.#items.length > 0 ? this.#items : [{ kind: "message", time: this.#start, model: "" }];
  }

  #did(kind: "call" | "failure", event: TypedEvent, name: string | undefined, content: Json): void {
    const id = idOf(event.raw.json.get("call_id"));
    const item = this.#add(kind, event);
    // Some forks give their copies new times.
    if (isRandom(id, name)) this.#mark(item, `${id}`);
    else if (!event.withheld) this.#markByTime(item, event, `${id} ${name} ${digestOf(content)}`);
    this.#attribute(item, event);
  }

  #said(event: TypedEvent<"message">): void {
    const { role, text, usage, logTime, withheld } = event;
    const model = clip(event.model ?? "", NAME_LENGTH);
    const isRest = usage && logTime === undefined && (withheld ? this.#logTime !== undefined : text.is(""));
    const item = this.#add(isRest ? "rest" : "message", event);
    if (usage) item.spent = this.#spend(usage, model, item);
    if (!isRest && (usage || !withheld))
      this.#markByTime(item, event, `${role} ${model} ${withheld ? item.spent : digestOf(text)}`);
    const speaker = this.#speakerOf(event);
    if (role !== "assistant") {
      this.#inputs++;
      if (role === "user") speaker.hasReplied = false;
    } else if (model && !isRest) {
      for (const waiting of speaker.waiting.splice(0)) waiting.model = model;
      [speaker.model, speaker.hasReplied] = [model, true];
    }
    if (usage) item.model = model;
    else this.#attribute(item, event);
  }

  #spend(usage: Partial<Usage>, model: string, { kind, time }: Item): Spent {
    const requests = kind === "rest" ? Infinity : Math.max(1, this.#inputs - (this.#inputsAt.get(model) ?? 0));
    this.#inputsAt.set(model, this.#inputs);
    const [tokens, cost] = [Object.values(tokensIn(usage)), costOf(usage, model, time, requests)];
    return [...tokens, cost ?? 0, cost === undefined ? tokens.reduce((sum, count) => sum + count) : 0];
  }

  #add(kind: Item["kind"], event: TypedEvent): Item {
    const item = { kind, time: Date.parse(this.#logTime ?? "") || timeOf(event), model: "" };
    this.#items.push(item);
    return item;
  }

  #mark(item: Item, identity: string): void {
    const mark = markOf(`${item.kind} ${identity}`);
    const earlier = this.#repeats.get(mark) ?? 0;
    this.#repeats.set(mark, earlier + 1);
    item.mark = mark + earlier;
  }

  #markByTime(item: Item, { logTime }: TypedEvent, identity: string): void {
    this.#mark(item, `${logTime} ${identity}`);
    if (logTime === undefined) this.#undated.push(item);
  }

  #attribute(item: Item, event: TypedEvent): void {
    const speaker = this.#speakerOf(event);
    if (speaker.hasReplied) item.model = speaker.model!;
    else speaker.waiting.push(item);
  }

  /** A result names no parent, and so goes by its call. */
  #speakerOf(event: TypedEvent): Speaker {
    const call = "call" in event ? event.call : undefined;
    const seq = (call && this.#parents.get(call)) ?? event.parent?.seq ?? 0;
    if (call) this.#parents.set(call, seq);
    if (!this.#speakers.has(seq)) this.#speakers.set(seq, { hasReplied: false, waiting: [] });
    return this.#speakers.get(seq)!;
  }
}

const digestOf = (value: Json): string => (value.present ? sha256(canonicalView(value)) : "");

const logsIn = (sources: Json): string =>
  sources
    .items()
    .map((source) => logDigestOf(source)?.sha256)
    .join();
