// Stores of runs whose every step is known, so that a search can be held to more than another reading of the proofs.
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { importLog } from "runproof";
import { jsonl, run, scratch } from "../support/cli.js";

/** A step's `program`, `read` and `changed` are what it is known to have done. */
export const ran = (command, more) => ({ tool: "run_command", input: { command }, output: "", exit: 0, ...more });
export const read = (path, output = "") => ({ tool: "read_file", input: { path }, output, read: path });
export const wrote = (path, content = "") => ({
  tool: "write_file",
  input: { path, content },
  output: "",
  changed: path,
});

/** Seals these steps, a second apart unless one has its own `time`. The call of step `n` is event `2 + 2n`. */
export async function seal(out, steps, { start = "2026-03-10T09:00:00Z", ...options } = {}) {
  const records = steps.flatMap(({ tool, input, output, exit, time: own }, n) => {
    const [call_id, time] = [`${start} ${n}`, own ?? new Date(Date.parse(start) + 1000 * n).toISOString()];
    return [
      { type: "tool_called", call_id, tool, input, time },
      { type: "tool_result", call_id, output, exit_code: exit, time },
    ];
  });
  const log = join(scratch(), "log.jsonl");
  writeFileSync(log, jsonl(records));
  return importLog(log, { out, ...options });
}

export function ask(env, ...args) {
  const { status, stdout, stderr } = run("runproof", [...args, "--json"], { env });
  return { status, stderr, answer: stdout && JSON.parse(stdout) };
}

export function indexOf({ RUNPROOF_HOME }) {
  const folder = join(RUNPROOF_HOME, "state/cache");
  return join(folder, readdirSync(folder).find((name) => name.endsWith(".sqlite")) ?? "none.sqlite");
}
