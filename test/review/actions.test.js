import { expect, test } from "vitest";
import { actionOf } from "../../src/agents/actions.ts";
import { inspect } from "../../src/lib/json/canonical.ts";

const patch = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n@@\n-x\n+y\n*** Delete File: c\n*** End Patch";
const patched = {
  kind: "edit",
  changes: [
    { path: "a", movedTo: "b", diff: "@@\n-x\n+y\n" },
    { path: "c", change: "delete" },
  ],
};
const heredoc = `apply_patch <<'EOF'\n${patch}\nEOF`;

test.each([
  ["Bash", { command: "ls", run_in_background: true }, { kind: "command", command: "ls", background: true }],
  ["bash", { command: "ls", mode: "async" }, { background: true, keepsFolder: undefined }],
  ["bash", { command: "ls", mode: "async", shellId: "1" }, { background: true, keepsFolder: true }],
  ["bash", { command: "ls", timeout: 5 }, { background: false, keepsFolder: undefined }],
  ["Grep", { pattern: "x", path: "a" }, { kind: "read", paths: ["a"], pattern: "x" }],
  ["run_shell_command", { command: "ls", dir_path: "a" }, { command: "ls", cwd: "a" }],
  ["shell", { command: ["zsh", "-lc", "npm test"] }, { command: "npm test" }],
  ["shell", { command: ["./bash", "-c", "npm test"] }, { command: "./bash -c 'npm test'" }],
  ["command_execution", { command: `/bin/bash -c "echo \\"a\\" "'$b'` }, { command: 'echo "a" $b' }],
  ["command_execution", { command: "bash -c 'a'; b" }, { command: "bash -c 'a'; b" }],
  ["CommandExecution", { command: ["/bin/bash", "-c", "ls"], cwd: "file:///a%20b" }, { command: "ls", cwd: "/a b" }],
  ["apply_patch", patch, patched],
  ["shell", { command: ["apply_patch", patch] }, patched],
  ["exec_command", { cmd: heredoc }, patched],
  ["exec_command", { cmd: `${heredoc}\nrm d\nEOF` }, { kind: "command" }],
  ["write_stdin", { session_id: 7, chars: "" }, { kind: "poll", process: "7" }],
  ["write_stdin", { session_id: 7, chars: "y" }, { kind: "type", text: "y" }],
  ["edit", { path: "a", edits: [{ oldText: "x", newText: "y" }] }, { kind: "edit", changes: [{ path: "a" }] }],
  ["shell", { command: ["/run/current-system/sw/bin/bash", "-lc", "a; b"] }, { command: "a; b" }],
  ["shell", { command: ["C:\\Git\\bin\\bash.exe", "-c", "a"] }, { command: "a" }],
  ["shell", { command: ["bash", "x.sh", "-c", "a"] }, { command: "bash x.sh -c a" }],
  ["shell", { command: ["powershell.exe", "-NoProfile", "-Command", "npm publish"] }, { command: "npm publish" }],
  [
    "shell",
    { command: ["pwsh", "-c", "[Console]::OutputEncoding=[System.Text.Encoding]::UTF8;\na"] },
    { command: "a" },
  ],
  ["shell", { command: ["pwsh", "-File", "x.ps1", "-c", "a"] }, { command: "pwsh -File x.ps1 -c a" }],
  ["shell", { command: ["cmd.exe", "/d", "/C", "npm", "publish"] }, { command: "npm publish" }],
  ["command_execution", { command: `"C:\\\\Program Files\\\\pwsh.exe" -Command 'git push'` }, { command: "git push" }],
  ["read_many_files", { paths: [".env"], include: ["*.md"] }, { paths: [".env", "*.md"] }],
  ["code_execution", { task: "Add these." }, { kind: "fileless" }],
  ["code_execution", { code: "import os" }, { kind: "unknown" }],
  ["sql", { description: "List to-dos", query: "SELECT 1" }, { kind: "fileless" }],
  ["sql", { description: "Drop", query: "DROP TABLE t", database: "prod" }, { kind: "unknown" }],
  ["sql", { query: "DROP TABLE t" }, { kind: "unknown" }],
  ["browser", { action: "upload" }, { kind: "unknown" }],
  ["browser_action", { action: "download" }, { kind: "unknown" }],
  ["skill", { name: "deploy", script: "deploy.sh" }, { kind: "unknown" }],
  ["manage_schedule", { command: "npm publish" }, { kind: "unknown" }],
  ["Bash", { command: 1 }, { kind: "unknown" }],
  ["constructor", {}, { kind: "unknown" }],
])("%s %j", (tool, input, action) => expect(actionOf(tool, inspect(input))).toMatchObject(action));
