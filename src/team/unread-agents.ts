// Agents that have left traces on this machine, and whose logs RunProof does not read. Their lines are unrecorded.
import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { filesIn } from "../capture/sessions/places.ts";
import type { Catalog, UnreadLog } from "./catalog.ts";
import type { Worktrees } from "./places.ts";
import { holdsAny } from "./ties.ts";

/** Where VS Code keeps its extensions' data on Linux, macOS and Windows. */
const inEditor = (extension: string): string[] =>
  [".config", "Library/Application Support", "AppData/Roaming"].map(
    (folder) => `${folder}/Code/User/globalStorage/${extension}`,
  );

const IN_HOME: Record<string, string[]> = {
  Amp: [".local/share/amp"],
  Antigravity: [".gemini/antigravity-cli", ".gemini/antigravity"],
  Continue: [".continue/sessions"],
  "Copilot Chat in VS Code": inEditor("github.copilot-chat"),
  Goose: [".local/share/goose/sessions"],
  Hermes: [".hermes/state.db"],
  "Kilo Code's extension": inEditor("kilocode.kilo-code/tasks"),
  "Kimi Code": [".kimi-code/sessions"],
  Kiro: [".kiro"],
  OpenHands: [".openhands/conversations"],
  "Roo Code": inEditor("rooveterinaryinc.roo-cline/tasks"),
  Windsurf: [".codeium/windsurf"],
};

/** It logs in the repository that it works in. */
const AIDER = "Aider";

export function unreadAgents(top: string | undefined): { agent: string; path: string }[] {
  const traces = Object.entries(IN_HOME).map(([agent, paths]) => ({
    agent,
    paths: paths.map((path) => join(homedir(), path)),
  }));
  if (top) traces.unshift({ agent: AIDER, paths: [join(top, ".aider.chat.history.md")] });
  return traces.flatMap(({ agent, paths }) => {
    const path = paths.find((one) => existsSync(one));
    return path ? { agent, path } : [];
  });
}

/** Matches the start of a log's path, up to the end of what names its session. Other agents' layouts are not known. */
const SESSIONS: Record<string, RegExp> = {
  Continue: /^.*[\da-f]{12}\.json$/,
  Goose: /^.*\.(db|jsonl)/,
  Hermes: /^.*/,
  "Kilo Code's extension": /^.*(?=.api_conversation_history\.json$)/,
  "Kimi Code": /^.*wire\.jsonl$/,
  OpenHands: /^.*\.openhands.conversations.[^/\\]+/,
  "Roo Code": /^.*(?=.api_conversation_history\.json$)/,
};
const DEPTH = 4;

/** Those of their logs that name the repository. */
export async function logsOfUnreadAgents({ tops, spellings }: Worktrees, catalog: Catalog): Promise<UnreadLog[]> {
  const found = new Map<string, UnreadLog>();
  for (const [path, agent] of new Map(tops.flatMap(unreadAgents).map(({ agent, path }) => [path, agent]))) {
    if (agent !== AIDER && !SESSIONS[agent]) continue;
    for (const file of statSync(path).isFile() ? [path] : filesIn(path, DEPTH)) {
      const log = agent === AIDER ? file : SESSIONS[agent]!.exec(file)?.[0];
      if (log === undefined) continue;
      const known = catalog.plainFile(file);
      known.tied ??= agent === AIDER || (await holdsAny(file, spellings).catch(() => undefined));
      const writtenAt = Math.max(known.writtenAt, found.get(log)?.writtenAt ?? 0);
      if (known.tied) found.set(log, { log, reason: `it is a log of ${agent}, which RunProof cannot read`, writtenAt });
    }
  }
  return [...found.values()];
}
