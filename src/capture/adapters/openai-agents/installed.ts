// What the SDK does not export: its version, and the agent behind `asTool`, whose hooks are all that shows its calls.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import type { Agent, Tool } from "@openai/agents";

/** The agent that `asTool` made this tool of. */
export type AgentFinder = (tool: Tool) => Agent | undefined;

let loaded: Promise<AgentFinder> | undefined;

/**
 * The SDK keeps a table of these for itself, which is only read here. A bundle has no such file, so there nothing is
 * found, and an agent that was not listed is a stranger.
 */
export function loadAgentFinder(): Promise<AgentFinder> {
  loaded ??= importFinder().catch(() => () => undefined);
  return loaded;
}

async function importFinder(): Promise<AgentFinder> {
  const core = createRequire(import.meta.resolve("@openai/agents")).resolve("@openai/agents-core");
  const table = await import(new URL("agentToolSourceRegistry.mjs", pathToFileURL(core)).href);
  return table.getAgentToolSourceAgent.bind(table);
}

/** The SDK exports neither its version nor its manifest. A bundle has none to read. */
export function installedVersion(): string | undefined {
  try {
    return JSON.parse(readFileSync(new URL("../package.json", import.meta.resolve("@openai/agents")), "utf8")).version;
  } catch {
    return undefined;
  }
}

/** Only the tools that `asTool` makes take listeners. */
export const isAgentTool = (tool: Tool): boolean => typeof Reflect.get(tool, "on") === "function";
