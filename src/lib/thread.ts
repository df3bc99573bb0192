// A second thread that runs one function. It answers in the order asked, and its caller may wait for an answer
// without leaving a synchronous call.
import { availableParallelism } from "node:os";
import * as threads from "node:worker_threads";
import { RunProofError, reasonOf } from "./errors.ts";

const ANSWER_TIMEOUT_MS = 600_000;

/** `answered` counts the answers so far. */
type Wiring = { port: threads.MessagePort; answered: Int32Array; settings: unknown };
type Parcel<Message> = { message: Message; tray: SharedArrayBuffer };
type Arrays = Record<string, Uint8Array | Int32Array | Uint32Array>;

/**
 * A message's typed arrays are copied into shared memory, a tray, and out again, so their sender may use them again.
 * Moving them would cost more: once a thread has given a buffer away, V8 checks its every access to any other.
 */
const TRAY_BYTES = 2 * 2 ** 20;

const arraysIn = (message: object) =>
  Object.entries(message as Arrays).filter(([, value]) => ArrayBuffer.isView(value));

const bytesOf = ({ buffer, byteOffset, byteLength }: ArrayBufferView): Buffer =>
  Buffer.from(buffer, byteOffset, byteLength);

function copyInto(buffer: ArrayBufferLike, at: number, array: Arrays[string]): Arrays[string] {
  bytesOf(array).copy(new Uint8Array(buffer, at));
  if (array instanceof Uint8Array) return Buffer.from(buffer, at, array.length);
  return new (array.constructor as typeof Int32Array)(buffer, at, array.length);
}

const copyOf = (array: Arrays[string]): Arrays[string] =>
  copyInto(Buffer.allocUnsafeSlow(array.byteLength).buffer, 0, array);

function send(port: threads.MessagePort, { message, tray }: Parcel<object>): void {
  const moved: ArrayBuffer[] = [];
  let used = 0;
  for (const [name, array] of arraysIn(message)) {
    const fits = used + array.byteLength <= TRAY_BYTES;
    const copy = fits ? copyInto(tray, used, array) : copyOf(array);
    if (fits) used += Math.ceil(array.byteLength / 8) * 8;
    else moved.push(copy.buffer as ArrayBuffer);
    message = { ...message, [name]: copy };
  }
  port.postMessage({ message, tray }, moved);
}

/** The message, with its arrays taken off the tray by `copy`. */
function unpack<Message extends object>({ message, tray }: Parcel<Message>, copy: typeof copyOf): Message {
  for (const [name, array] of arraysIn(message)) if (array.buffer === tray) (message as Arrays)[name] = copy(array);
  return message;
}

export class Thread<Question extends object, Answer extends object> {
  readonly #worker: threads.Worker;
  readonly #wiring: Wiring;
  readonly #freeTrays: SharedArrayBuffer[] = [];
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
    send(this.#wiring.port, { message: question, tray: this.#freeTrays.pop() ?? new SharedArrayBuffer(TRAY_BYTES) });
  }

  /** The oldest answer that has not been taken. This blocks until it is given. Borrowed arrays last until the next `ask`. */
  take({ borrow = false } = {}): Answer {
    const { port, answered } = this.#wiring;
    while (Atomics.wait(answered, 0, this.#taken, ANSWER_TIMEOUT_MS) === "ok");
    const sent: Parcel<Answer> | { error: string } = threads.receiveMessageOnPort(port)?.message ?? {
      error: "it stopped answering",
    };
    if ("error" in sent) throw new RunProofError(`the second thread failed: ${sent.error}`);
    this.#taken++;
    this.#freeTrays.push(sent.tray);
    return borrow ? sent.message : unpack(sent, copyOf);
  }

  async stop(): Promise<void> {
    await this.#worker.terminate();
  }
}

/**
 * In the thread's script: `prepare` is given the settings, and returns the function that answers each question. A
 * question's arrays last until it is answered.
 */
export function serve<Settings, Question extends object>(
  prepare: (settings: Settings) => (question: Question) => object,
): void {
  const { port, answered, settings } = threads.workerData as Wiring;
  const answerTo = prepare(settings as Settings);
  // Shared memory is slow to copy from in small pieces.
  const desk = new ArrayBuffer(TRAY_BYTES);
  const onDesk: typeof copyOf = (array) => copyInto(desk, array.byteOffset, array);
  async function answer(question: Parcel<Question>): Promise<void> {
    try {
      send(port, { message: await answerTo(unpack(question, onDesk)), tray: question.tray });
    } catch (error) {
      port.postMessage({ error: reasonOf(error) });
    }
    Atomics.add(answered, 0, 1);
    Atomics.notify(answered, 0);
  }
  let turn = Promise.resolve();
  port.on("message", (question: Parcel<Question>) => {
    turn = turn.then(() => answer(question));
  });
  threads.parentPort!.postMessage("ready");
}
