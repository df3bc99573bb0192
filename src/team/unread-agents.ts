// Agents that have left traces on this machine, and whose logs RunProof does not read. Their lines are unrecorded.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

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

export function unreadAgents(top: string | undefined): { agent: string; path: string }[] {
  const traces = Object.entries(IN_HOME).map(([agent, paths]) => ({
    agent,
    paths: paths.map((path) => join(homedir(), path)),
  }));
  if (top) traces.unshift({ agent: "Aider", paths: [join(top, ".aider.chat.history.md")] });
  return traces.flatMap(({ agent, paths }) => {
    const path = paths.find((one) => existsSync(one));
    return path ? { agent, path } : [];
  });
}
