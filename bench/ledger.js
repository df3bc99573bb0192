// The ledger under load from this process, on loopback: group commit beside a transaction for each entry, as it grows.
import { spawn } from "node:child_process";
import { randomBytes, randomInt } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "rolldown";
import { hasPostgres, startPostgres } from "../test/support/postgres.js";
import { table } from "./table.js";

const CLIENTS = 64;
const ORIGIN = "bench.example/ledger";
const inRepository = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

/** Bundled inside node_modules, where the drivers resolve. */
async function loadParts() {
  const dir = inRepository("node_modules/.cache/ledger-bench");
  const output = { dir, entryFileNames: "parts.mjs", chunkFileNames: "[name].mjs" };
  await build({ input: inRepository("bench/ledger-parts.ts"), platform: "node", external: ["pg", "libsql"], output });
  return import(pathToFileURL(join(dir, "parts.mjs")));
}

const parts = await loadParts();
const [ledgerKey, signer] = [parts.PrivateKey.generate(), parts.PrivateKey.generate()];

/** Runs without end, each a start, eight heads and a seal. */
async function* reportsBy(key) {
  for (;;) {
    const run = { run_id: `run_${randomBytes(16).toString("hex")}`, at: new Date().toISOString() };
    const hash = `sha256:${randomBytes(32).toString("hex")}`;
    yield parts.signReport({ ...run, kind: "start" }, key);
    for (let event_count = 1; event_count <= 8; event_count++)
      yield parts.signReport({ ...run, kind: "head", event_count, entry_hash: hash }, key);
    const seal = {
      event_count: 9,
      status: "completed",
      proof_hash: hash,
      proof_signature: await parts.signText(key, hash),
    };
    yield parts.signReport({ ...run, kind: "seal", ...seal }, key);
  }
}

const take = (reports, count) => Promise.all(Array.from({ length: count }, async () => (await reports.next()).value));

/** Grows the log through its storage layer, with filler for signatures, which would take most of the time. */
async function fill(db, size) {
  const database = await parts.openDatabase(db);
  const log = await parts.TileLog.open(database, ledgerKey, () => ORIGIN);
  const filler = randomBytes(64);
  const reports = reportsBy({ publicKey: signer.publicKey, sign: () => filler });
  while (log.size < size) await log.append(await take(reports, Math.min(2000, size - log.size)), () => true);
  await database.close();
}

/** The server's address. It is stopped by the function that is added to `stops`. */
async function serve(folder, db, stops, ...args) {
  const signers = join(folder, "signers");
  writeFileSync(signers, signer.publicKey);
  const flags = ["--port=0", `--db=${db}`, `--origin=${ORIGIN}`, `--signers=${signers}`, "--rate=1000000", ...args];
  const server = spawn(process.execPath, [inRepository("dist/runproof.js"), "ledger", "serve", ...flags], {
    env: { HOME: folder, RUNPROOF_LEDGER_KEY: ledgerKey.toPem() },
    stdio: ["ignore", "pipe", "ignore"],
  });
  const closed = once(server, "close");
  stops.push(() => server.kill() && closed);
  const [said] = await Promise.race([once(server.stdout, "data"), closed]);
  return new URL(/http\S+/.exec(said)?.[0]);
}

const treeAt = async (url) => parts.parseCheckpoint(await (await fetch(`${url}checkpoint`)).text());

/** One request at a time on a bare socket, since an HTTP client would take much of the server's processor. */
async function client(url, requests, acknowledged) {
  const socket = connect(url.port, url.hostname).setEncoding("latin1");
  const chunks = socket[Symbol.asyncIterator]();
  for (const request of requests) {
    const started = performance.now();
    socket.write(request);
    let answer = "";
    while (!answer.endsWith("}\n")) {
      const { value, done } = await chunks.next();
      if (done) throw new Error("the ledger hung up");
      answer += value;
    }
    if (!answer.startsWith("HTTP/1.1 200")) throw new Error(answer);
    acknowledged.push({ ms: performance.now() - started, answer });
  }
  socket.destroy();
}

