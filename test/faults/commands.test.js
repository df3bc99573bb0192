// Every command meets every mishap of a terminal or a machine, and says at most a plain line of it.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { closeSync, cpSync, existsSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { bin, KEY, run, scratch } from "../support/cli.js";
import { proofsOf } from "../support/local-runs.js";
import { describeIf } from "../support/needs.js";
import { Team } from "../support/team.js";
import { sampled } from "../support/thorough.js";

const OTHER_KEY = `ed25519:${"ab".repeat(32)}`;

/** In a clone with one recorded commit. FILE is a proof, unless a mishap makes it something else. */
const COMMANDS = [
  "init",
  "status",
  "push",
  "log",
  "blame a.js",
  "run --no-shield --session new.jsonl -- cp log.jsonl new.jsonl",
  "watch",
  "import LOG",
  "mcp -- cat",
  "otlp --no-shield -- true",
  "verify FILE FILE",
  "gate FILE",
  "waive HEAD^! --reason none",
  "statement",
  "list",
  "show FILE",
  "view --no-open FILE",
  "diff FILE FILE",
  "search compute",
  "stats",
  "report FILE --out report.html",
  "export FILE --format csv",
  "redact FILE --all --out copy.runproof.json",
  "archive",
  "audit",
  "explain run_0123456789abcdef01234567 --reason lost",
  "bundle --out bundle",
  "anchor FILE --ledger URL",
  "ledger serve --port 0 --db ledger.sqlite",
  "ledger audit --ledger URL FILE",
  "key",
  "key import FILE",
  "key rotate",
  "trust list",
  ...["add", "remove", "retire", "revoke"].map((verb) => `trust ${verb} ${OTHER_KEY}`),
  "help",
]
  .map((line) => `runproof ${line}`)
  .concat("substr8 proof verify FILE", "din-receipt-emit", "din-receipt-verify RECEIPTS");

const FILES = { FILE: "one.runproof.json", LOG: "log.jsonl", RECEIPTS: "given.jsonl" };
const SERVERS = /^runproof (watch|ledger serve)/;

const noLedger = createServer((_, response) => response.writeHead(404).end());
let team, ann, kept;

beforeAll(async () => {
  await once(noLedger.listen(0, "127.0.0.1"), "listening");
  team = new Team(mkdtempSync(join(tmpdir(), "runproof-test-")));
  ann = team.person("ann");
  Object.assign(ann.env, { RECEIPT_HMAC_KEY: KEY, RUNPROOF_HOME: join(ann.home, "runproof") });
  ann.sh("runproof init; git add -A; git commit -qm Start; git push -q origin main; git checkout -qb work");
  const { log } = ann.session().write("a.js", "export const value = compute(1, 2, 3);\n");
  ann.commit("Work");
  ann.sh(`git push -q origin work; cp ${log} log.jsonl; runproof import log.jsonl --out one.runproof.json
    RECEIPTS_OUT=given.jsonl RECEIPTS_CLOSE=given.close node ${bin("din-receipt-emit")} <log.jsonl`);
  kept = mkdtempSync(join(tmpdir(), "runproof-test-"));
  cpSync(team.folder, kept, { recursive: true });
});

afterAll(() => {
  noLedger.close();
  for (const folder of [team.folder, kept]) rmSync(folder, { recursive: true, force: true });
});

/** Runs a command on a fresh copy of that machine. `before` is shell that precedes it, and `meanwhile` has the process. */
async function meeting(line, { before = "", fileOf = (name) => name, stdout = "pipe", meanwhile }) {
  rmSync(team.folder, { recursive: true, force: true, maxRetries: 5 });
  cpSync(kept, team.folder, { recursive: true });
  const [name, ...args] = line
    .replace("URL", `http://127.0.0.1:${noLedger.address().port}`)
    .split(" ")
    .map((word) => (FILES[word] ? fileOf(FILES[word]) : word));
  const child = spawn("bash", ["-c", `${before}\nexec "$@"`, "bash", process.execPath, bin(name), ...args], {
    cwd: ann.clone,
    env: ann.env,
    stdio: ["pipe", stdout, "pipe"],
  });
  let said = "";
  for (const stream of [child.stdout, child.stderr]) stream?.on("data", (text) => (said += text));
  child.stdin.on("error", () => {}).end(name === "din-receipt-emit" ? readFileSync(join(ann.clone, "log.jsonl")) : "");
  meanwhile?.(child);
  const timer = SERVERS.test(line) && setTimeout(() => child.kill("SIGINT"), 1000);
  const [status] = await once(child, "close");
  clearTimeout(timer);
  spawnSync("chmod", ["-R", "u+w", ann.home]);
  return { status, said, proofs: proofsOf(ann).length };
}

// Root may write anywhere, unless it gives that right up.
const HEED_MODES = process.getuid() === 0 ? 'set -- setpriv --bounding-set=-dac_override --inh-caps=-all "$@"' : "";
// With no HOME, a user whom the system knows would be led to their real one.
const AS_STRANGER = "unshare --user --map-user=54321";
const canBeStranger = spawnSync("sh", ["-c", `${AS_STRANGER} true && ! getent passwd 54321`]).status === 0;
const full = existsSync("/dev/full") ? openSync("/dev/full", "w") : undefined;
afterAll(() => full && closeSync(full));

