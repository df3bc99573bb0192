// Stands between the client on standard input and output and its server, from the first line to the seal.
import { once } from "node:events";
import { existsSync } from "node:fs";
import { dirname, sep } from "node:path";
import { ABSENT, MAX_LINE_BYTES } from "../../../lib/json/json.ts";
import { LiveRecorder } from "../../../seal/live-recorder.ts";
import type { RecordingOptions } from "../../../seal/recorder.ts";
import { recoverJournals } from "../../../seal/recover.ts";
import type { Sealed } from "../../../seal/seal.ts";
import { destinationOf } from "../../../store/store.ts";
import { endingWith, type Fault } from "../../process/child.ts";
import { ENDING_SIGNALS } from "../../process/signals.ts";
import { ERROR, errorLine, isRequest, type RpcLine } from "./messages.ts";
import type { McpClient, McpServer, ServerSource } from "./server.ts";
import { drained, pumpLines } from "./streams.ts";
import { type RpcRefusal, Traffic } from "./traffic.ts";

/** How long the proxy waits for the server after the input has closed: while a reply is owed, and when none is. */
const SILENCE_LIMIT_MS = { owing: 30_000, idle: 200 };
const TOO_LONG = `it is over ${MAX_LINE_BYTES >> 20} MiB`;

interface ProxiedRun extends Sealed {
  fault: Fault | undefined;
  /** The signal that ended the run, if one did. */
  signal: NodeJS.Signals | undefined;
}

export async function proxy(source: ServerSource, options: RecordingOptions): Promise<ProxiedRun> {
  const { onWarning: warn = process.emitWarning } = options;
  const out = freeDestination(options.out, warn);
  const setup = { runtime: "mcp", secrets: source.secrets, context: { capture: "receipted" } } as const;
  const recorder = await LiveRecorder.start({ ...options, out }, setup);
  const relay = new Relay(new Traffic(recorder, options.agentId !== undefined, warn), warn);
  let server: McpServer;
  try {
    await recorder.begin({ input: source.description, cwd: process.cwd() });
    server = await source.connect(relay.client, warn);
  } catch (error) {
    relay.close();
    await recorder.abandon({ keep: false });
    throw error;
  }
  // Not awaited yet, since a client gives its server only so long to answer.
  const recovery = recoverJournals(warn, options.signer).catch((error) => warn(error.message));
  const ending = await relay.run(server);
  // The server's exit is not waited for first: the client may be about to send SIGKILL.
  const closing = server.close();
  try {
    const sealed = await recorder.seal(endingWith(ending.fault ? [ending.fault] : []));
    // It may quote the server, and ends up in the client's log.
    const fault = ending.fault && { ...ending.fault, reason: recorder.masked(ending.fault.reason) };
    return { ...sealed, ...ending, fault };
  } finally {
    await Promise.all([closing, recovery]);
    relay.close();
  }
}

/** A client restarts its server with the same arguments, and that must neither fail nor overwrite a proof. */
function freeDestination(out: string | undefined, warn: (message: string) => void): string | undefined {
  const destination = destinationOf(out);
  if (!("file" in destination && existsSync(destination.file))) return out;
  warn(`${destination.file} exists, so this run's proof goes beside it`);
  return dirname(destination.file) + sep;
}

class Relay {
  readonly #traffic: Traffic;
  readonly #warn: (message: string) => void;
  readonly #stop = new AbortController();
  readonly #stopped = once(this.#stop.signal, "abort");
  #server: McpServer | undefined;
  #signal: NodeJS.Signals | undefined;
  #inputEnded = false;
  #silence: NodeJS.Timeout | undefined;
  /** Resolves once the client has taken the proxy's own errors, which must not pile up either. */
  #refusals: Promise<void> | undefined;

  constructor(traffic: Traffic, warn: (message: string) => void) {
    this.#traffic = traffic;
    this.#warn = warn;
    for (const signal of ENDING_SIGNALS) process.on(signal, this.#signalled);
    // Without a listener, it would open Node's debugger on the process that holds the key.
    process.on("SIGUSR1", () => {});
    process.stdout.on("error", this.#end);
  }

  /** The client, as the server sees it. */
  readonly client: McpClient = {
    send: (line) => {
      if (this.#over) return;
      const owing = this.#traffic.awaited > 0;
      this.#traffic.fromServer(line);
      process.stdout.write(line.bytes);
      if (this.#inputEnded && owing) this.#waitForServer();
    },
    oversized: (digest) => {
      if (this.#over) return;
      this.#traffic.unreadable(digest);
      this.#refuse({ code: ERROR.internal, reason: `it came from the server, and ${TOO_LONG}` });
    },
    drained: () => drained(process.stdout),
  };

  /** Resolves when either side has gone. From then on nothing passes, as nothing more is recorded. */
  async run(server: McpServer): Promise<Pick<ProxiedRun, "fault" | "signal">> {
    this.#server = server;
    this.#forwardInput(server).then(() => {
      this.#inputEnded = true;
      server.endInput?.();
      this.#waitForServer();
    }, this.#end);
    await Promise.race([server.ended, this.#stopped]);
    const early = !this.#over && !this.#inputEnded;
    const fault = server.fault ?? (early ? { reason: "the server exited early", exitCode: 1 } : undefined);
    this.#end();
    this.#traffic.end();
    process.stdin.destroy();
    return { fault, signal: this.#signal };
  }

  close(): void {
    for (const signal of ENDING_SIGNALS) process.off(signal, this.#signalled);
  }

  get #over(): boolean {
    return this.#stop.signal.aborted;
  }

  #forwardInput(server: McpServer): Promise<void> {
    return pumpLines(process.stdin, {
      send: (line) => {
        if (this.#over) return;
        const refusal = this.#traffic.fromClient(line);
        if (refusal) this.#refuse(refusal, line);
        else server.send(line);
      },
      oversized: (digest) => {
        this.#traffic.unreadable(digest);
        this.#refuse({ code: ERROR.invalid, reason: TOO_LONG });
      },
      drained: () => server.drained() ?? this.#refusals,
    });
  }

  #refuse({ code, reason }: RpcRefusal, line?: RpcLine): void {
    const message = `a message was not forwarded: ${reason}`;
    this.#warn(message);
    const requests = line?.messages.filter(isRequest) ?? [];
    const batch = requests.length > 0 && line!.batch;
    process.stdout.write(errorLine(requests.length > 0 ? requests : [ABSENT], batch, code, message));
    this.#refusals = drained(process.stdout);
  }

  #waitForServer(): void {
    clearTimeout(this.#silence);
    if (this.#over) return;
    const giveUp = (): void => (process.stdout.writableNeedDrain ? this.#waitForServer() : this.#end());
    this.#silence = setTimeout(giveUp, this.#traffic.awaited > 0 ? SILENCE_LIMIT_MS.owing : SILENCE_LIMIT_MS.idle);
  }

  readonly #signalled = (signal: NodeJS.Signals): void => {
    this.#signal ??= signal;
    this.#end();
    this.#server?.signal?.(signal);
  };

  readonly #end = (): void => {
    clearTimeout(this.#silence);
    this.#stop.abort();
  };
}
