// A second thread that runs one function. It answers in the order asked, and its caller may wait for an answer
// without leaving a synchronous call.
import { availableParallelism } from "node:os";
import * as threads from "node:worker_threads";
import { RunProofError, reasonOf } from "./errors.ts";

const ANSWER_TIMEOUT_MS = 600_000;

/** `answered` counts the answers so far. */
type Wiring = { port: threads.MessagePort; answered: Int32Array; settings: unknown };
type Envelope<Answer> = { answer: Answer } | { error: string };

/** A message's bytes are moved, not copied, so each array in it must own its buffer or share it. */
const buffersIn = (message: object): ArrayBuffer[] =>
  Object.values(message).flatMap((value) => (value?.buffer instanceof ArrayBuffer ? [value.buffer] : []));

export class Thread<Question extends object, Answer extends object> {
  readonly #worker: threads.Worker;
  readonly #wiring: Wiring;
  #asked = 0;
  #taken = 0;

  /** Starts a script that calls `serve`. Undefined with one core, or if it cannot start: do the work without it. */
  static async start<Question extends object, Answer extends object>(
    script: string,
    settings?: unknown,
  ): Promise<Thread<Question, Answer> | undefined> {
    if (availableParallelism() < 2) return undefined;
    const { port1, port2 } = new threads.MessageChannel();
    const workerData: Wiring = { port: port2, answered: new Int32Array(new SharedArrayBuffer(4)), settings };
    const options = { workerData, transferList: [port2], execArgv: [] };
    return new Promise<Thread<Question, Answer>>((resolve, reject) => {
      const worker = new threads.Worker(new URL(script, import.meta.url), options);
      worker.on("error", reject).once("message", () => resolve(new Thread(worker, { ...workerData, port: port1 })));
    }).catch(() => undefined);
  }

  private constructor(worker: threads.Worker, wiring: Wiring) {
    this.#worker = worker;
    this.#wiring = wiring;
  }

  /** How many questions it has yet to answer. */
  get backlog(): number {
    return this.#asked - Atomics.load(this.#wiring.answered, 0);
  }

  /** How many answers, given or not, have yet to be taken. */
  get untaken(): number {
    return this.#asked - this.#taken;
  }

  ask(question: Question): void {
    this.#asked++;
    this.#wiring.port.postMessage(question, buffersIn(question));
  }

  /** The oldest answer that has not been taken. This blocks until it is given. */
  take(): Answer {
    const { port, answered } = this.#wiring;
    while (Atomics.wait(answered, 0, this.#taken, ANSWER_TIMEOUT_MS) === "ok");
    const sent: Envelope<Answer> = threads.receiveMessageOnPort(port)?.message ?? { error: "it stopped answering" };
    if ("error" in sent) throw new RunProofError(`the second thread failed: ${sent.error}`);
    this.#taken++;
    return sent.answer;
  }

  async stop(): Promise<void> {
    await this.#worker.terminate();
  }
}

/** In the thread's script: `prepare` is given the settings, and returns the function that answers each question. */
export function serve<Settings, Question>(prepare: (settings: Settings) => (question: Question) => object): void {
  const { port, answered, settings } = threads.workerData as Wiring;
  const answerTo = prepare(settings as Settings);
  async function answer(question: Question): Promise<void> {
    try {
      const answer = await answerTo(question);
      port.postMessage({ answer }, buffersIn(answer));
    } catch (error) {
      port.postMessage({ error: reasonOf(error) });
    }
    Atomics.add(answered, 0, 1);
    Atomics.notify(answered, 0);
  }
  let turn = Promise.resolve();
  port.on("message", (question: Question) => {
    turn = turn.then(() => answer(question));
  });
  threads.parentPort!.postMessage("ready");
}
