import { spawn, spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished, vi } from "vitest";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const fixture = (...path) => join(root, "test/fixtures", ...path);
export const built = (name) => join(root, "dist", `${name}.js`);

/** What starts one of our commands. A test of the file itself, or of how it starts, takes `built`. */
export const bin = (name) => (name === "runproof" ? join(root, "test/support/bin/runproof.js") : built(name));

/** The key of the receipt vectors. */
export const KEY = "test-key-never-use-for-real-0123456789";

/** A folder that is removed when the test ends. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "test-"));
  // A process that outlives a killed recorder may still be tidying up in there.
  onTestFinished(() => vi.waitFor(() => rmSync(folder, { recursive: true, force: true }), 30_000));
  return folder;
}

/** Commands never see the real HOME or environment, so they cannot find anyone's own logs or keys. */
export const cleanEnv = (env) => ({
  PATH: process.env.PATH,
  HOME: scratch(),
  TMPDIR: tmpdir(),
  RECEIPT_HMAC_KEY: KEY,
  ...env,
});

/** Runs one of our commands to its end: `{ status, stdout, stderr }`. */
export const run = (name, args = [], { env, ...options } = {}) =>
  spawnSync(process.execPath, [bin(name), ...args], {
    encoding: "utf8",
    maxBuffer: 1 << 30,
    env: cleanEnv(env),
    ...options,
  });

/** Starts one of our commands. `child.done` resolves as `run` returns; `child.said` grows meanwhile. */
export function start(name, args = [], { env, ...options } = {}) {
  const child = spawn(process.execPath, [bin(name), ...args], { env: cleanEnv(env), ...options });
  child.said = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream]?.setEncoding("utf8").on("data", (text) => {
      child.said[stream] += text;
    });
  }
  child.stdin?.on("error", () => {}); // a command may stop reading first
  child.done = new Promise((resolve) =>
    child.on("close", (status, signal) => resolve({ status, signal, ...child.said })),
  );
  onTestFinished(() => child.kill("SIGKILL"));
  return child;
}

export const jsonl = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");

export const readJsonl = (path) =>
  readFileSync(path, "utf8")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** The rows of a tab-separated file, as objects named by its header. */
export function readTable(path) {
  const [names, ...rows] = readFileSync(path, "utf8")
    .split("\n")
    .filter(Boolean)
    .map((line) => line.split("\t"));
  return rows.map((row) => Object.fromEntries(names.map((name, column) => [name, row[column] ?? ""])));
}
