import { otlp } from "../../../agents/otlp/log.ts";
import { spansOf } from "../../../agents/otlp/span.ts";
import { now } from "../../../format/time.ts";
import { RunProofError, reasonOf } from "../../../lib/errors.ts";
import { Spool } from "../../../lib/files/spool.ts";
import { concat } from "../../../lib/json/bytes.ts";
import type { Json } from "../../../lib/json/json.ts";
import { BatchRecorder } from "../../../seal/batch-recorder.ts";
import { LiveRecorder } from "../../../seal/live-recorder.ts";
import type { Recorder, RecordingOptions, RunEnding } from "../../../seal/recorder.ts";
import type { Sealed } from "../../../seal/seal.ts";
import { type LogEvent, SessionEvents } from "../../logs/session-events.ts";

const [LINE_FEED, SPACE] = [0x0a, 0x20];

/**
 * Records spans twice. The journal gets each batch's events at once, so a killed recorder loses nothing that it
 * acknowledged. But a span's parent often comes batches later, so the proof is made at the end, from all the batches.
 */
export class SpanRun {
  /** How many spans have come. */
  spans = 0;
  readonly #options: RecordingOptions;
  readonly #command: string[] | undefined;
  readonly #startedAt = now();
  readonly #batches = new Spool();
  readonly #arriving: SpanFeed;

  static async start(command: string[] | undefined, options: RecordingOptions): Promise<SpanRun> {
    const recorder = await LiveRecorder.start(options, { provisional: true, context: { capture: "logged" } });
    return new SpanRun(recorder, command, options);
  }

  private constructor(recorder: Recorder, command: string[] | undefined, options: RecordingOptions) {
    this.#options = options;
    this.#command = command;
    this.#arriving = this.#read(recorder);
    recorder.flush();
  }

  /** How many events the spans have given. */
  get events(): number {
    return this.#arriving.events;
  }

  add(batch: Json): void {
    const { length } = spansOf(batch);
    if (length === 0) return;
    // In JSON, a line feed can only be white space.
    const line = concat([batch.source.map((byte) => (byte === LINE_FEED ? SPACE : byte)), Uint8Array.of(LINE_FEED)]);
    this.#batches.write(line);
    this.#arriving.push(line);
    this.#arriving.settle();
    this.spans += length;
  }

  async seal(ending: RunEnding): Promise<Sealed> {
    const digest = this.#arriving.end();
    try {
      return await this.#sealInOrder(ending, digest);
    } catch (error) {
      this.#options.onWarning?.(`${reasonOf(error)}; the events are sealed in the order in which they came`);
      return await this.#arriving.seal(ending);
    } finally {
      this.#batches.close();
    }
  }

  async abandon(): Promise<void> {
    this.#batches.close();
    await this.#arriving.recorder.abandon({ keep: this.spans > 0 });
  }

  async #sealInOrder(ending: RunEnding, digest: string | undefined): Promise<Sealed> {
    const replaces = this.#arriving.recorder;
    const context = { capture: "logged" } as const;
    const recorder = await BatchRecorder.start(this.#options, { runId: replaces.runId, replaces, context });
    try {
      const feed = this.#read(recorder);
      for await (const chunk of this.#batches.read()) feed.push(chunk);
      if (feed.end() !== digest) throw new RunProofError("the temporary copy of the spans was altered");
      return await feed.seal(ending);
    } catch (error) {
      await recorder.abandon({ keep: false });
      throw error;
    }
  }

  #read(recorder: Recorder): SpanFeed {
    recorder.record(
      { type: "run_started", input: this.#command, cwd: this.#command && process.cwd() },
      this.#startedAt,
    );
    return new SpanFeed(recorder, this.#options.agentId);
  }
}

/** Lines of OTLP/JSON into one recorder, through the reader that `import` uses. */
class SpanFeed {
  readonly recorder: Recorder;
  events = 0;
  readonly #agentId: string | undefined;
  readonly #logs = new SessionEvents({ event: (event) => this.#record(event) });
  readonly #log = this.#logs.open({ format: otlp.name });

  constructor(recorder: Recorder, agentId: string | undefined) {
    this.recorder = recorder;
    this.#agentId = agentId;
  }

  push(bytes: Uint8Array): void {
    this.#log.reader.push(bytes);
  }

  /** Records all that was pushed, whatever it might still be joined with. */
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

  seal(ending: RunEnding): Promise<Sealed> {
    const summary = this.#logs.lastReply;
    return this.recorder.seal({ ...ending, outputs: summary === undefined ? null : { summary } });
  }

  #record(event: LogEvent): void {
    this.events++;
    this.recorder.record(event, "log_time" in event ? event.log_time : undefined);
  }
}
