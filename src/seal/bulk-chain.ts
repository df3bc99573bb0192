import { availableParallelism } from "node:os";
import { MessageChannel, type MessagePort, receiveMessageOnPort, Worker } from "node:worker_threads";
import type { RunEvent } from "../format/events.ts";
import { RunProofError } from "../lib/errors.ts";
import type { EventChain } from "./chain.ts";
import type { Answer, ChainJob, Request } from "./chain-worker.ts";
import { Drafts } from "./drafts.ts";
import type { Masker } from "./masking/masker.ts";
import type { ProofFile } from "./proof-file.ts";
import { newSalt } from "./random.ts";

const BATCH_BYTES = 512 * 1024;
/** A shorter run is done before a second thread has warmed up. */
const WORTH_A_THREAD = 16;
const BATCHES_AHEAD = 6;
const PATIENCE_MS = 600_000;

/** Chains events straight into a proof, in batches. Once a run is long, a second core masks and hashes them. */
export class BulkChain {
  readonly #chain: EventChain;
  readonly #file: ProofFile;
  readonly #mask: boolean;
  readonly #drafts: Drafts;
  readonly #answered = new Int32Array(new SharedArrayBuffer(4));
  #batches = 0;
  #worker: Worker | undefined;
  /** Only once the worker is ready: until then, and if it never is, this thread does the work. */
  #port: MessagePort | undefined;
  #sent = 0;
  #received = 0;

  constructor(chain: EventChain, file: ProofFile, masker: Masker | undefined) {
    this.#chain = chain;
    this.#file = file;
    this.#mask = masker !== undefined;
    this.#drafts = new Drafts({ salt: newSalt, masker });
  }

  add(event: RunEvent, timestamp: string): void {
    this.#drafts.add(event, timestamp);
    if (this.#drafts.bytes < BATCH_BYTES) return;
    if (++this.#batches === WORTH_A_THREAD && availableParallelism() > 1) this.#startWorker();
    this.#link(BATCHES_AHEAD);
  }

  /** Brings the chain and the file up to date. */
  settle(): void {
    this.#link(0);
  }

  async close(): Promise<void> {
    await this.#worker?.terminate();
  }

  #link(unanswered: number): void {
    const batch = this.#drafts.take();
    if (!this.#port) {
      this.#chain.link(batch, () => this.#file.nextEvent());
      return;
    }
    const request: Request = {
      ...batch,
      bytes: new Uint8Array(batch.bytes),
      state: this.#sent++ === 0 ? this.#chain.state : undefined,
    };
    this.#port.postMessage(request, [request.bytes.buffer as ArrayBuffer]);
    while (this.#received < Math.max(this.#sent - unanswered, Atomics.load(this.#answered, 0)))
      this.#receive(this.#port);
  }

  #receive(port: MessagePort): void {
    Atomics.wait(this.#answered, 0, this.#received, PATIENCE_MS);
    const answer: Answer = receiveMessageOnPort(port)?.message ?? { error: "it stopped answering" };
    if ("error" in answer) throw new RunProofError(`the thread that hashes the events failed: ${answer.error}`);
    this.#received++;
    this.#chain.state = answer.state;
    this.#file.addLines(answer.lines);
  }

  #startWorker(): void {
    const { port1, port2 } = new MessageChannel();
    const workerData: ChainJob = { mask: this.#mask, port: port2, answered: this.#answered };
    this.#worker = new Worker(new URL("./chain-worker.js", import.meta.url), {
      workerData,
      transferList: [port2],
      execArgv: [],
    });
    this.#worker.on("error", () => {}).once("message", () => (this.#port = port1));
  }
}
