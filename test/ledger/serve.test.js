// The server's defaults, guards and operation, which do not depend on the database.
import { execFileSync } from "node:child_process";
import { createHash, createPrivateKey, verify } from "node:crypto";
import { once } from "node:events";
import {
  appendFileSync,
  existsSync,
  linkSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bytesOfKey } from "../../src/format/keys.ts";
import { signedTextOf } from "../../src/format/ledger-entry.ts";
import { PrivateKey } from "../../src/store/keys.ts";
import { run, scratch } from "../support/cli.js";
import { startLedger } from "../support/ledger.js";
import { entriesOf, team } from "../support/reports.js";
import { thorough } from "../support/thorough.js";

const newTeam = () => team(join(scratch(), "ledger.sqlite"));
const eventually = (read) => expect.poll(read);

test("with no set-up it takes this machine's reports on loopback, and its own key is trusted here", async () => {
  const ledger = await startLedger();
  const read = (name) => readFileSync(join(ledger.home, name), "utf8");
  const { report } = newTeam();
  const own = report("start", "one", {}, PrivateKey.parse(read("signing-key.pem"), "the key"));
  expect(ledger.url).toMatch(/^http:\/\/127\.0\.0\.1:/);
  expect((await ledger.add(own)).status).toBe(200);
  expect((await ledger.add(report("start", "one"))).status).toBe(403);
  expect(read("trusted-keys")).toContain(`ledger ${ledger.key}`);
  expect(read("ledger-key.pem")).not.toBe(read("signing-key.pem"));
  expect(statSync(join(ledger.home, "ledger-key.pem")).mode & 0o777).toBe(0o600);
  expect(await (await fetch(`${ledger.url}/key`)).text()).toBe(`${ledger.key}\n`);
  expect(await ledger.stop()).toBe(0);
  const again = await startLedger({ home: ledger.home, port: 0 });
  expect([again.key, (await entriesOf(again)).length]).toEqual([ledger.key, 1]);
});

test("one key never signs two databases under one origin, and a database that is moved keeps its own", async () => {
  const { serve } = newTeam();
  const folder = scratch();
  const [one, other] = await Promise.all([serve(), serve("--db", join(folder, "other"))]);
  expect(other.key.split("+")[0]).not.toBe(one.key.split("+")[0]);
  await other.stop();
  renameSync(join(folder, "other"), join(folder, "moved"));
  expect((await serve("--db", join(folder, "moved"))).key).toBe(other.key);
});

/** A signature that only the key's holder can make, and that OpenSSL accepts though strict verifiers do not. */
function signWithIdentityPoint(report, key) {
  const ORDER = 2n ** 252n + 27742317777372353535851937790883648493n;
  const numberOf = (bytes) => BigInt(`0x${Buffer.from(bytes).reverse().toString("hex")}`);
  const sha512 = (...parts) => createHash("sha512").update(Buffer.concat(parts)).digest();
  const privateKey = createPrivateKey(key.toPem());
  const seed = Buffer.from(privateKey.export({ format: "jwk" }).d, "base64url");
  const secret = (numberOf(sha512(seed).subarray(0, 32)) & (2n ** 254n - 8n)) | (2n ** 254n);
  const [point, message] = [Buffer.from("01".padEnd(64, "0"), "hex"), Buffer.from(signedTextOf(report))];
  const scalar = (numberOf(sha512(point, bytesOfKey(key.publicKey), message)) * secret) % ORDER;
  const signature = Buffer.concat([point, Buffer.from(scalar.toString(16).padStart(64, "0"), "hex").reverse()]);
  if (process.versions.openssl.startsWith("3.0.")) expect(verify(null, message, privateKey, signature)).toBe(true);
  return { ...report, sig: signature.toString("base64") };
}

