// Runs the adapters' tests on the oldest and the newest supported frameworks, which test/frameworks.json lists.
// Usage, after a build: node scripts/test-frameworks.js [oldest|newest] [vitest's filters and flags]
// With `--install` alone it only installs them, and needs no build.
import { execFile, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";

const root = join(import.meta.dirname, "..");
const SETS = JSON.parse(readFileSync(join(root, "test/frameworks.json"), "utf8"));
/** The newest frameworks need a current Node, which .ci/run installs. */
const NODES = { oldest: process.execPath, newest: join(root, ".cache/node24/bin/node") };
const TESTS = ["ai-sdk", "langgraph", "langchain", "openai-agents", "frameworks"].map((name) => `adapters/${name}`);

/** The folder is named after its versions, so a changed list is installed afresh. */
async function install(name) {
  const manifest = JSON.stringify({ private: true, dependencies: SETS[name] });
  const folder = join(root, ".cache/frameworks", createHash("sha256").update(manifest).digest("hex").slice(0, 12));
  if (!existsSync(join(folder, "package-lock.json"))) {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "package.json"), manifest);
    const flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline"];
    await promisify(execFile)("npm", ["install", ...flags], { cwd: folder });
  }
  return join(folder, "node_modules");
}

/** In a copy of the project, whose node_modules links to the set's frameworks, and to our own copy of all else. */
async function passes(name, modules, filters) {
  const copy = mkdtempSync(join(tmpdir(), "runproof-frameworks-"));
  try {
    for (const path of ["package.json", "vitest.config.js", "dist", "schemas", "examples", "src", "test"])
      cpSync(join(root, path), join(copy, path), { recursive: true });
    const [ours, theirs] = [join(root, "node_modules"), Object.keys(SETS[name]).map((one) => one.split("/")[0])];
    mkdirSync(join(copy, "node_modules"));
    const isCache = (entry) => /^\.(cache|vite)/.test(entry);
    for (const entry of new Set([...readdirSync(ours).filter((entry) => !isCache(entry)), ...theirs]))
      symlinkSync(join(theirs.includes(entry) ? modules : ours, entry), join(copy, "node_modules", entry));
    const vitest = join(root, "node_modules/vitest/vitest.mjs");
    const child = spawn(NODES[name], [vitest, "run", ...filters], { cwd: copy, stdio: ["ignore", "pipe", "pipe"] });
    // The sets run side by side, so each one's output waits for its end.
    const [[status], ...said] = await Promise.all([once(child, "close"), text(child.stderr), text(child.stdout)]);
    console.log(`The ${name} frameworks:`, SETS[name], `\n${said.join("")}`);
    return status === 0;
  } finally {
    rmSync(copy, { recursive: true });
  }
}

const args = process.argv.slice(2);
const names = Object.hasOwn(SETS, args[0]) ? [args.shift()] : Object.keys(SETS);
const filters = args.length > 0 ? args : [...TESTS, "review/replay"];
const installed = await Promise.all(names.map(install));
if (args[0] !== "--install") {
  const results = await Promise.all(names.map((name, at) => passes(name, installed[at], filters)));
  if (results.includes(false)) process.exitCode = 1;
}
