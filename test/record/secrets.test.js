import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { emitReceipts, importLog } from "runproof";
import { expect, test } from "vitest";
import { jsonl, run, scratch } from "../support/cli.js";
import { ownHome, proofOf } from "../support/proofs.js";

const TOKEN = ["ghp", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL3nR6"].join("_");
const PASSWORD = "hunter22x";
const FROM_ENVIRONMENT = "plum-tree-in-the-yard";
const SECRETS = new RegExp([TOKEN, PASSWORD, FROM_ENVIRONMENT].join("|"), "g");

const LOG = `${jsonl([
  { type: "message", role: "user", text: `Use ${TOKEN}` },
  { type: "tool_called", call_id: "1", tool: "http", input: { a: [{ b: { password: PASSWORD } }] } },
  { type: "tool_result", call_id: "1", output: JSON.stringify({ body: JSON.stringify({ password: PASSWORD }) }) },
  { type: "tool_called", call_id: "2", tool: `fetch(${TOKEN})`, input: `https://app:${PASSWORD}@db.example/shop` },
  { type: "tool_result", call_id: "2", status: "error", output: `401: ${FROM_ENVIRONMENT} was refused` },
  { type: "message", role: "assistant", text: `I used ${TOKEN}` },
])}{"torn": "${TOKEN}\n`;

const textsIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile())
    .map((path) => readFileSync(path, "utf8"));

/** Records the log with a failing check. `agent` is the end of the agent's script. */
function record(agent, ...flags) {
  const [cwd, home] = [scratch(), scratch()];
  const env = { RUNPROOF_HOME: home, SHOP_API_KEY: FROM_ENVIRONMENT };
  writeFileSync(join(cwd, "source"), LOG);
  const said = [];
  const runproof = (...args) => {
    const { stdout, stderr, status } = run("runproof", args, { cwd, env });
    said.push(stdout, stderr);
    return status;
  };
  const options = ["--session", "log", "--project", `https://ci:${PASSWORD}@git.example/shop`, ...flags];
  const script = `cat source >log; ${agent}`;
  const status = runproof("run", ...options, "--check", `TOKEN=${TOKEN} false`, "--", "sh", "-c", script, TOKEN);
  return { status, runproof, everything: () => [...said, ...textsIn(home)].join("\n") };
}

test("no planted secret reaches a proof, a view or a message", () => {
  const { status, runproof, everything } = record("true");
  expect(status).toBe(1);
  for (const args of [["import", "--json", "log"], ["show", "--full"], ["list"]]) expect(runproof(...args)).toBe(0);
  expect(everything()).toContain("was refused");
  expect(everything().match(SECRETS)).toBeNull();
});

test("nor the journal of a killed recorder", () => {
  const agent = 'until grep -qr torn "$RUNPROOF_HOME/journals"; do sleep 0.05; done; kill -9 $PPID';
  const { everything } = record(agent, "--no-shield");
  expect(everything()).toMatch(/torn.*journal\/1/);
  expect(everything().match(SECRETS)).toBeNull();
});

test("with --no-mask, each is kept", () => {
  expect(new Set(record("true", "--no-mask").everything().match(SECRETS)).size).toBe(3);
});

test("a program's bytes, maps, memory and names are masked too", async () => {
  ownHome();
  const { text, masked } = await proofOf((recording) => {
    recording.node(`log in with ${TOKEN}`, () => Buffer.from(`X=${TOKEN}`))(new Map([["password", PASSWORD]]));
    recording.memory("write", "password", PASSWORD);
    return { name: "DB_PASSWORD", tags: [{ value: "kept" }], value: PASSWORD };
  });
  expect([text.match(SECRETS), masked, text.includes("kept")]).toEqual([null, 6, true]);
});

test("a receipt key that is passed in code is masked as one from the environment is", async () => {
  ownHome();
  const [key, out] = [FROM_ENVIRONMENT, join(scratch(), "receipts.jsonl")];
  await emitReceipts(Buffer.from(LOG), { key, out, onWarning() {} });
  const text = readFileSync((await importLog(out, { key })).path, "utf8");
  expect([text.includes("was refused"), text.match(SECRETS)]).toEqual([true, null]);
});