test("what is malformed, badly signed or too large is refused, and adds nothing", async () => {
  const { serve, report, signer } = newTeam();
  const ledger = await serve();
  const good = report("head", "one");
  const refused = [
    ["", 400, "not a report"],
    ["null", 400, "kind must be"],
    ["[".repeat(4000), 400, "not a report"],
    [JSON.stringify(good).replace("{", '{"run_id":"two",'), 400, "not a report"],
    [report("head", "one", { output: "content" }), 400, "output"],
    [report("head", "one", { event_count: -1 }), 400, "event_count"],
    [report("head", "one", { event_count: 1.5 }), 400, "event_count"],
    [report("head", "two words"), 400, "run_id"],
    [report("head", "one", { at: "yesterday" }), 400, "at"],
    [{ ...good, schema: "ledger-report/2" }, 400, "schema"],
    [{ ...good, sig: `${good.sig} ` }, 400, "sig"],
    [{ ...good, event_count: 2 }, 400, "signature is wrong"],
    [signWithIdentityPoint(good, signer), 400, "signature is wrong"],
    [report("head", "one", {}, PrivateKey.generate()), 403, "not enrolled"],
    [JSON.stringify(good).padEnd(4097), 413, "4096 bytes"],
  ];
  for (const [body, status, words] of refused)
    expect(await ledger.add(body)).toMatchObject({ status, error: expect.stringContaining(words) });
  expect((await fetch(`${ledger.url}/add`)).headers.get("allow")).toBe("POST");
  expect((await fetch(`${ledger.url}/tile`)).status).toBe(404);
  expect(await ledger.add(good)).toMatchObject({ status: 200, index: 0 });

  const metrics = await (await fetch(`${ledger.url}/metrics`)).text();
  expect(metrics).toContain('runproof_ledger_requests_total{route="add",status="403"} 1\n');
  expect(metrics).toContain('runproof_ledger_add_seconds_bucket{le="+Inf"} 1\n');
  expect(metrics).toContain("\nrunproof_ledger_entries 1\n");
  expect(await (await fetch(`${ledger.url}/health`)).json()).toEqual({ status: "ok", size: 1 });
  expect(ledger.logs()).toContainEqual(expect.objectContaining({ level: "warn", status: 403 }));
});

test("each signer has a rate, which repeats of its reports do not use up", async () => {
  const { serve, report, signers } = newTeam();
  const other = PrivateKey.generate();
  appendFileSync(signers, other.publicKey);
  const ledger = await serve("--rate", "1");
  const first = report("start", "one");
  for (let n = 0; n < 30; n++) expect((await ledger.add(first)).status).toBe(200);
  const answers = await Promise.all(Array.from({ length: 100 }, (_, n) => ledger.add(report("start", `r${n}`))));
  const added = answers.filter(({ status }) => status === 200).length;
  expect(added).toBeGreaterThanOrEqual(9);
  expect(answers.find(({ status }) => status === 429).headers.get("retry-after")).toBe("1");
  expect(await entriesOf(ledger)).toHaveLength(1 + added);
  expect((await ledger.add(first)).status).toBe(200);
  expect((await ledger.add(report("seal", "one", {}, other))).entry).not.toHaveProperty("heard");
});

test("enrolment follows its file: a revocation outranks, and a broken file changes nothing", async () => {
  const { serve, report, signers, signer } = newTeam();
  const ledger = await serve();
  const other = PrivateKey.generate();
  const statusFor = async (key) => (await ledger.add(report("start", "one", {}, key))).status;
  appendFileSync(signers, `${other.publicKey}\nrevoked ${signer.publicKey}\n`);
  await eventually(() => statusFor(other)).toBe(200);
  expect(await statusFor(signer)).toBe(403);
  writeFileSync(signers, `${signer.publicKey}\nnonsense`);
  const complaints = () => ledger.logs().filter(({ reason }) => reason?.includes("line 2")).length;
  await eventually(complaints).toBe(1);
  ledger.child.kill("SIGHUP");
  await eventually(complaints).toBe(2);
  expect([await statusFor(signer), await statusFor(other)]).toEqual([403, 200]);
});

test.each(["revoked", "retired"])("a key that is %s while the server starts is not enrolled", async (role) => {
  const folder = join(scratch(), "data");
  const { serve, report, signers, signer } = team(join(folder, "ledger.sqlite"));
  const starting = serve();
  // The database's folder is made after the signers are first read.
  await expect.poll(() => existsSync(folder), { interval: 1, timeout: 60_000 }).toBe(true);
  appendFileSync(signers, `${role} ${signer.publicKey}\n`);
  const ledger = await starting;
  await eventually(async () => (await ledger.add(report("start", "one"))).status).toBe(403);
});

