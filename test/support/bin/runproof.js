#!/usr/bin/env node
// Starts the built `runproof` as dist/runproof.js does, but with one cache of compiled code for all tests.
// The command's own cache is in its home, and a test's home is new, so each start would compile everything again.
const { appendFileSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } = require("node:fs");
const { basename, join } = require("node:path");
const vm = require("node:vm");

const root = join(__dirname, "../../..");
const start = join(root, "dist/start.cjs");
// V8 checks only a script's length, so each build has its own folder. test/support/global-setup.js removes them.
const build = `${process.version}-${statSync(start).ctimeMs}`;
const folder = join(root, "node_modules/.cache/compiled", build, `runproof ${/^[a-z]*/.exec(process.argv[2] ?? "")}`);

/** Another user, or one in a shield, cannot write here, and the first run finds nothing to read. */
function ifPossible(act) {
  try {
    return act();
  } catch {}
}

const { Script } = vm;
const scripts = [];

vm.Script = class extends Script {
  constructor(source, { filename }) {
    const file = join(folder, basename(filename));
    super(source, { filename, cachedData: ifPossible(() => readFileSync(file)) });
    scripts.push([file, this]);
  }

  /** For the cache in the home, which is kept as ever but holds no code. */
  createCachedData() {
    return Buffer.alloc(0);
  }
};

function save() {
  mkdirSync(folder, { recursive: true });
  appendFileSync(join(folder, "runs"), ".");
  // V8 compiles only the functions that are called, so the cache takes in those of the 2nd, 4th, 8th run and so on.
  const isDue = Number.isInteger(Math.log2(statSync(join(folder, "runs")).size));
  for (const [file, script] of scripts.filter(([, script]) => isDue || script.cachedDataRejected !== false)) {
    writeFileSync(`${file}.${process.pid}`, Script.prototype.createCachedData.call(script));
    renameSync(`${file}.${process.pid}`, file);
  }
}

process.once("exit", () => ifPossible(save));
require(start).start("runproof");
