import { type ChildProcess, spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";

export const ENDING_SIGNALS: NodeJS.Signals[] = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];
/** Without a listener, SIGUSR1 would open Node's debugger on the process that holds the key. */
const RELAYED: NodeJS.Signals[] = [...ENDING_SIGNALS, "SIGUSR1", "SIGUSR2"];

/** Time for the canary to die of a signal that it got too. */
const CANARY_MS = 100;
/** How much longer it gets on a busy machine, until it either dies or answers. */
const ANSWER_MS = 2000;

/**
 * Keeps the recorder alive through signals, and passes on those that the agent did not get. The two share a process
 * group, and Node does not say where a signal came from. So an idle shell runs in the group as a canary: if it
 * dies of the same signal, that went to the whole group, as Ctrl-C does, and must not arrive twice.
 */
export class SignalRelay {
  /** The last signal that asked for an end. */
  ending: NodeJS.Signals | undefined;
  /** Told of each signal, and of whether the group has had it already. */
  listener: ((signal: NodeJS.Signals, delivered: boolean) => void) | undefined;
  #canary: ChildProcess | undefined;
  #lastDeath: { signal: NodeJS.Signals; at: number } | undefined;

  constructor() {
    for (const signal of RELAYED) process.on(signal, this.#heard);
    this.#startCanary();
  }

  close(): void {
    for (const signal of RELAYED) process.off(signal, this.#heard);
    this.#canary?.removeAllListeners("exit").stdin?.destroy();
  }

  readonly #heard = async (signal: NodeJS.Signals): Promise<void> => {
    const at = performance.now();
    if (ENDING_SIGNALS.includes(signal)) this.ending = signal;
    await sleep(CANARY_MS);
    await this.#askCanary();
    this.listener?.(signal, this.#lastDeath?.signal === signal && this.#lastDeath.at > at - CANARY_MS);
  };

  /** One that has had the signal dies before it can answer. */
  #askCanary(): Promise<void> {
    const canary = this.#canary!;
    return new Promise<void>((resolve) => {
      const done = (): void => {
        clearTimeout(timer);
        canary.off("exit", done).stdout?.off("data", done);
        resolve();
      };
      const timer = setTimeout(done, ANSWER_MS).unref();
      canary.on("exit", done).stdout?.on("data", done);
      canary.stdin?.write("\n");
    });
  }

  /** It is outside the shield, so it runs nothing from the PATH, where the agent may have put its own programs. */
  #startCanary(): void {
    const script = "ulimit -c 0; while read _; do echo; done";
    this.#canary = spawn("/bin/sh", ["-c", script], { stdio: ["pipe", "pipe", "ignore"], env: {} })
      .on("error", () => {}) // with no canary, every signal is passed on
      .on("exit", (_, signal) => {
        if (!signal) return;
        this.#lastDeath = { signal, at: performance.now() };
        this.#startCanary();
      });
    this.#canary.stdin?.on("error", () => {}); // it may be dead when it is asked
  }
}
