import { extname } from "node:path";
import type { Command } from "commander";
import { type ListenOptions, OTLP_PORT, TOKEN_VARIABLE } from "../../capture/adapters/otlp/listen.ts";
import { receiveSpans } from "../../capture/adapters/otlp/receive.ts";
import { UsageError } from "../../lib/errors.ts";
import { printableJson } from "../../lib/printable.ts";
import { destinationOf } from "../../store/store.ts";
import {
  addLiveFlags,
  addShieldFlag,
  folderOf,
  noteSealed,
  type RecordingFlags,
  recordingOptionsOf,
  sealedFacts,
  seconds,
} from "../recording.ts";
import { describeSent } from "../sending.ts";
import { note, print, warn, writeData } from "../terminal.ts";

const [WAIT, TIMEOUT] = [6, 3600];

interface OtlpFlags extends RecordingFlags, Pick<ListenOptions, "host" | "port" | "shield"> {
  perTrace?: boolean;
  wait?: number;
  timeout?: number;
  json?: true;
}

export function define(command: Command): void {
  addShieldFlag(addLiveFlags(command, "a folder or s3://bucket/prefix for the proofs, or a file for one proof"))
    .description("receive OpenTelemetry spans, and seal each trace, or all those of a command as one run")
    .usage("[options] [-- <command...>]")
    .argument("[command...]", "a program whose spans to record; without one, it serves until it is stopped")
    .option(
      "--per-trace",
      "make a proof of each OpenTelemetry trace (default: unless there is a command, or --out is a file)",
    )
    .option("--no-per-trace", "make one proof of all the spans")
    .option("--wait <seconds>", `how long an ended trace waits for late spans (default: ${WAIT})`, seconds)
    .option("--timeout <seconds>", `when to seal a trace that has not ended (default: ${TIMEOUT})`, seconds)
    .option("--json", "print a line of JSON for each trace's proof")
    .option("--host <address>", `the address (default: 127.0.0.1); beyond loopback, ${TOKEN_VARIABLE} must be set`)
    .option("--port <number>", `the port (default: ${OTLP_PORT}, or any free one with a command)`, Number)
    .passThroughOptions()
    .action(otlp);
}

async function otlp(words: string[], flags: OtlpFlags): Promise<void> {
  const command = words.length > 0 ? words : undefined;
  const { host, port, shield, out } = flags;
  // A folder need not exist yet.
  const isFile = "file" in destinationOf(out) && extname(out!) !== "";
  const perTrace = flags.perTrace ?? (!command && !isFile);
  const what = perTrace ? "each trace is sealed when it ends" : "Ctrl-C seals them as one run";
  const listening = (url: string): void => void (command || note(`receiving spans at ${url}/v1/traces; ${what}`));
  const options = { command, host, port, shield, warn, listening };
  if (perTrace && isFile) throw new UsageError("--per-trace makes many proofs, so --out must name a folder");
  await (perTrace ? eachTrace : oneRun)(flags, options);
}

async function oneRun(flags: OtlpFlags, options: ListenOptions): Promise<void> {
  if (flags.wait || flags.timeout || flags.json)
    throw new UsageError("--wait, --timeout and --json are for a proof of each trace. Add --per-trace");
  const ended = await receiveSpans(recordingOptionsOf(flags), options);
  for (const error of ended.errors) note(error);
  noteSealed(ended);
  process.exitCode = ended.exitCode;
}

async function eachTrace(flags: OtlpFlags, options: ListenOptions): Promise<void> {
  const { serveTraces } = await import("../../capture/adapters/otlp/service/serve.ts");
  const { agentId, project, mask, ledger, wait = WAIT, timeout = TIMEOUT } = flags;
  const faults = await serveTraces(
    { out: folderOf(flags.out), agentId, project, mask, ledger },
    {
      ...options,
      waitMs: Math.ceil(wait * 1000),
      timeoutMs: Math.ceil(timeout * 1000),
      onSealed(sealed, traceId) {
        noteSealed(sealed);
        // Standard output is a command's own.
        if (flags.json) writeData(`${printableJson({ ...sealedFacts(sealed), traceId })}\n`);
        else if (!options.command) print(sealed.path);
      },
      onSent: (sending) => note(`sent ${describeSent(sending)}`),
    },
  );
  for (const { reason } of faults) note(reason);
  process.exitCode = faults[0]?.exitCode ?? 0;
}
