import type { Agent } from "./agent.ts";
import { claudeCode } from "./claude-code/index.ts";
import { cline } from "./cline/index.ts";
import { codex } from "./codex/index.ts";
import { copilot } from "./copilot/index.ts";
import { cursor } from "./cursor/index.ts";
import { droid } from "./droid/index.ts";
import { gemini } from "./gemini/index.ts";
import { kilo } from "./kilo/index.ts";
import { langGraph } from "./langgraph/index.ts";
import { mcp } from "./mcp/index.ts";
import { modelApis } from "./model-apis/index.ts";
import { openClaw } from "./openclaw/index.ts";
import { openCode } from "./opencode/index.ts";
import { otlp } from "./otlp/index.ts";
import { pi } from "./pi/index.ts";
import { qwen } from "./qwen/index.ts";
import { roo } from "./roo/index.ts";
import { homeMade } from "./runproof/index.ts";

export { LOOK_ALIKES } from "./look-alikes/index.ts";

/** Add an agent at the end. It is asked before those above it, since a new agent often imitates an older one. */
export const AGENTS: readonly Agent[] = [
  langGraph,
  modelApis,
  homeMade,
  otlp,
  mcp,
  copilot,
  pi,
  codex,
  claudeCode,
  gemini,
  openCode,
  kilo,
  openClaw,
  cline,
  qwen,
  cursor,
  droid,
  roo,
  // The next agent goes above this line.
];