const MISHAPS = {
  "closed output": { meanwhile: ({ stdout }) => stdout.destroy(), changesNothing: true },
  "closed errors": { meanwhile: ({ stderr }) => stderr.destroy(), changesNothing: true },
  "a reader that leaves": {
    meanwhile: ({ stdout }) => stdout.once("data", () => stdout.destroy()),
    changesNothing: true,
  },
  "a full disk for output": { stdout: full },
  "Ctrl-C": { meanwhile: (child) => setTimeout(() => child.kill("SIGINT"), 70) },
  "a deleted folder": { before: "mkdir gone; cd gone; rmdir ../gone", fileOf: (name) => join(ann.clone, name) },
  "a missing home": { before: "unset RUNPROOF_HOME; export HOME=/dev/null/none" },
  ...(canBeStranger && { "no HOME": { before: `unset HOME; set -- ${AS_STRANGER} "$@"` } }),
  "a read-only home": { before: `chmod -R a-w ~; ${HEED_MODES}` },
  "a missing file": { fileOf: () => "none", needsFile: true },
  "a wrong file": { fileOf: () => bin("runproof"), needsFile: true },
};

const cases = COMMANDS.flatMap((line, row) =>
  Object.entries(MISHAPS).flatMap(([mishap, { needsFile }], column) =>
    needsFile && !/FILE|LOG|RECEIPTS/.test(line)
      ? []
      : { line, mishap, isSample: row % (2 * Object.keys(MISHAPS).length) === 2 * column },
  ),
);

test("the table has every command", () => {
  const under = (...words) => {
    const listed = run("runproof", [...words, "--help"]).stdout.match(/(?<=^ {2})(?!help)[a-z]+(?= )/gm) ?? [];
    return listed.map((name) => ["runproof", ...words, name].join(" "));
  };
  const all = [[], ["key"], ["trust"], ["ledger"]].flatMap((words) => under(...words));
  expect(all.length).toBeGreaterThan(35);
  expect(all.filter((name) => !COMMANDS.some((line) => line.startsWith(name)))).toEqual([]);
});

test.each(sampled(cases, ({ isSample }) => isSample))("$line, with $mishap", async ({ line, mishap }) => {
  const { status, said, proofs } = await meeting(line, MISHAPS[mishap]);
  expect(said).not.toMatch(/unexpected error|(^|\\n)\s+at |node:internal/m);
  if (MISHAPS[mishap].needsFile) expect(status).not.toBe(0);
  if (MISHAPS[mishap].changesNothing && !SERVERS.test(line))
    expect(await meeting(line, {})).toMatchObject({ status, proofs });
});

test("output that cannot be written is said once, and is no success", async () => {
  const { status, said } = await meeting("runproof verify FILE FILE FILE", { stdout: full });
  expect([status, said]).toEqual([1, "runproof: cannot write the output: no space left on device\n"]);
});

test("a failed verdict stands though no one reads it", async () => {
  const damage = "sed -i s/compute/commute/ one.runproof.json";
  const meanwhile = ({ stdout, stderr }) => [stdout.destroy(), stderr.destroy()];
  expect((await meeting("runproof verify FILE FILE", { before: damage, meanwhile })).status).toBe(1);
});

describeIf(canBeStranger, "user namespaces", "a user with no home folder", () => {
  test.each(["din-receipt-emit", "runproof help"])("can use %s", async (line) => {
    expect((await meeting(line, MISHAPS["no HOME"])).status).toBe(0);
  });
});

describe("a fault of RunProof's own", () => {
  /** Each takes the place of checking a signature. */
  const FAULTS = {
    "an error": 'throw new TypeError("broken")',
    "an error in a callback": 'setImmediate(() => { throw new TypeError("broken") })',
    "a rejection": 'Promise.reject(new TypeError("broken"))',
    "a thread's error": `new (require("node:worker_threads").Worker)('throw new TypeError("broken")', { eval: true, execArgv: [] })`,
    "a wait that cannot end": "",
  };

  function verifyWith(fault, env) {
    const preload = join(scratch(), "fault.cjs");
    writeFileSync(preload, `require("node:crypto").verify = () => { ${fault} };`);
    const args = ["--require", preload, bin("runproof"), "verify", join(kept, "ann/shop", FILES.FILE)];
    return spawnSync(process.execPath, args, { env: { HOME: scratch(), ...env }, encoding: "utf8" });
  }

  test.each(Object.keys(FAULTS))("%s is one line and a failure", (name) => {
    const { status, stderr } = verifyWith(FAULTS[name]);
    expect([status, stderr]).toEqual([1, expect.stringMatching(/^runproof: unexpected error: .*\n$/)]);
  });

  test("RUNPROOF_DEBUG adds the stack", () => {
    expect(verifyWith(FAULTS["an error"], { RUNPROOF_DEBUG: "1" }).stderr).toMatch(/ at .*fault\.cjs/);
  });
});
