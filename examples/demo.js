// `npm start`: an agent's commit is rebased, pushed, traced and gated. Then its evidence is tampered with.
import { spawn, spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createReadStream, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

const script = (path) => fileURLToPath(new URL(path, import.meta.url));
const folder = realpathSync(mkdtempSync(join(tmpdir(), "runproof-demo-")));
process.on("exit", () => rmSync(folder, { recursive: true }));
const [home, bin, shop] = ["home", "bin", "shop"].map((name) => join(folder, name));

const save = (name, text, mode) => writeFileSync(join(folder, name), text, { mode });
const read = (name) => readFileSync(join(folder, name), "utf8");
const show = (text) => console.log(text.trimEnd().replace(/^(?=.)/gm, "   "));
const step = (title) => console.log(`\n${title}\n`);

// The demo has a home of its own, so it reads none of your agents' logs, and its keys go with its folder.
const env = {
  PATH: bin + delimiter + process.env.PATH,
  HOME: home,
  GIT_CONFIG_NOSYSTEM: "1",
  RECEIPT_HMAC_KEY: randomBytes(32).toString("hex"),
};

function start(cwd, ...command) {
  const child = spawn(command[0], command.slice(1), { cwd, env });
  child.done = Promise.all([child.stderr.toArray(), once(child, "exit")]).then(([said, [status]]) => {
    if (status !== 0) throw new Error(`${command[0]} failed: ${said.join("")}`);
  });
  return child;
}

/** Runs a command, and gives what it prints. The demo fails unless the exit status is the expected one. */
function quietly(command, cwd = shop, expected = 0) {
  const { status, stdout } = spawnSync("sh", ["-ec", `exec 2>&1; ${command}`], { cwd, env, encoding: "utf8" });
  if (status !== expected) throw new Error(`${command} exited with ${status}:\n${stdout}`);
  return stdout;
}

const demonstrate = (command, cwd, expected) => show(`$ ${command}\n${quietly(command, cwd, expected)}`);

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

/** A project with a failing test, in a clone of a remote. */
function setUp() {
  for (const path of [home, bin]) mkdirSync(path);
  for (const name of ["runproof", "din-receipt-emit", "din-receipt-verify"]) {
    const command = [process.execPath, script(`../dist/${name}.js`)].map(
      (word) => `'${word.replaceAll("'", "'\\''")}'`,
    );
    save(`bin/${name}`, `#!/bin/sh\nexec ${command.join(" ")} "$@"\n`, 0o755);
  }
  save("home/.gitconfig", "[user]\nname = Ann\nemail = ann@example.com\n[init]\ndefaultBranch = main\n");
  quietly("git init --bare remote.git && git clone remote.git shop", folder);
  save("shop/package.json", '{ "type": "module" }\n');
  save("shop/sum.js", "export const sum = (a, b) => a - b;\n");
  save(
    "shop/sum.test.js",
    'import assert from "node:assert";\nimport { sum } from "./sum.js";\nassert.equal(sum(2, 3), 5);\n',
  );
}

/** The scripted agent's log is in no known place, so `runproof run` is told of it. The receipts' sidecar follows it too. */
async function letAgentWork() {
  const log = join(folder, "session.jsonl");
  save("session.jsonl", "");
  const options = ["--agent-id", "example", "--check", "node sum.test.js", "--session", log];
  const recorder = start(shop, "runproof", "run", ...options, "--", process.execPath, script("scripted-agent.js"), log);
  const sidecar = start(folder, "din-receipt-emit");
  await Promise.all([recorder.done, sidecar.done, pipeline(follow(log, recorder), sidecar.stdin)]);
}

step("1. Ann turns RunProof on in her clone, once.");
setUp();
demonstrate("runproof init");
quietly("git add -A && git commit -m Start && git push origin main && git checkout -b fix");

step("2. An agent fixes a failing test. Ann adds a line, commits, rebases and pushes. The hook signs a statement.");
await letAgentWork();
quietly("git checkout main && echo 'It adds up.' > README && git add README && git commit -m Describe");
quietly("git push origin main && git checkout fix");
demonstrate("echo 'export const zero = 0;' >> sum.js && git commit -qam 'Fix the sum'");
demonstrate("git rebase -q main && git push -q origin fix");

step("3. Which run wrote this line, and what was it asked?");
demonstrate("runproof blame sum.js");

step("4. In CI, the gate passes the branch.");
demonstrate("runproof gate --base origin/main --tree origin/fix");

step("5. A commit arrives with no statement, and the gate refuses it.");
demonstrate(
  "echo 'export const one = 1;' >> sum.js && git commit -qam 'Add one' && git push -q --no-verify origin fix",
);
demonstrate("runproof gate --base origin/main --tree origin/fix", shop, 1);

step("6. The run's proof stayed on Ann's machine. Anyone who is given it, and her public key, can verify and read it.");
save("runproof.json", readFileSync(JSON.parse(quietly("runproof list --json"))[0].file));
demonstrate("runproof show runproof.json", folder);
demonstrate("runproof verify runproof.json", folder);

step("7. Someone edits the proof, to make the failed test look as if it passed.");
save("edited.json", read("runproof.json").replace('"exit_code":1', '"exit_code":0'));
demonstrate("runproof verify edited.json", folder, 1);

step("8. Meanwhile a sidecar followed the agent's log, and signed a receipt for each tool call.");
const receipts = read("receipts.jsonl");
demonstrate("din-receipt-verify receipts.jsonl", folder);

step("9. Someone makes the same edit to the receipts.");
save("edited.jsonl", receipts.replace('"exit_code":1', '"exit_code":0'));
demonstrate("din-receipt-verify edited.jsonl", folder, 1);

step("10. Someone cuts off the last two receipts, to hide the change to sum.js.");
save("cut.jsonl", receipts.replace(/(.*\n){2}$/, ""));
demonstrate("din-receipt-verify cut.jsonl", folder, 1);

step("11. A report is one HTML file that verifies the proof inside it, and tells the run. Open this one in a browser.");
const report = join(mkdtempSync(join(tmpdir(), "runproof-report-")), "report.html");
await start(folder, "runproof", "report", "--out", report, "runproof.json").done;
const key = /ed25519:\w+/.exec(quietly("runproof key"));
show(`It turns green once you enter the signer's key: ${key}\n${report}`);
