import { UsageError } from "../lib/errors.ts";
import { claudeCode, claudeStream } from "./claude-code/log.ts";
import { codexExec } from "./codex/exec.ts";
import { codex } from "./codex/log.ts";
import { copilot } from "./copilot/log.ts";
import type { LogFormat } from "./format.ts";
import { gemini, geminiJson } from "./gemini/log.ts";
import { geminiStream } from "./gemini/stream.ts";
import { mcp } from "./mcp/log.ts";
import { anthropicMessages, openaiChat, openaiResponses } from "./model-apis/log.ts";
import { otlp } from "./otlp/log.ts";
import { pi, piStream } from "./pi/log.ts";
import { runproof } from "./runproof/log.ts";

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
