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
import { SessionEvents } from "../../logs/session-events.ts";

const [LINE_FEED, SPACE] = [0x0a, 0x20];

type SpanRunStart = { command: string[] | undefined; agentId: string | undefined; at: string };

/**
 * Records spans twice. The journal gets each batch's events at once, so a killed recorder loses nothing that it
 * acknowledged. But a span's parent often comes batches later, so the proof is made at the end, from all the batches.
 */
export class SpanRun {
  /** How many spans have come. */
  spans = 0;
  readonly #options: RecordingOptions;
  readonly #start: SpanRunStart;
  readonly #batches = new Spool();
  readonly #arriving: SpanFeed;
  #spansBefore = 0;

  static async start(command: string[] | undefined, options: RecordingOptions): Promise<SpanRun> {
    const recorder = await LiveRecorder.start(options, { provisional: true, context: { capture: "logged" } });
    return new SpanRun(recorder, { command, agentId: options.agentId, at: now() }, options);
  }

  private constructor(recorder: Recorder, start: SpanRunStart, options: RecordingOptions) {
    this.#options = options;
    this.#start = start;
    this.#arriving = new SpanFeed(recorder, start);
    recorder.flush();
  }

  /** The one that has the journal. */
  get recorder(): Recorder {
    return this.#arriving.recorder;
  }

  /** Whether the only event is the run's start. */
  get empty(): boolean {
    return this.#arriving.recorder.count === 1;
  }

  /** Whether spans have come since this was last asked. */
  grew(): boolean {
    const before = this.#spansBefore;
    this.#spansBefore = this.spans;
    return this.spans > before;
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
    const context = { ...replaces.context, capture: "logged" } as const;
    const recorder = await BatchRecorder.start(this.#options, { runId: replaces.runId, replaces, context });
    try {
      const feed = new SpanFeed(recorder, this.#start);
      for await (const chunk of this.#batches.read()) feed.push(chunk);
      if (feed.end() !== digest) throw new RunProofError("the temporary copy of the spans was altered");
      return await feed.seal(ending);
    } catch (error) {
      await recorder.abandon({ keep: false });
      throw error;
    }
  }
}

/** Lines of OTLP/JSON into one recorder, through the reader that `import` uses. */
class SpanFeed {
  readonly recorder: Recorder;
  readonly #agentId: string | undefined;
  readonly #logs = new SessionEvents({
    event: (event) => this.recorder.record(event, "log_time" in event ? event.log_time : undefined),
  });
  readonly #log = this.#logs.open({ format: otlp.name });

  constructor(recorder: Recorder, { command, agentId, at }: SpanRunStart) {
    this.recorder = recorder;
    this.#agentId = agentId;
    recorder.record({ type: "run_started", input: command, cwd: command && process.cwd() }, at);
  }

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

  seal(ending: RunEnding): Promise<Sealed> {
    const summary = this.#logs.lastReply;
    return this.recorder.seal({ ...ending, outputs: summary === undefined ? null : { summary } });
  }
}
