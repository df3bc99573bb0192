// Listening for spans: for as long as a command runs, or else until a signal comes.
import { UsageError } from "../../../lib/errors.ts";
import type { Json } from "../../../lib/json/json.ts";
import type { Recorder } from "../../../seal/recorder.ts";
import type { Warn } from "../../../seal/seal.ts";
import { ownAccount } from "../../../store/account.ts";
import type { Fault } from "../../process/child.ts";
import { faultsOf, Job } from "../../process/job.ts";
import { SignalRelay } from "../../process/signals.ts";
import { Shield, type ShieldOptions } from "../../shield/shield.ts";
import { exportingTo } from "./environment.ts";
import { isLoopback, serveSpans } from "./server.ts";

export const OTLP_PORT = 4318;
export const TOKEN_VARIABLE = "RUNPROOF_OTLP_TOKEN";

const SHORTEST_TOKEN = 16;
/** How long to wait for processes that the command leaves behind, once they send nothing. */
const LINGER_MS = 30_000;
/** A sender that is set up wrongly is refused at every batch. */
const WARNING_GAP_MS = 60_000;

export interface ListenOptions extends ShieldOptions {
  command?: string[];
  host?: string;
  /** By default OTLP's own, or with a command any free one. */
  port?: number;
  warn: Warn;
  listening(url: string): void;
}

/** Where the spans go. */
interface SpanSink<Result> {
  /** The shield goes by it. */
  runId: string;
  /** The one that is to say whether the shield stood. */
  recorder?: Recorder;
  /** The batch is acknowledged when this is done. */
  add(batch: Json): unknown;
  /** How many spans have come. */
  spans(): number;
  /** A batch was turned away unread, and will not be sent again. */
  lost?(): Promise<void>;
  /** No more spans will come. Signals are still held off, so a second Ctrl-C does not cut this short. */
  finish(faults: Fault[], refusal: Fault | undefined): Promise<Result>;
}

/** A command's own receiver is on loopback, and needs none. */
const tokenFor = ({ command }: ListenOptions): string | undefined =>
  command ? undefined : process.env[TOKEN_VARIABLE]?.trim();

/** Call before anything is started. */
export function checkListening(options: ListenOptions): void {
  const { command, host, port = 0 } = options;
  const token = tokenFor(options);
  if (!Number.isInteger(port) || port < 0 || port > 65535) throw new UsageError("--port takes a number up to 65535");
  if (command && process.platform === "win32") throw new UsageError("a command can be run only on Linux and macOS");
  if (command && host !== undefined) throw new UsageError("--host is for a receiver with no command");
  if (host === "") throw new UsageError("--host is empty. Name an address, such as 0.0.0.0");
  const advice = "Set it to a secret, such as `openssl rand -hex 32` prints";
  if (token === undefined && host !== undefined && !isLoopback(host))
    throw new UsageError(`other machines could send spans to ${host}, so ${TOKEN_VARIABLE} is needed. ${advice}`);
  if (token !== undefined && !new RegExp(`^[!-~]{${SHORTEST_TOKEN},}$`).test(token))
    throw new UsageError(`${TOKEN_VARIABLE} needs ${SHORTEST_TOKEN} or more ASCII characters, and no space. ${advice}`);
}

export async function listen<Result>(options: ListenOptions, sink: SpanSink<Result>): Promise<Result> {
  const { command, host = "127.0.0.1", port = command ? 0 : OTLP_PORT, warn } = options;
  let refusal: Fault | undefined;
  let quietUntil = 0;
  const server = await serveSpans(
    { host, port, token: tokenFor(options) },
    {
      batch: sink.add,
      async refused(reason, status) {
        if (Date.now() >= quietUntil) {
          warn(`a batch of spans was refused: ${reason}`);
          quietUntil = Date.now() + WARNING_GAP_MS;
        }
        // A stranger's batch is no part of the run.
        if (status !== 401)
          refusal ??= { exitCode: 1, reason: `spans are missing, since a batch was refused: ${reason}` };
        if (status === 400 || status === 413) await sink.lost?.();
      },
    },
  );
  const signals = new SignalRelay();
  let shield: Shield | undefined;
  try {
    const faults: Fault[] = [];
    try {
      options.listening(server.url);
      if (command) {
        const user = { env: exportingTo(server.url, ownAccount().env) };
        shield = await Shield.raise(sink.runId, { account: user, shield: options.shield, warn });
        shield?.guard(sink.recorder);
        const account = shield?.account ?? user;
        const job = await Job.start(command, "inherit", { account, signals, lingerMs: LINGER_MS, warn });
        faults.push(...faultsOf("the command", await job.wait(growthOf(sink.spans))));
        job.warnOfLeftovers();
      } else {
        await untilEnding(signals);
      }
    } finally {
      await server.close();
    }
    shield?.confirm();
    return await sink.finish(faults, refusal);
  } finally {
    await shield?.lower();
    signals.close();
  }
}

/** Tells whether the count has grown since it was last asked. */
function growthOf(count: () => number): () => boolean {
  let known = 0;
  return () => {
    const before = known;
    known = count();
    return known > before;
  };
}

export const nothingIn = (spans: number): string =>
  spans === 0
    ? "no spans came. The program needs an OTLP/HTTP exporter, which it must flush before it exits"
    : "spans came, but none tells of an agent, a model or a tool as OpenTelemetry's GenAI conventions do";

const untilEnding = (signals: SignalRelay): Promise<void> =>
  new Promise((resolve) => {
    signals.listener = () => signals.ending && resolve();
  });
