// The patch language of Codex's `apply_patch`, which other agents have taken up.
import type { Action, FileChange } from "./action.ts";

const CHANGES = { Add: "write", Update: "edit", Delete: "delete" } as const;

export function patches(patch: string | undefined, cwd?: string): Action | undefined {
  const changes: FileChange[] = [];
  for (const line of patch?.split(/\r?\n/) ?? []) {
    const file = changes.at(-1);
    // Codex trims a header. Inside an update, though, a line that starts with a space is context.
    const header = file?.change === "edit" && line.startsWith(" ") ? "" : line.trim();
    const [, verb, path] = /^\*\*\* (Add|Update|Delete) File: (.+)/s.exec(header) ?? [];
    if (path) changes.push({ path, change: CHANGES[verb as keyof typeof CHANGES], diff: "" });
    else if (file && header.startsWith("*** Move to: ")) file.movedTo = header.slice("*** Move to: ".length);
    else if (file && /^[-+ @]/.test(line)) file.diff += `${line}\n`;
  }
  return changes.length > 0 ? { kind: "edit", changes, cwd } : undefined;
}

const HEREDOC = /^(?:cd ([\w./-]+) && )?apply_?patch <<\s?(['"]?)(\w+)\2\n/;

/** A command that is one patch and nothing else, which Codex applies itself. */
export function patchInShell(command: string, cwd: string | undefined): Action | undefined {
  const [opening, folder, quoted, mark] = HEREDOC.exec(command) ?? [];
  if (!opening) return undefined;
  const lines = command.slice(opening.length).trimEnd().split("\n");
  if (lines.indexOf(mark!) !== lines.length - 1 || (!quoted && /\$\(|`/.test(command))) return undefined;
  return patches(
    lines.slice(0, -1).join("\n"),
    folder && cwd && !folder.startsWith("/") ? `${cwd}/${folder}` : (folder ?? cwd),
  );
}
