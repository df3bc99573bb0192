// `node scripts/store-release.js CHECKOUT` has a built release write one of everything that users keep, into
// test/fixtures/released/VERSION, where test/released opens it. It needs Linux, openssl and PostgreSQL.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { CALLS, DATA, ENV, logOf, ORIGINS, programOf, SEEDS, transcriptOf } from "../test/released/story.js";
import { startPostgres } from "../test/support/postgres.js";

if (process.argv.length !== 3) throw new Error("Usage: node scripts/store-release.js CHECKOUT");
const checkout = resolve(process.argv[2]);
const { version } = JSON.parse(readFileSync(join(checkout, "package.json")));
const target = join(import.meta.dirname, "../test/fixtures/released", version);
if (existsSync(target)) throw new Error(`${target} exists, and what a release stored never changes`);

const temporary = mkdtempSync(join(tmpdir(), "runproof-release-"));
const root = join(temporary, "root");
const children = [];

function add(name, text) {
  mkdirSync(dirname(join(root, name)), { recursive: true });
  appendFileSync(join(root, name), text);
}

function start(...args) {
  const child = spawn(process.execPath, args, { cwd: root, env: { PATH: process.env.PATH, ...ENV } });
  children.push(child);
  child.said = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (child.said += text));
  child.closed = once(child, "close");
  child.stop = (signal) => child.kill(signal) && child.closed;
  return child;
}

async function finish(child, input) {
  child.stdin.end(input);
  const [status] = await child.closed;
  if (status !== 0) throw new Error(`${child.spawnargs.join(" ")} exited with ${status}\n${child.said}`);
  return child.said;
}

async function until(condition) {
  for (let tries = 0; !condition(); tries++) {
    if (tries === 600) throw new Error(`gave up waiting for ${condition}`);
    await sleep(50);
  }
}

const built = (name) => join(checkout, "dist", `${name}.js`);
const runproof = (...args) => finish(start(built("runproof"), ...args));
const startProgram = (options, last) => start("--input-type=module", "-e", programOf(built("index"), options, last));
const filesIn = (folder) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
const holds = (folder, text) => filesIn(folder).some((path) => readFileSync(path).includes(text));

async function useKey(seed) {
  writeFileSync(join(temporary, "seed"), seed);
  await runproof("key", "import", join(temporary, "seed"));
}

async function serveLedger(origin, ...args) {
  const child = start(built("runproof"), "ledger", "serve", "--port", "0", "--origin", origin, ...args);
  await until(() => /^Key \S+\n/m.test(child.said));
  return { url: /^Ledger at (\S+)/m.exec(child.said)[1], stop: () => child.stop("SIGTERM") };
}

/** The certificates last a day: a timestamp must outlive them. */
async function addTimestamp(proof) {
  const openssl = (line) => execFileSync("openssl", line.split(" "), { cwd: temporary, stdio: "pipe" });
  const issue = (name, more) =>
    openssl(`req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=${name} -keyout ${name}.key -out ${name}.pem${more}`);
  const use = "-addext basicConstraints=critical,CA:FALSE -addext extendedKeyUsage=critical,timeStamping";
  issue("throw-away-root", "");
  issue("tsa", ` -CA throw-away-root.pem -CAkey throw-away-root.key ${use}`);
  const settings = `[tsa] default_tsa=t [t] serial=serial signer_cert=tsa.pem signer_key=tsa.key signer_digest=sha256
    default_policy=1.2.3.4.1 digests=sha256 ess_cert_id_alg=sha256`;
  writeFileSync(join(temporary, "tsa.cnf"), `${settings.split(/\s+/).join("\n")}\n`);
  const server = createServer(async (request, response) => {
    writeFileSync(join(temporary, "query"), await buffer(request));
    response.end(openssl("ts -reply -config tsa.cnf -queryfile query"));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  await runproof("trust", "add", join(temporary, "throw-away-root.pem"));
  await runproof("anchor", "--tsa", `http://127.0.0.1:${server.address().port}`, proof);
}

async function storeEvidence() {
  add("session.jsonl", transcriptOf("session", CALLS));
  await finish(start(built("din-receipt-emit")), readFileSync(join(root, "session.jsonl")));
  await useKey(SEEDS.retired);
  await runproof("import", "--out", "plain.runproof.json", "session.jsonl");
  await runproof("redact", "--tool", "Read", "--out", "withheld.runproof.json", "plain.runproof.json");
  await runproof("report", "--out", "report.html", "plain.runproof.json");
  await useKey(SEEDS.current);
}

async function storeRules() {
  const { identity } = JSON.parse(readFileSync(join(root, "plain.runproof.json")));
  await runproof("trust", "add", "--trust", "team-keys", (await runproof("key")).split("\n")[0], "nightly CI");
  await runproof("trust", "revoke", "--trust", "team-keys", identity.signer.public_key);
  add("starter.yml", await runproof("gate", "--init"));
  add("policy.yml", "ledger: {}\ntimestamp: true\ntools:\n  deny: [Bash]\nlimits:\n  calls: 2\n");
}

/** The audit is one run behind the ledger, and one more run is in the outbox. */
async function storeSqliteLedger() {
  const { url: ledger, stop } = await serveLedger(ORIGINS.sqlite);
  await finish(startProgram({ ledger, out: "anchored.runproof.json" }));
  await addTimestamp("anchored.runproof.json");
  await runproof("ledger", "audit", "--ledger", ledger, "anchored.runproof.json");
  await finish(startProgram({ ledger, out: "unaudited.runproof.json" }));
  await stop();
  await finish(startProgram({ ledger, out: "unsent.runproof.json" }, "await sleep(2500); await run.end('done');"));
  return ledger;
}

async function storePostgresLedger() {
  const postgres = await startPostgres();
  try {
    const db = await postgres.create();
    const { url: ledger, stop } = await serveLedger(ORIGINS.postgres, "--db", db);
    await finish(startProgram({ ledger, out: "postgres.runproof.json" }));
    await stop();
    const dump = execFileSync("pg_dump", ["--inserts", "--no-owner", db], { encoding: "utf8" });
    // Without psql's own commands, any client can restore it.
    add("postgres.sql", dump.replace(/^\\.*\n/gm, ""));
    return ledger;
  } finally {
    await postgres.remove();
  }
}

/** These come last and die together, since any later command would seal their journals. */
async function storeKilledRuns(ledger) {
  for (const session of ["archived", "watched"]) add(logOf(session), transcriptOf(session, CALLS.slice(0, 1)));
  await runproof("import", "--all");
  const watcher = start(built("runproof"), "watch", "--idle", "600");
  await until(() => watcher.said.includes("watching"));
  add(logOf("watched"), transcriptOf("watched", CALLS.slice(1, 2)));
  const program = startProgram({ ledger, agentId: "killed", out: "team/" }, "console.log('ready'); await sleep(1e6);");
  await until(() => program.said.includes("ready") && holds(join(root, DATA, "journals"), "watched-edit"));
  await Promise.all([watcher.stop("SIGKILL"), program.stop("SIGKILL")]);
}

try {
  await storeEvidence();
  await storeRules();
  const urls = { sqlite: await storeSqliteLedger(), postgres: await storePostgresLedger() };
  await storeKilledRuns(urls.postgres);
  add("urls.json", `${JSON.stringify(urls)}\n`);
  for (const path of [checkout, temporary]) if (holds(root, path)) throw new Error(`something stored names ${path}`);
  for (const path of filesIn(root)) cpSync(path, join(target, path.slice(root.length)));
} finally {
  for (const child of children) child.kill("SIGKILL");
  rmSync(temporary, { recursive: true });
}
