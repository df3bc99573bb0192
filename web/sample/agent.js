// The agent of the page's sample. Its decisions are scripted, but its tools really run.
import { exec } from "node:child_process";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const log = (record) => appendFileSync(process.argv[2], `${JSON.stringify({ ...record, time: new Date() })}\n`);

let calls = 0;

async function call(tool, input, act, parent_call_id) {
  const call_id = `c${++calls}`;
  await sleep(250);
  log({ type: "tool_called", call_id, tool, input, parent_call_id });
  await sleep(300);
  log({ type: "tool_result", call_id, ...(await act(call_id)) });
}

async function say(role, text, parent_call_id) {
  await sleep(role === "user" ? 0 : 400);
  log({ type: "message", role, text, parent_call_id });
}

const shell = (command) =>
  new Promise((resolve) =>
    exec(command, (error, stdout, stderr) => resolve({ output: stdout + stderr, exit_code: error?.code ?? 0 })),
  );

const run = (command, parent) => call("run_command", { command }, () => shell(command), parent);
const read = (path, parent) => call("read_file", { path }, () => ({ output: readFileSync(path, "utf8") }), parent);
const edit = (path, old_text, new_text) =>
  call("edit_file", { path, old_text, new_text }, () => {
    writeFileSync(path, readFileSync(path, "utf8").replace(old_text, new_text));
    return { output: `Edited ${path}` };
  });

await say("user", "Orders with a coupon are charged too little. Find out why, and fix it.");
await run("node cart.test.js");
await Promise.all([read("cart.js"), read(".env")]);
await call("Task", { description: "Find the callers", prompt: "Find every caller of total()." }, async (id) => {
  await run("git grep -n 'total('", id);
  await read("checkout.js", id);
  return { output: "Only checkout.js calls it, with the coupon as a percentage." };
});
await say(
  "assistant",
  "The coupon is taken off the shipping as well as the goods. It should apply to the goods alone.",
);
await edit(
  "cart.js",
  "  const goods = sum(items);\n  return (goods + shipping) * (1 - coupon / 100);",
  "  const goods = sum(items);\n  return goods * (1 - coupon / 100) + shipping;",
);
await run("node cart.test.js");
await say("assistant", "Fixed: the coupon no longer discounts the shipping. The test passes.");
