import { UsageError } from "../../../lib/errors.ts";
import type { RecordingOptions } from "../../../seal/recorder.ts";
import { recoverJournals } from "../../../seal/recover.ts";
import { ownAccount } from "../../../store/account.ts";
import { endingWith, type Fault } from "../../process/child.ts";
import { faultsOf, Job } from "../../process/job.ts";
import { SignalRelay } from "../../process/signals.ts";
import type { AgentRun } from "../../run/run-agent.ts";
import { Shield, type ShieldOptions } from "../../shield/shield.ts";
import { exportingTo } from "./environment.ts";
import { type SpanServer, serveSpans } from "./server.ts";
import { SpanRun } from "./span-run.ts";

export const OTLP_PORT = 4318;

/** How long to wait for processes that the command leaves behind, once they send nothing. */
const LINGER_MS = 30_000;

interface ReceiveOptions extends RecordingOptions, ShieldOptions {
  /** By default OTLP's own, or with a command any free one. */
  port?: number;
  listening(url: string): void;
}

/** Receives spans until the command ends or, with no command, until a signal comes, and seals them as one run. */
export async function receiveSpans(command: string[] | undefined, options: ReceiveOptions): Promise<AgentRun> {
  const { port = command ? 0 : OTLP_PORT, listening, onWarning: warn = process.emitWarning } = options;
  if (!Number.isInteger(port) || port < 0 || port > 65535) throw new UsageError("--port takes a number up to 65535");
  if (command && process.platform === "win32") throw new UsageError("a command can be run only on Linux and macOS");
  await recoverJournals(warn, options.signer);

  const run = await SpanRun.start(command, options);
  const signals = new SignalRelay();
  let refusal: string | undefined;
  let server: SpanServer | undefined;
  let shield: Shield | undefined;
  const faults: Fault[] = [];
  try {
    try {
      server = await serveSpans(port, {
        batch: (batch) => run.add(batch),
        refused(reason) {
          if (refusal === undefined) warn(`a batch of spans was refused: ${reason}`);
          refusal ??= reason;
        },
      });
      listening(server.url);
      if (command) {
        const user = { env: exportingTo(server.url, ownAccount().env) };
        shield = await Shield.raise(run.recorder.runId, { account: user, shield: options.shield, warn });
        shield?.guard(run.recorder);
        const account = shield?.account ?? user;
        const job = await Job.start(command, "inherit", { account, signals, lingerMs: LINGER_MS, warn });
        faults.push(...faultsOf("the command", await job.wait(() => run.grew())));
        job.warnOfLeftovers();
      } else {
        await untilEnding(signals);
      }
    } catch (error) {
      await server?.close();
      await run.abandon();
      throw error;
    }
    await server.close();
    if (refusal) faults.push({ exitCode: 1, reason: `spans are missing, since a batch was refused: ${refusal}` });
    if (run.empty) faults.push({ exitCode: 1, reason: nothingIn(run.spans) });
    shield?.confirm();
    const sealed = await run.seal(endingWith(faults));
    return { ...sealed, exitCode: faults[0]?.exitCode ?? 0, errors: faults.map(({ reason }) => reason) };
  } finally {
    await shield?.lower();
    signals.close();
  }
}

const nothingIn = (spans: number): string =>
  spans === 0
    ? "no spans came. The program needs an OTLP/HTTP exporter, which it must flush before it exits"
    : "spans came, but none tells of an agent, a model or a tool as OpenTelemetry's GenAI conventions do";

const untilEnding = (signals: SignalRelay): Promise<void> =>
  new Promise((resolve) => {
    signals.listener = () => signals.ending && resolve();
  });
