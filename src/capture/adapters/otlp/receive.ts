import { UsageError } from "../../../lib/errors.ts";
import type { RecordingOptions } from "../../../seal/recorder.ts";
import { recoverJournals } from "../../../seal/recover.ts";
import type { Sealed } from "../../../seal/seal.ts";
import { ownAccount } from "../../../store/account.ts";
import { describe, type Exit, Job } from "../../process/job.ts";
import { SignalRelay } from "../../process/signals.ts";
import { exportingTo } from "./environment.ts";
import { type SpanServer, serveSpans } from "./server.ts";
import { SpanRun } from "./span-run.ts";

export const OTLP_PORT = 4318;

/** How long to wait for processes that the command leaves behind, once they send nothing. */
const LINGER_MS = 30_000;

interface ReceiveOptions extends RecordingOptions {
  /** By default OTLP's own, or with a command any free one. */
  port?: number;
  listening(url: string): void;
}

interface Received extends Sealed {
  /** The command's exit status; if that is 0, 1 for a run that `failed`. */
  exitCode: number;
  errors: string[];
}

/** Receives spans until the command ends or, with no command, until a signal comes, and seals them as one run. */
export async function receiveSpans(command: string[] | undefined, options: ReceiveOptions): Promise<Received> {
  const { port = command ? 0 : OTLP_PORT, listening, onWarning: warn = process.emitWarning } = options;
  if (!Number.isInteger(port) || port < 0 || port > 65535) throw new UsageError("--port takes a number up to 65535");
  if (command && process.platform === "win32") throw new UsageError("a command can be run only on Linux and macOS");
  await recoverJournals(warn, options.signer);

  const run = await SpanRun.start(command, options);
  const signals = new SignalRelay();
  let refusal: string | undefined;
  let server: SpanServer | undefined;
  try {
    let exit: Exit | undefined;
    try {
      server = await serveSpans(port, {
        batch: (batch) => run.add(batch),
        refused(reason) {
          if (refusal === undefined) warn(`a batch of spans was refused: ${reason}`);
          refusal ??= reason;
        },
      });
      listening(server.url);
      if (command) exit = await runExporting(command, server.url, run, signals, warn);
      else await untilEnding(signals);
    } catch (error) {
      await server?.close();
      await run.abandon();
      throw error;
    }
    await server.close();
    const errors = [
      exit?.code && `the command ${exit.signal ? `was ended by ${exit.signal}` : `exited with ${exit.code}`}`,
      refusal && `spans are missing, since a batch was refused: ${refusal}`,
      run.events === 0 && nothingIn(run.spans),
    ].filter((error): error is string => Boolean(error));
    const failed = errors.length > 0;
    const sealed = await run.seal({
      status: failed ? "failed" : "completed",
      error: errors.join("; ") || undefined,
    });
    return { ...sealed, errors, exitCode: exit?.code || (failed ? 1 : 0) };
  } finally {
    signals.close();
  }
}

const nothingIn = (spans: number): string =>
  spans === 0
    ? "no spans came. The program needs an OTLP/HTTP exporter, which it must flush before it exits"
    : "spans came, but none tells of an agent, a model or a tool as OpenTelemetry's GenAI conventions do";

async function runExporting(
  command: string[],
  url: string,
  run: SpanRun,
  signals: SignalRelay,
  warn: (message: string) => void,
): Promise<Exit> {
  const account = { env: exportingTo(url, ownAccount().env) };
  const job = await Job.start(command, "inherit", { account, signals, lingerMs: LINGER_MS, warn });
  let seen = 0;
  const exit = await job.wait(() => {
    const before = seen;
    seen = run.spans;
    return seen > before;
  });
  if (job.members.length > 0) warn(`still running, and no longer recorded: ${describe(job.members)}`);
  return exit;
}

const untilEnding = (signals: SignalRelay): Promise<void> =>
  new Promise((resolve) => {
    signals.listener = () => signals.ending && resolve();
  });
