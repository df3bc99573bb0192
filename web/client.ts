import type { Progress, WorkerAnswer, WorkerReply, WorkerRequest } from "./protocol.ts";
import type { OpenedEvidence } from "./worker/opened-evidence.ts";

const workerUrl = URL.createObjectURL(new Blob([WORKER], { type: "text/javascript" }));

/** One of the opened proofs, by its name, and the worker that holds it. */
export type ProofHandle = { client: WorkerClient; name: string };

/** Calls a worker's `OpenedEvidence` from the page. Each set of files gets a worker, so closing it frees their memory. */
export class WorkerClient {
  onProgress: (progress: Progress) => void = () => {};
  readonly #worker = new Worker(workerUrl);
  readonly #waiting = new Map<number, (answer: WorkerAnswer) => void>();
  readonly #ready: Promise<void>;
  #asked = 0;

  constructor() {
    this.#ready = new Promise((resolve, reject) => {
      this.#worker.onerror = () => reject(new Error("This browser did not let the verifier start."));
      this.#worker.onmessage = ({ data }: MessageEvent<WorkerReply>) => {
        if ("ready" in data) resolve();
        else if ("progress" in data) this.onProgress(data.progress);
        else this.#waiting.get(data.id)?.(data);
      };
    });
  }

  async ask<Method extends keyof OpenedEvidence>(
    method: Method,
    ...args: Parameters<OpenedEvidence[Method]>
  ): Promise<Awaited<ReturnType<OpenedEvidence[Method]>>> {
    await this.#ready;
    const id = ++this.#asked;
    this.#worker.postMessage({ id, method, args } satisfies WorkerRequest);
    const { value, error } = await new Promise<WorkerAnswer>((answer) => this.#waiting.set(id, answer));
    this.#waiting.delete(id);
    if (error !== undefined) throw new Error(error);
    return value as Awaited<ReturnType<OpenedEvidence[Method]>>;
  }

  close(): void {
    this.#worker.terminate();
  }
}
