import type { Command } from "commander";
import { OTLP_PORT, receiveSpans } from "../../capture/adapters/otlp/receive.ts";
import { addLiveFlags, addShieldFlag, noteSealed, type RecordingFlags, recordingOptionsOf } from "../recording.ts";
import { note } from "../terminal.ts";

interface OtlpFlags extends RecordingFlags {
  port?: number;
  shield: boolean;
}

export function define(command: Command): void {
  addShieldFlag(addLiveFlags(command))
    .description("receive OpenTelemetry spans, as from AutoGen, and seal them as one run")
    .usage("[options] [-- <command...>]")
    .argument("[command...]", "a program whose spans to record; without one, Ctrl-C seals")
    .option("--port <number>", `the loopback port (default: ${OTLP_PORT}, or any free one with a command)`, Number)
    .passThroughOptions()
    .action(otlp);
}

async function otlp(words: string[], flags: OtlpFlags): Promise<void> {
  const command = words.length > 0 ? words : undefined;
  const listening = (url: string): void =>
    void (command || note(`receiving spans at ${url}/v1/traces; Ctrl-C seals them`));
  const ended = await receiveSpans(command, {
    ...recordingOptionsOf(flags),
    port: flags.port,
    shield: flags.shield,
    listening,
  });
  for (const error of ended.errors) note(error);
  noteSealed(ended);
  process.exitCode = ended.exitCode;
}
