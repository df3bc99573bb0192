// A copy of what a release stored, for today's commands to open. Nothing here or in the tests may import from src/.
import { cpSync, existsSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { fixture, scratch, start } from "../support/cli.js";
import { startLedger } from "../support/ledger.js";
import { describeIf } from "../support/needs.js";
import { DATA, ENV, ROOT } from "./story.js";

/** Above any process id. Those of the killed recorders may be in use on this machine. */
const ENDED = 2 ** 22 + 1;

function copyOf(version) {
  const cwd = scratch();
  const path = (...names) => join(cwd, ...names);
  cpSync(fixture("released", version), cwd, { recursive: true });
  for (const name of readdirSync(cwd, { recursive: true })) {
    renameSync(path(name), path(name.replace(/(?<=\.lock-)\d+/, ENDED)));
  }
  const command = (name, ...args) => start(name, args, { cwd, env: ENV }).done;
  return {
    path,
    store: path(DATA, "proofs"),
    read: (name) => JSON.parse(readFileSync(path(name), "utf8")),
    command,
    runproof: (...args) => command("runproof", ...args),
    async json(...args) {
      const { status, stdout } = await command("runproof", ...args, "--json");
      return { status, ...JSON.parse(stdout) };
    },
    serve: (...args) => startLedger({ home: path("home"), env: { RUNPROOF_HOME: undefined }, args }),
  };
}

/** Runs a suite for each release. `open()` gives a test its own copy. */
export function describeReleases(name, suite) {
  for (const version of readdirSync(fixture("released"))) {
    describeIf(existsSync(ROOT), "Linux's /proc", `${name} of ${version}`, () => suite(() => copyOf(version)));
  }
}
