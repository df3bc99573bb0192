// `npm start`: records an agent while it works, verifies the evidence, then tampers with it and verifies again.
import { spawn, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createReadStream, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const script = (path) => fileURLToPath(new URL(path, import.meta.url));
const cwd = mkdtempSync(join(tmpdir(), "runproof-demo-"));
process.on("exit", () => rmSync(cwd, { recursive: true }));

const save = (name, text) => writeFileSync(join(cwd, name), text);
const read = (name) => readFileSync(join(cwd, name), "utf8");
const show = (text) => console.log(text.trimEnd().replace(/^(?=.)/gm, "   "));
const step = (title) => console.log(`\n${title}\n`);

// The demo's keys are its own, and go with its folder. The recorder keeps them from the agent.
const env = {
  PATH: process.env.PATH,
  RUNPROOF_HOME: join(cwd, "home"),
  RECEIPT_HMAC_KEY: randomBytes(32).toString("hex"),
};

function start(name, ...args) {
  const child = spawn(process.execPath, [script(`../dist/${name}.js`), ...args], { cwd, env });
  child.done = Promise.all([child.stderr.toArray(), once(child, "exit")]).then(([said, [status]]) => {
    if (status !== 0) throw new Error(`${name} failed: ${said.join("")}`);
  });
  return child;
}

/** Runs a command and shows what it prints. The demo fails unless the exit status is the expected one. */
function demonstrate(expected, command) {
  const [name, ...args] = command.split(" ");
  const { status, stdout, stderr } = spawnSync(process.execPath, [script(`../dist/${name}.js`), ...args], { cwd, env });
  show(`$ ${command}\n${stdout}${stderr}`);
  if (status !== expected) process.exitCode = 1;
}

/** What `tail -f --pid` does: yields a file as it grows, until `writer` has exited. */
async function* follow(path, writer) {
  for (let start = 0, running = true; running; await sleep(20)) {
    running = writer.exitCode === null && writer.signalCode === null;
    for await (const chunk of createReadStream(path, { start })) {
      start += chunk.length;
      yield chunk;
    }
  }
}

/** Runs the agent under the recorder, with the receipts' sidecar following the same log. */
async function record() {
  save("package.json", '{ "type": "module" }\n');
  save("sum.js", "export const sum = (a, b) => a - b;\n");
  save(
    "sum.test.js",
    'import assert from "node:assert";\nimport { sum } from "./sum.js";\nassert.equal(sum(2, 3), 5);\n',
  );
  save("session.jsonl", "");

  const options = [
    "--out",
    "runproof.json",
    "--agent-id",
    "example",
    "--project",
    "sum",
    "--check",
    "node sum.test.js",
  ];
  const agent = [process.execPath, script("scripted-agent.js"), "session.jsonl"];
  const recorder = start("runproof", "run", ...options, "--session", "session.jsonl", "--", ...agent);
  const sidecar = start("din-receipt-emit");
  await Promise.all([
    recorder.done,
    sidecar.done,
    pipeline(follow(join(cwd, "session.jsonl"), recorder), sidecar.stdin),
  ]);
}

step("1. An agent fixes a failing test under `runproof run`, which seals the run into a proof.");
await record();
demonstrate(0, "runproof show runproof.json");

step("2. Anyone who has the signer's public key can verify the proof.");
demonstrate(0, "runproof verify runproof.json");

step("3. Someone edits the proof, to make the failed test look as if it passed.");
save("edited.json", read("runproof.json").replace('"exit_code":1', '"exit_code":0'));
demonstrate(1, "runproof verify edited.json");

step("4. Meanwhile a sidecar followed the agent's log, and signed a receipt for each tool call.");
const receipts = read("receipts.jsonl");
demonstrate(0, "din-receipt-verify receipts.jsonl");

step("5. Someone makes the same edit to the receipts.");
save("edited.jsonl", receipts.replace('"exit_code":1', '"exit_code":0'));
demonstrate(1, "din-receipt-verify edited.jsonl");

step("6. Someone cuts off the last two receipts, to hide the change to sum.js.");
save("cut.jsonl", receipts.replace(/(.*\n){2}$/, ""));
demonstrate(1, "din-receipt-verify cut.jsonl");

step("7. A report is one HTML file that verifies the proof inside it, and tells the run. Open this one in a browser.");
const report = join(mkdtempSync(join(tmpdir(), "runproof-report-")), "report.html");
await start("runproof", "report", "--out", report, "runproof.json").done;
const [key] = await start("runproof", "key").stdout.toArray();
show(`It turns green once you enter the signer's key: ${key}\n${report}`);
