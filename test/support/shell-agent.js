// A stand-in agent: `node shell-agent.js LOG`, with its steps as JSON in STEPS. A step is a command's text, or an
// object that says what it `runs`, what it `logs` in place of that, and the `result` that it claims. One with `does` is
// code that the agent runs itself.
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";

const log = (record) => fs.appendFileSync(process.argv[2], `${JSON.stringify(record)}\n`);

log({ type: "message", role: "user", text: "Begin." });
for (const [index, step] of JSON.parse(process.env.STEPS).entries()) {
  const { runs, logs = runs, result, does } = typeof step === "string" ? { runs: step } : step;
  const call_id = `c${index}`;
  if (does) new Function("fs", "spawnSync", does)(fs, spawnSync);
  if (logs) log({ type: "tool_called", call_id, tool: "run_command", input: { command: logs } });
  const { status } = runs ? spawnSync("/bin/sh", ["-c", runs], { stdio: "ignore" }) : {};
  const honest = { status: status === 0 ? "ok" : "error", exit_code: status ?? undefined };
  if (logs) log({ type: "tool_result", call_id, output: "", ...(result ?? honest) });
}
