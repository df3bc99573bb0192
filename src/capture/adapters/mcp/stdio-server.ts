import type { ChildProcessByStdio } from "node:child_process";
import { once } from "node:events";
import type { Readable, Writable } from "node:stream";
import { ownAccount } from "../../../store/account.ts";
import { exitCodeOf, type Fault, settlesWithin, startChild } from "../../process/child.ts";
import type { RpcLine } from "./messages.ts";
import type { McpClient, McpServer, ServerSource } from "./server.ts";
import { drained, pumpLines } from "./streams.ts";

/** How long a server gets to exit after its input closes, and again after SIGTERM. */
const EXIT_MS = 1000;

/** A launcher such as npx does not pass signals on, so they go to a process group of the server's own. */
const OWN_GROUP = process.platform !== "win32";

type ServerProcess = ChildProcessByStdio<Writable, Readable, null>;

export const stdioServer = (command: string[]): ServerSource => ({
  description: { command },
  async connect(client) {
    const child = await startChild(ownAccount(), command, {
      stdio: ["pipe", "pipe", "inherit"],
      detached: OWN_GROUP,
    });
    return new StdioServer(child as ServerProcess, client);
  },
});

class StdioServer implements McpServer {
  readonly ended: Promise<unknown>;
  fault: Fault | undefined;
  readonly #child: ServerProcess;

  constructor(child: ServerProcess, client: McpClient) {
    this.#child = child;
    child.stdin.on("error", () => {}); // its exit says more than EPIPE does
    const exited = once(child, "exit").then(([code, signal]) => {
      if (code === 0) return;
      this.fault = signal
        ? { reason: `the server was killed by ${signal}`, exitCode: exitCodeOf(signal) }
        : { reason: `the server exited with status ${code}`, exitCode: code };
      // Processes that it left running would hold its output open.
      this.signal("SIGTERM");
    });
    this.ended = Promise.allSettled([exited, pumpLines(child.stdout, client)]);
  }

  send({ bytes }: RpcLine): void {
    this.#child.stdin.write(bytes);
  }

  drained(): Promise<void> | undefined {
    return drained(this.#child.stdin);
  }

  endInput(): void {
    this.#child.stdin.end();
  }

  signal(signal: NodeJS.Signals): void {
    try {
      process.kill(OWN_GROUP ? -this.#child.pid! : this.#child.pid!, signal);
    } catch {
      // It has gone already.
    }
  }

  async close(): Promise<void> {
    this.endInput();
    for (const signal of ["SIGTERM", "SIGKILL"] as const) {
      if (!(await settlesWithin(EXIT_MS, this.ended))) this.signal(signal);
    }
    this.#child.stdin.destroy();
    this.#child.stdout.destroy();
  }
}
