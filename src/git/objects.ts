import type { ChildProcessWithoutNullStreams } from "node:child_process";
import type { Socket } from "node:net";
import { endOf } from "./process.ts";

export type GitObject = { id: string; type: string; bytes: Buffer };

type Waiter = { resolve(object: GitObject | undefined): void; reject(error: unknown): void };

/** Reads objects through one git process, which does not keep this one alive while it is idle. */
export class ObjectReader {
  readonly #start: (args: string[]) => ChildProcessWithoutNullStreams;
  #child: ChildProcessWithoutNullStreams | undefined;
  #waiters: Waiter[] = [];
  #chunks: Buffer[] = [];
  /** How many more bytes the object that has begun needs. */
  #missing = 0;

  constructor(start: (args: string[]) => ChildProcessWithoutNullStreams) {
    this.#start = start;
  }

  /** By any name that git takes, such as `HEAD:README.md`. Undefined if there is none. */
  async read(name: string): Promise<GitObject | undefined> {
    if (/[\r\n]/.test(name)) return undefined;
    this.#child ??= this.#open();
    this.#child.stdin.write(`${name}\n`);
    this.#child.ref();
    return new Promise((resolve, reject) => this.#waiters.push({ resolve, reject }));
  }

  #open(): ChildProcessWithoutNullStreams {
    const child = this.#start(["cat-file", "--batch"]);
    child.stdout.on("data", (chunk) => this.#take(chunk));
    for (const stream of [child.stdin, child.stdout, child.stderr]) (stream as Socket).unref();
    child.on("exit", () => (child.stderr as Socket).ref());
    endOf(child).catch((error) => {
      for (const { reject } of this.#waiters.splice(0)) reject(error);
      this.#child = undefined;
    });
    return child;
  }

  #take(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#missing -= chunk.length;
    if (this.#missing > 0) return;
    let rest = Buffer.concat(this.#chunks);
    for (let start = rest.indexOf("\n") + 1; start > 0; start = rest.indexOf("\n") + 1) {
      const [, id, type, size] = /^([0-9a-f]+) (\w+) (\d+)\n/.exec(rest.toString("latin1", 0, start)) ?? [];
      const end = id ? start + Number(size) + 1 : start;
      this.#missing = end - rest.length;
      if (this.#missing > 0) break;
      this.#waiters.shift()!.resolve(id ? { id, type: type!, bytes: rest.subarray(start, end - 1) } : undefined);
      rest = rest.subarray(end);
    }
    this.#chunks = [rest];
    if (this.#waiters.length === 0) this.#child!.unref();
  }
}
