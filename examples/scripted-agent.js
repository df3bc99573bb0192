// A tiny agent that fixes a failing test. Its decisions are scripted, but its tools really run, in the current folder.
// It logs in RunProof's own format, which is all that a home-made agent needs in order to be recorded:
//
//   node scripted-agent.js session.jsonl
import { spawnSync } from "node:child_process";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";

const [logPath = "session.jsonl"] = process.argv.slice(2);

function log(record) {
  appendFileSync(logPath, `${JSON.stringify({ ...record, time: new Date().toISOString() })}\n`);
}

const tools = {
  read_file: ({ path }) => ({ status: "ok", output: readFileSync(path, "utf8") }),

  edit_file({ path, old_text, new_text }) {
    const text = readFileSync(path, "utf8");
    if (!text.includes(old_text)) throw new Error(`${path} does not contain ${old_text}`);
    writeFileSync(
      path,
      text.replace(old_text, () => new_text),
    );
    return { status: "ok", output: `Edited ${path}` };
  },

  run_command({ command }) {
    const { status, stdout, stderr } = spawnSync(command, { shell: true, encoding: "utf8" });
    return { status: status === 0 ? "ok" : "error", output: stdout + stderr, exit_code: status };
  },
};

let calls = 0;

function call(tool, input) {
  const call_id = `c${++calls}`;
  log({ type: "tool_called", call_id, tool, input });
  let result;
  try {
    result = tools[tool](input);
  } catch (error) {
    result = { status: "error", output: error.message };
  }
  log({ type: "tool_result", call_id, ...result });
  return result;
}

const testsPass = () => call("run_command", { command: "node sum.test.js" }).status === "ok";

log({ type: "message", role: "user", text: "The test of sum.js fails. Fix it." });
testsPass();
call("read_file", { path: "sum.js" });
call("edit_file", { path: "sum.js", old_text: "a - b", new_text: "a + b" });
const fixed = testsPass();
log({
  type: "message",
  role: "assistant",
  text: fixed ? "Fixed: sum subtracted. The test passes." : "The test still fails.",
});
process.exitCode = fixed ? 0 : 1;
