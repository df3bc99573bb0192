import { UsageError } from "../errors.ts";
import type { LogFormat } from "./format.ts";
import { anthropicMessages, openaiChat, openaiResponses } from "./formats/api-messages.ts";
import { claudeCode, claudeStream } from "./formats/claude-code.ts";
import { codex } from "./formats/codex.ts";
import { codexExec } from "./formats/codex-exec.ts";
import { copilot } from "./formats/copilot.ts";
import { gemini, geminiJson } from "./formats/gemini.ts";
import { geminiStream } from "./formats/gemini-stream.ts";
import { mcp } from "./formats/mcp.ts";
import { otlp } from "./formats/otlp.ts";
import { pi, piStream } from "./formats/pi.ts";
import { runproof } from "./formats/runproof.ts";

/** Every log format. Where two fit a record the earlier wins, so the loosest come last. */
export const FORMATS: readonly LogFormat[] = [
  geminiJson,
  gemini,
  geminiStream,
  claudeStream,
  claudeCode,
  codex,
  codexExec,
  pi,
  piStream,
  copilot,
  mcp,
  otlp,
  runproof,
  anthropicMessages,
  openaiResponses,
  openaiChat,
];

export const FORMAT_NAMES: readonly string[] = FORMATS.map((format) => format.name).sort();

export function formatNamed(name: string): LogFormat {
  const format = FORMATS.find((candidate) => candidate.name === name);
  if (!format) throw new UsageError(`there is no log format "${name}"; the formats are ${FORMAT_NAMES.join(", ")}`);
  return format;
}
