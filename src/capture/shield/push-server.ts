// The recorder's side of a push from inside its shield. A process of its own does each push, one at a time, so the
// recorder goes on reading the log, loads none of that code, and outlasts whatever git is made to answer.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { fileURLToPath } from "node:url";
import type { Account } from "../../store/account.ts";
import { settlesWithin } from "../process/child.ts";
import { ifThere } from "../process/processes.ts";
import { listenIn, takeTicket } from "./push-socket.ts";

const MAX_REQUEST_BYTES = 2 ** 20;
const MOST_WAITING = 32;
const REQUEST_MS = 5000;
export const LONGEST_PUSH_SECONDS = 600;
/** How long a push that is under way may go on when the run ends, and how long one that is ended has to tidy up. */
const FINISH_MS = 5000;
const TIDY_MS = 1000;

/** What the push's process is told. `enter` leads to the shield's root. Only `request` comes from inside, unparsed. */
export type PushJob = { runId: string; account: Omit<Account, "shield">; enter: string[]; request: string };

export class PushServer {
  readonly #program = fileURLToPath(new URL("./push-worker.js", import.meta.url));
  readonly #server = createServer((socket) => this.#admit(socket));
  readonly #sockets = new Set<Socket>();
  readonly #variables = { ...process.env };
  readonly #standIn: string;
  readonly #job: Omit<PushJob, "request">;
  #queue: Promise<void> = Promise.resolve();
  #isClosed = false;

  /** If it cannot listen, a push inside says that the recorder is out of reach. */
  constructor(runId: string, standIn: string, { shield, ...account }: Account) {
    this.#standIn = standIn;
    this.#job = { runId, account, enter: shield!.enter("/") };
    this.#server.maxConnections = MOST_WAITING;
    this.#server.on("error", () => {}).unref();
    // Beside a program that has bundled the library, the agent could make a file of that name.
    if (existsSync(this.#program)) ifThere(() => listenIn(standIn, this.#server));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    this.#server.close();
    if (this.#sockets.size > 0) await settlesWithin(FINISH_MS, this.#queue);
    for (const socket of this.#sockets) socket.destroy();
    await this.#queue;
  }

  #admit(socket: Socket): void {
    this.#sockets.add(socket);
    const timer = setTimeout(() => socket.destroy(), REQUEST_MS);
    socket.on("error", () => {});
    socket.on("close", () => {
      clearTimeout(timer);
      this.#sockets.delete(socket);
    });
    let text = "";
    const read = (chunk: string): void => {
      text += chunk;
      if (socket.bytesRead > MAX_REQUEST_BYTES) return void socket.destroy();
      const [ticket, request, rest] = chunk.includes("\n") ? text.split("\n", 3) : [];
      if (rest === undefined) return;
      clearTimeout(timer);
      // It is still read, to learn when the sender has gone.
      socket.off("data", read).resume();
      this.#queue = this.#queue.then(() => this.#serve(socket, ticket!, request!)).catch(() => void socket.destroy());
    };
    socket.setEncoding("utf8").on("data", read);
  }

  /** The push ends when its sender goes, as the hook does at its time limit. */
  async #serve(socket: Socket, ticket: string, request: string): Promise<void> {
    if (this.#isClosed || !socket.writable) return void socket.destroy();
    takeTicket(this.#standIn, ticket);
    // It starts with no variables, since some name code to load, which the agent may have changed by now. A SIGUSR1 in
    // its first moments would open Node's debugger, so the secret address of that goes nowhere.
    const worker = spawn(process.execPath, ["--inspect-publish-uid=stderr", this.#program], {
      env: {},
      stdio: ["pipe", "pipe", "ignore", "ipc"],
      detached: true,
    });
    const exited = once(worker, "exit");
    await once(worker, "spawn").catch(() => exited);
    worker.stdin!.on("error", () => {}).end(JSON.stringify(this.#variables));
    worker.send({ ...this.#job, request } satisfies PushJob, () => {});
    worker.stdout!.pipe(socket);
    const isGone = new Promise((resolve) => (socket.destroyed ? resolve(true) : socket.once("close", resolve)));
    await settlesWithin(1000 * LONGEST_PUSH_SECONDS, Promise.race([exited, isGone]));
    worker.kill();
    if (!(await settlesWithin(TIDY_MS, exited))) worker.kill("SIGKILL");
    await exited;
    void isGone.then(() => worker.stdout!.destroy());
  }
}