async function append(url, count) {
  const requestOf = (body) =>
    `POST /add HTTP/1.1\r\nHost: ${url.host}\r\nContent-Length: ${body.length}\r\n\r\n${body}`;
  const plan = async () =>
    (await take(reportsBy(signer), Math.ceil(count / CLIENTS))).map((report) => requestOf(JSON.stringify(report)));
  const plans = await Promise.all(Array.from({ length: CLIENTS }, plan));
  const before = await treeAt(url);
  const acknowledged = [];
  const started = performance.now();
  await Promise.all(plans.map((requests) => client(url, requests, acknowledged)));
  const seconds = (performance.now() - started) / 1000;
  if ((await treeAt(url)).size - before.size !== acknowledged.length) throw new Error("entries are missing");
  const times = acknowledged.map(({ ms }) => ms);
  return { rate: times.length / seconds, p50: quantile(times, 0.5), p99: quantile(times, 0.99) };
}

/** The median time to fetch the tiles for a random entry, with none cached, and to build and check its proof. */
async function prove(url, count) {
  const tree = await treeAt(url);
  const download = async (path) => parts.decodeTile(Buffer.from(await (await fetch(`${url}${path}`)).arrayBuffer()));
  const times = [];
  while (times.length < count) {
    const [index, tiles, started] = [randomInt(tree.size), {}, performance.now()];
    const read = (tile) => (tiles[parts.tilePath(tile)] ??= download(parts.tilePath(tile)));
    const ranges = [[index, index + 1], ...parts.inclusionRanges(index, tree.size)];
    const [leaf, ...proof] = await Promise.all(ranges.map((range) => parts.rootOfRange(range, tree.size, read)));
    if (!parts.verifyInclusion(leaf, index, proof, tree)) throw new Error(`entry ${index} has no proof`);
    times.push(performance.now() - started);
  }
  return quantile(times, 0.5);
}

const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor(share * (values.length - 1))];
const whole = (number) => Math.round(number).toLocaleString("en");

/** The two sizes take turns in each round, so that whatever else the machine is doing falls on both. */
async function rowsFor(name, create, folder, { entries, runs }) {
  const load = Math.min(10_000, entries / 100);
  const [logs, stops] = [[], []];
  try {
    for (const size of [entries / 10, entries]) {
      // Each server has a database of its own, since a SQLite file takes only one.
      const serveFilled = async (kind, ...args) => {
        const db = await create(`${size}_${kind}`);
        await fill(db, size);
        return serve(folder, db, stops, ...args);
      };
      const [grouped, single] = [await serveFilled("grouped"), await serveFilled("single", "--batch=1")];
      logs.push({ size, grouped, single, rounds: [] });
    }
    for (let round = 0; round <= runs; round++) {
      for (const { grouped, single, rounds } of logs) {
        const baseline = (await append(single, load / 5)).rate;
        const figures = { baseline, ...(await append(grouped, load)), proof: await prove(grouped, load / 100) };
        if (round > 0) rounds.push(figures); // the first warms the servers up
      }
    }
  } finally {
    for (const stop of stops) await stop();
  }
  return logs.map(({ size, rounds }) => {
    const median = (figure) =>
      quantile(
        rounds.map((round) => round[figure]),
        0.5,
      );
    const [rate, baseline, ...times] = ["rate", "baseline", "p50", "p99", "proof"].map(median);
    return [name, ...[size, rate, baseline].map(whole), ...[rate / baseline, ...times].map((one) => one.toFixed(1))];
  });
}

export async function ledger(folder, options) {
  const rows = await rowsFor("SQLite", (name) => join(folder, `${name}.sqlite`), folder, options);
  if (hasPostgres) {
    const postgres = await startPostgres();
    try {
      rows.push(...(await rowsFor("PostgreSQL", postgres.create, folder, options)));
    } finally {
      await postgres.remove();
    }
  } else console.error("Leaving out PostgreSQL, which needs Debian's postgresql package.");
  const header = ["Ledger", "Entries", "Appends/s", "One per transaction", "Ratio", "p50 ms", "p99 ms", "Proof ms"];
  return `Durable appends from ${CLIENTS} clients, and inclusion proofs. Median of ${options.runs}.\n\n${table([header, ...rows])}`;
}
