import type { Progress, Reply, Request } from "./protocol.ts";
import type { Desk } from "./worker/desk.ts";

const workerUrl = URL.createObjectURL(new Blob([WORKER], { type: "text/javascript" }));

/** A worker's `Desk`, from the page. Each set of files gets its own, so closing it frees all that they took. */
export class Client {
  onProgress: (progress: Progress) => void = () => {};
  readonly #worker = new Worker(workerUrl);
  readonly #waiting = new Map<number, (reply: { value?: unknown; error?: string }) => void>();
  readonly #ready: Promise<void>;
  #asked = 0;

  constructor() {
    this.#ready = new Promise((resolve, reject) => {
      this.#worker.onerror = () => reject(new Error("This browser did not let the verifier start."));
      this.#worker.onmessage = ({ data }: MessageEvent<Reply>) => {
        if ("ready" in data) resolve();
        else if ("progress" in data) this.onProgress(data.progress);
        else this.#waiting.get(data.id)?.(data);
      };
    });
  }

  async ask<Method extends keyof Desk>(
    method: Method,
    ...args: Parameters<Desk[Method]>
  ): Promise<Awaited<ReturnType<Desk[Method]>>> {
    await this.#ready;
    const id = ++this.#asked;
    this.#worker.postMessage({ id, method, args } satisfies Request);
    const { value, error } = await new Promise<{ value?: unknown; error?: string }>((answer) =>
      this.#waiting.set(id, answer),
    );
    this.#waiting.delete(id);
    if (error !== undefined) throw new Error(error);
    return value as Awaited<ReturnType<Desk[Method]>>;
  }

  close(): void {
    this.#worker.terminate();
  }
}
