import { OtlpSpan, spansOf } from "../../../agents/otlp/span.ts";
import { now } from "../../../format/time.ts";
import { RunProofError, reasonOf } from "../../../lib/errors.ts";
import { Spool } from "../../../lib/files/spool.ts";
import type { Json } from "../../../lib/json/json.ts";
import { BatchRecorder } from "../../../seal/batch-recorder.ts";
import { LiveRecorder } from "../../../seal/live-recorder.ts";
import type { Recorder, RecordingOptions, RunEnding } from "../../../seal/recorder.ts";
import type { Sealed } from "../../../seal/seal.ts";
import { lineOf, SpanFeed, SpanLabels } from "./span-feed.ts";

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
  readonly #labels = new SpanLabels();
  readonly #batches = new Spool();
  readonly #arriving: SpanFeed;

  static async start(command: string[] | undefined, options: RecordingOptions): Promise<SpanRun> {
    const recorder = await LiveRecorder.start(options, { provisional: true, context: { capture: "logged" } });
    return new SpanRun(recorder, command, options);
  }

  private constructor(recorder: Recorder, command: string[] | undefined, options: RecordingOptions) {
    this.#options = options;
    this.#command = command;
    this.#arriving = this.#feedOf(recorder);
    recorder.flush();
  }

  /** The one that has the journal. */
  get recorder(): Recorder {
    return this.#arriving.recorder;
  }

  get empty(): boolean {
    return this.#arriving.empty;
  }

  add(batch: Json): void {
    const spans = spansOf(batch);
    if (spans.length === 0) return;
    const line = lineOf([batch.source]);
    this.#batches.write(line);
    this.#arriving.push(line);
    this.#arriving.settle();
    for (const json of spans) this.#labels.add(new OtlpSpan(json));
    this.spans += spans.length;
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

  #feedOf(recorder: Recorder): SpanFeed {
    const start = { input: this.#command, cwd: this.#command && process.cwd(), ...this.#labels.labels };
    return new SpanFeed(recorder, this.#options.agentId, start, this.#startedAt);
  }

  async #sealInOrder(ending: RunEnding, digest: string | undefined): Promise<Sealed> {
    const replaces = this.#arriving.recorder;
    const context = { ...replaces.context, capture: "logged" } as const;
    const recorder = await BatchRecorder.start(this.#options, { runId: replaces.runId, replaces, context });
    try {
      const feed = this.#feedOf(recorder);
      for await (const chunk of this.#batches.read()) feed.push(chunk);
      if (feed.end() !== digest) throw new RunProofError("the temporary copy of the spans was altered");
      return await feed.seal(ending);
    } catch (error) {
      await recorder.abandon({ keep: false });
      throw error;
    }
  }
}
