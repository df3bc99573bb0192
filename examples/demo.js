// `npm start`: records an agent while it works, verifies the receipts, then tampers with them and verifies again.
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
const show = (text) => console.log(text.trimEnd().replace(/^/gm, "   "));

// Only the sidecar and the verifier get the key. The agent never sees it.
const withKey = { cwd, env: { RECEIPT_HMAC_KEY: randomBytes(32).toString("hex") } };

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

/** Runs the agent with the sidecar beside it, and returns the lines of the receipts. */
async function record() {
  save("package.json", '{ "type": "module" }\n');
  save("sum.js", "export const sum = (a, b) => a - b;\n");
  save(
    "sum.test.js",
    'import assert from "node:assert";\nimport { sum } from "./sum.js";\nassert.equal(sum(2, 3), 5);\n',
  );
  save("session.jsonl", "");

  const agent = spawn(process.execPath, [script("scripted-agent.js"), "session.jsonl"], { cwd, stdio: "inherit" });
  const sidecar = spawn(process.execPath, [script("../dist/din-receipt-emit.js")], withKey);
  const [said, [status]] = await Promise.all([
    sidecar.stderr.toArray(),
    once(sidecar, "exit"),
    pipeline(follow(join(cwd, "session.jsonl"), agent), sidecar.stdin),
  ]);
  if (status !== 0) throw new Error(`The sidecar failed: ${said.join("")}`);
  return readFileSync(join(cwd, "receipts.jsonl"), "utf8").trimEnd().split("\n");
}

/** Shows the verifier's verdict on these lines. The demo fails unless the exit status is the expected one. */
function verify(lines, expected) {
  save("receipts.jsonl", `${lines.join("\n")}\n`);
  const { status, stdout, stderr } = spawnSync(
    process.execPath,
    [script("../dist/din-receipt-verify.js"), "receipts.jsonl"],
    withKey,
  );
  show(`$ din-receipt-verify receipts.jsonl\n${stdout}${stderr}`);
  if (status !== expected) process.exitCode = 1;
}

console.log("1. An agent fixes a failing test. A sidecar follows its log and signs a receipt for each tool call.\n");
const lines = await record();
for (const { seq, tool, input, status, exit_code, sig } of lines.map((line) => JSON.parse(line))) {
  const result = exit_code === undefined ? status : `exit ${exit_code}`;
  show(
    `${seq}  ${tool.padEnd(12)} ${(input.command ?? input.path).padEnd(17)} ${result.padEnd(7)} sig ${sig.slice(0, 12)}…`,
  );
}

console.log("\n2. The receipts verify.\n");
verify(lines, 0);

console.log("\n3. Someone edits receipt 1, to make the failed test look as if it passed.\n");
verify(lines.with(0, JSON.stringify({ ...JSON.parse(lines[0]), status: "ok", exit_code: 0 })), 1);

console.log("\n4. Someone cuts off the last two receipts, to hide the change to sum.js.\n");
verify(lines.slice(0, -2), 1);

console.log("\nTo record an agent of your own, see docs/receipts.md.");