thorough("a second server on one SQLite file is refused by any name, until the first has been killed", async () => {
  const [db, soft, hard] = ["db", "soft", "hard"].map((name) => join(scratch(), name));
  const { serve, report } = team(db);
  const started = await Promise.allSettled([serve(), serve(), serve()]);
  const [first, ...others] = started.flatMap(({ value }) => value ?? []);
  expect(others).toEqual([]);
  symlinkSync(db, soft);
  linkSync(db, hard);
  const refusals = [db, soft, hard].map((name) => expect(serve("--db", name)).rejects.toThrow(/2: .*another server/));
  await Promise.all(refusals);
  expect((await first.add(report("start", "one"))).index).toBe(0);
  await first.stop("SIGKILL");
  expect((await (await serve("--db", soft)).add(report("start", "two"))).index).toBe(1);
});

test.runIf(process.platform === "linux")("health fails on a full disk, and recovers once there is room", async () => {
  const { serve, report } = newTeam();
  const ledger = await serve();
  const limit = (bytes) => execFileSync("prlimit", ["--pid", `${ledger.child.pid}`, `--fsize=${bytes}:`]);
  const health = async () => (await fetch(`${ledger.url}/health`)).status;
  limit(200_000);
  let added = 0;
  while ((await ledger.add(report("start", `run${added}`))).status === 200) added++;
  expect(await health()).toBe(503);
  // By now the answer is a probe's, for which a few bytes would have been too little.
  await new Promise((resolve) => setTimeout(resolve, 1100));
  expect(await health()).toBe(503);
  limit("unlimited");
  await expect.poll(health).toBe(200);
  expect((await ledger.add(report("start", "next"))).index).toBe(added);
});

test("a stop lets a request that is under way finish", async () => {
  const { serve, report } = newTeam();
  const ledger = await serve();
  const post = request(`${ledger.url}/add`, { method: "POST", headers: { Expect: "100-continue" } });
  await once(post, "continue");
  const stopped = ledger.stop();
  await eventually(() => ledger.logs().at(-1)).toMatchObject({ message: "stopping" });
  const [response] = await once(post.end(JSON.stringify(report("start", "one"))), "response");
  expect([response.resume().statusCode, await stopped]).toEqual([200, 0]);
  expect(ledger.logs().at(-1)).toMatchObject({ message: "stopped", size: 1 });
});

thorough("a wrong setting is named, with no stack trace and no password", async () => {
  const { serve, key, signers } = newTeam();
  const folder = scratch();
  const file = (name, text) => {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  };
  const cases = [
    [["--host", ""], "It is empty"],
    [["--origin", "two words"], "an origin has no spaces"],
    [["--signers", `${signers}.missing`], "signers.missing"],
    [["--signers", file("same", key.publicKey)], "also a signer's"],
    [["--signers", file("weak", `ed25519:${"01".padEnd(64, "0")}`)], "not a valid Ed25519 key"],
    [["--db", file("notes", "not a database\n".repeat(100))], "not a database"],
    [["--db", `postgres://ledger:hunter2@localhost/ledger?host=${folder}`], "cannot open the database"],
    [["--db", "postgres:ledger:hunter2@localhost"], "a postgres:// URL"],
    [["--port", String((await serve("--db", join(folder, "other"))).port)], "it is in use"],
  ];
  for (const [args, words] of cases) {
    const { message } = await serve(...args).catch((error) => error);
    expect(message).toContain(words);
    expect(message).not.toMatch(/hunter2|\n +at |unexpected/);
  }
});

thorough("no other command loads the server or a database driver", () => {
  const folder = scratch();
  function loadedBy(...args) {
    const coverage = scratch();
    run("runproof", args, { env: { NODE_V8_COVERAGE: coverage } });
    const scripts = readdirSync(coverage).flatMap((name) => JSON.parse(readFileSync(join(coverage, name))).result);
    const files = scripts.flatMap(({ url }) => (url.startsWith("file:") ? new URL(url) : []));
    const hasServer = files.some((file) => readFileSync(file, "utf8").includes("ledger_entries"));
    const hasDriver = files.some(({ href }) => /node_modules.(libsql|pg)\b/.test(href));
    return [hasServer && "[server]", hasDriver && "[driver]"].filter(Boolean);
  }
  expect(loadedBy("ledger", "serve", "--db", folder)).toEqual(["[server]", "[driver]"]);
  for (const args of [
    ["ledger", "--help"],
    ["run", "--", "true"],
  ])
    expect(loadedBy(...args)).toEqual([]);
});
