// From batches of spans to one recorder's events, through the reader that `import` uses.
import { labelsOf } from "../../../agents/otlp/labels.ts";
import { otlp } from "../../../agents/otlp/log.ts";
import type { OtlpSpan } from "../../../agents/otlp/span.ts";
import type { RunLabels, RunStarted } from "../../../format/events.ts";
import { concat } from "../../../lib/json/bytes.ts";
import type { Plain } from "../../../lib/json/canonical.ts";
import type { Recorder, RunEnding } from "../../../seal/recorder.ts";
import type { Sealed } from "../../../seal/seal.ts";
import { SessionEvents } from "../../logs/session-events.ts";

const [LINE_FEED, SPACE] = [0x0a, 0x20];
/** Of names, of one name's values, and of tags. */
const MOST_LABELS = 100;

/** In JSON, a line feed can only be white space. */
export function lineOf(parts: Uint8Array[]): Uint8Array {
  const line = concat([...parts, Uint8Array.of(SPACE)]);
  for (let at = line.indexOf(LINE_FEED); at >= 0; at = line.indexOf(LINE_FEED, at)) line[at] = SPACE;
  return line.fill(LINE_FEED, line.length - 1);
}

export class SpanFeed {
  readonly recorder: Recorder;
  readonly #agentId: string | undefined;
  readonly #logs = new SessionEvents({
    event: (event) => this.recorder.record(event, "log_time" in event ? event.log_time : undefined),
  });
  readonly #log = this.#logs.open({ format: otlp.name });

  constructor(recorder: Recorder, agentId: string | undefined, start: Omit<RunStarted, "type">, at?: string) {
    this.recorder = recorder;
    this.#agentId = agentId;
    recorder.record({ type: "run_started", ...start }, at);
  }

  /** Whether the only event is the run's start. */
  get empty(): boolean {
    return this.recorder.count === 1;
  }

  /** Takes lines of OTLP/JSON. */
  push(bytes: Uint8Array): void {
    this.#log.reader.push(bytes);
  }

  /** Records all that was pushed, without waiting for later spans that may belong with it. */
  settle(): void {
    this.#log.reader.settle();
    this.#logs.end();
    const runtime = this.#log.facts.runtime ?? otlp.runtime;
    this.recorder.describe({ runtime, agentId: this.#agentId ?? runtime });
    this.recorder.flush();
  }

  /** Gives the digest of all that was pushed. */
  end(): string | undefined {
    this.settle();
    return this.#log.reader.end()?.sha256;
  }

  /** With no ending, the proof is `running`. */
  seal(ending: RunEnding | undefined): Promise<Sealed> {
    const summary = this.#logs.lastReply;
    return this.recorder.seal(ending && { ...ending, outputs: summary === undefined ? null : { summary } });
  }
}

/** The metadata and tags of a run's spans together. A name that has several values gets the list of them. */
export class SpanLabels {
  readonly #values = new Map<string, Map<string, Plain>>();
  readonly #tags = new Set<string>();

  add(span: OtlpSpan): void {
    const { metadata, tags } = labelsOf(span);
    for (const [name, value] of Object.entries(metadata)) this.set(name, value);
    for (const tag of tags) if (this.#tags.size < MOST_LABELS) this.#tags.add(tag);
  }

  set(name: string, value: Plain): void {
    if (!this.#values.has(name) && this.#values.size < MOST_LABELS) this.#values.set(name, new Map());
    const values = this.#values.get(name);
    if (values && values.size < MOST_LABELS) values.set(JSON.stringify(value), value);
  }

  get labels(): RunLabels {
    const entries = [...this.#values].map(([name, values]) => [name, [...values.values()]] as const);
    const metadata = Object.fromEntries(entries.map(([name, all]) => [name, all.length > 1 ? all : all[0]!]));
    return {
      metadata: entries.length > 0 ? metadata : undefined,
      tags: this.#tags.size > 0 ? [...this.#tags] : undefined,
    };
  }
}
