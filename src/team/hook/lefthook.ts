// Lefthook writes git's hook anew whenever its settings change, so the lasting call of the launcher must be in those.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { parseDocument } from "yaml";
import { textIn } from "../edits.ts";
import { INSIDE, LAUNCHER } from "./launcher.ts";

const NAMES = ["lefthook", ".lefthook", ".config/lefthook"].flatMap((name) =>
  ["yml", "yaml", "toml", "json", "jsonc"].map((extension) => `${name}.${extension}`),
);

/** It must be a script: lefthook skips a command when the checked-out branch has nothing new, whichever is pushed. */
const SCRIPT_NAME = "runproof.sh";
const SCRIPT = `#!/bin/sh
# Where \`runproof init\` was run, this signs the push. Elsewhere it does nothing.
runproof="$(git rev-parse --git-common-dir)/${LAUNCHER}"
if [ -f "$runproof" ] && [ "\${${INSIDE}-}" != "$2" ]; then exec sh "$runproof" "$1" "$2"; fi
`;

export const BY_HAND = `under pre-push, add the script "${SCRIPT_NAME}" with runner = "sh" and use_stdin = true`;

export interface Lefthook {
  /** Its settings' path in the worktree, and whether they name the script. */
  path: string;
  hasScript: boolean;
  /** The files that are still to be written, by path. Only settings in YAML are among them. */
  files: Map<string, string>;
}

export function lefthookIn(top: string): Lefthook | undefined {
  const path = NAMES.find((name) => existsSync(join(top, name)));
  if (path === undefined) return undefined;
  const text = textIn(join(top, path))!;
  const settings = parseDocument(/\.ya?ml$/.test(path) ? text : "[");
  const folder = /source_dir"?\s*[:=]\s*["']?([^"'\s]+)/.exec(text)?.[1] ?? ".lefthook";
  const [script, hasScript] = [join(folder, "pre-push", SCRIPT_NAME), text.includes(SCRIPT_NAME)];
  const files = new Map(existsSync(join(top, script)) ? [] : [[script, SCRIPT]]);
  if (hasScript || settings.errors.length > 0) return { path, hasScript, files };
  if (!settings.get("pre-push")) settings.delete("pre-push");
  settings.setIn(["pre-push", "scripts", SCRIPT_NAME], { runner: "sh", use_stdin: true });
  return { path, hasScript, files: files.set(path, settings.toString({ lineWidth: 0, flowCollectionPadding: false })) };
}
