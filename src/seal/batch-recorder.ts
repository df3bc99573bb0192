import type { RunEvent } from "../format/events.ts";
import { Thread } from "../lib/thread.ts";
import type { ChainedBatch, ChainRequest } from "./chain-worker.ts";
import { Drafts } from "./drafts.ts";
import { CallSources } from "./masking/call-sources.ts";
import { ProofFile } from "./proof-file.ts";
import { type EndOfRun, Recorder, type RecordingOptions, type RunSetup } from "./recorder.ts";
import type { Sealed } from "./seal.ts";

const BATCH_BYTES = 512 * 1024;
/** A shorter run is done before a second thread has warmed up. */
const WORTH_A_THREAD = 8 * 2 ** 20;
const BATCHES_AHEAD = 6;
/** A huge value stays in this thread, since each trip takes another copy of it. */
const MAX_SENT_BYTES = 8 * 2 ** 20;

/**
 * Records events that can be read again, such as a finished log's, straight into the proof. A ledger hears only of the
 * seal. Once the run is long, a second thread masks and hashes the events.
 */
export class BatchRecorder extends Recorder {
  readonly #file = new ProofFile(this.run.destination, this.parts.setup.draftId ?? this.runId);
  readonly #drafts = new Drafts(this.masker && new CallSources());
  #drafted = 0;
  #threadStarted: Promise<void> | undefined;
  /** Until it is ready, and if it never is, this thread does the work. */
  #thread: Thread<ChainRequest, ChainedBatch> | undefined;

  static async start(options: RecordingOptions, setup: RunSetup): Promise<BatchRecorder> {
    return new BatchRecorder(await Recorder.prepare(options, setup));
  }

  /** Told that the run has about so many bytes, it does not first warm up to work that the second thread will take. */
  expect(bytes: number): void {
    if (bytes >= WORTH_A_THREAD) this.#threadStarted ??= this.#startThread();
  }

  override storedSecrets(): Promise<string | undefined> {
    if (!this.over) this.#chainDrafts(0);
    return super.storedSecrets();
  }

  protected append(event: RunEvent, at: string): void {
    this.#drafts.add(event, at);
    if (this.#drafts.bytes < BATCH_BYTES) return;
    this.#drafted += this.#drafts.bytes;
    this.expect(this.#drafted);
    this.#chainDrafts(BATCHES_AHEAD);
  }

  protected writeProof(makeEnd: () => EndOfRun | undefined): Promise<Sealed> {
    this.#chainDrafts(0);
    return this.finish(this.#file, this.chain.root, makeEnd());
  }

  protected async release(): Promise<void> {
    await this.#threadStarted;
    await this.#thread?.stop();
    await this.#file.discard();
  }

  async #startThread(): Promise<void> {
    this.#thread = await Thread.start("./chain-worker.js", this.masker?.settings);
  }

  /** Writes the batches that are chained, and waits until no more than `ahead` are not. */
  #chainDrafts(ahead: number): void {
    const [batch, thread] = [this.#drafts.take(), this.#thread];
    // Only this thread writes the file's opening.
    if (thread && this.chain.root.count > 0 && batch.bytes.length <= MAX_SENT_BYTES) {
      const state = thread.untaken === 0 ? this.chain.state : undefined;
      thread.ask({ ...batch, offsets: new Uint32Array(batch.offsets), state, learnt: this.masker?.news() });
      this.#writeChained(ahead);
    } else {
      this.#writeChained(0);
      this.chain.link(batch, () => this.#file.nextEvent());
    }
  }

  #writeChained(ahead: number): void {
    const thread = this.#thread;
    while (thread && thread.untaken > Math.min(ahead, thread.backlog)) {
      const { lines, state, learnt } = thread.take({ borrow: true });
      this.masker?.hear(learnt);
      this.chain.state = state;
      this.#file.write(lines);
    }
  }
}
