import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { gzipSync } from "node:zlib";
import { importLog, listProofs, openReplay } from "runproof";
import { expect, test } from "vitest";
import { bin, cleanEnv, fixture, jsonl, run, scratch } from "../support/cli.js";
import { ownHome, proofOf } from "../support/proofs.js";
import { thorough } from "../support/thorough.js";

/** A team's folder, and a proof to put in it. */
async function team() {
  const [env, folder] = [ownHome(), scratch()];
  const { text, path } = await proofOf(() => "found", { out: scratch() });
  function put(name, content = text) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  const runproof = (...args) => run("runproof", args, { env, cwd: folder, timeout: 60_000 });
  async function listed() {
    const { proofs, statements, skipped } = await listProofs(folder);
    const names = (paths) => paths.map((one) => relative(folder, one));
    const kinds = Object.fromEntries(skipped.map((one) => [relative(folder, one.path), one.kind]));
    return { proofs: names(proofs), statements: names(statements), skipped: kinds };
  }
  return { folder, text, path, put, runproof, listed };
}

const sorted = (_, value) =>
  value?.constructor === Object
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

test("a proof is known by its name or its content, at any depth and in any layout", async () => {
  const { text, put, listed } = await team();
  const long = "x".repeat(100_000);
  const proofs = {
    "a/b/c/deep.runproof.json": text,
    ".runproof/hidden.json": text,
    "c.runproof (1).json": "damaged",
    "runproof copy 2.json": "",
    "wget.runproof.json.1": "damaged",
    "proof.txt": text,
    download: `\ufeff${text}`,
    "cut.json": text.slice(0, 60),
    "utf16.json": Buffer.from(`\ufeff${text}`, "utf16le"),
    "sorted.json": JSON.stringify({ ...JSON.parse(text), anchors: [long], outputs: long }, sorted, 2),
  };
  for (const [name, content] of Object.entries(proofs)) put(name, content);
  const bundle = '{"mediaType":"application/vnd.dev.sigstore.bundle.v0.3+json"}';
  put("s/renamed", bundle);
  put("s/one.sigstore (1).json", "damaged");
  expect(await listed()).toEqual({
    proofs: Object.keys(proofs).sort(),
    statements: ["s/one.sigstore (1).json", "s/renamed"],
    skipped: {},
  });
});

test("all else is counted and named, and a repository of one good proof verifies", async () => {
  const { folder, text, path, put, runproof, listed } = await team();
  put(".runproof/a.runproof.json");
  put(".git/x.runproof.json", "");
  put("web/node_modules/p/x.runproof.json", "");
  put(".runproof.run_1.0123abcd.tmp", text.slice(0, 200));
  put("old.gz", gzipSync(text));
  execFileSync("tar", ["cf", "all", ".runproof"], { cwd: folder });
  execFileSync("mkfifo", [join(folder, "pipe")]);
  for (const [name, target] of Object.entries({ up: ".", self: "self", gone: "nowhere" }))
    symlinkSync(target, join(folder, name));
  expect(runproof("report", "--out", "page.html", path).status).toBe(0);
  const others = {
    "result.json": runproof("verify", "--json", path).stdout,
    "image.json": '{"mediaType":"application/vnd.oci.image.manifest.v1+json"}',
    "theirs.json": '{"schema_version":"other/v1"}',
    "notes.md": `An example:\n${text}`,
    "log.jsonl": readFileSync(fixture("codex-exec-reused-item-id.jsonl")),
    empty: "",
  };
  for (const [name, content] of Object.entries(others)) put(name, content);
  expect((await listed()).skipped).toEqual({
    ...Object.fromEntries(Object.keys(others).map((name) => [name, "other"])),
    ...{ ".git": "tooling", "web/node_modules": "tooling", ".runproof.run_1.0123abcd.tmp": "draft", pipe: "special" },
    ...{ "old.gz": "archive", all: "archive", up: "link", self: "link", gone: "link", "page.html": "report" },
  });
  const { status, stderr } = runproof("verify", ".");
  expect(status).toBe(0);
  expect(stderr).toContain("skipped 2 packed files, which may hold proofs (unpack them): all, old.gz\n");
  expect(stderr).toMatch(/skipped 6 files that are not proofs: empty, .*, and 1 more\n/);
  expect(JSON.parse(runproof("gate", "--json", ".").stdout).skipped).toContainEqual({ path: "pipe", kind: "special" });
  expect(JSON.parse(runproof("search", "x", "--json", "--in", ".").stdout).skipped).toHaveLength(16);
});

const OVER_ALL = [["verify"], ["list"], ["gate"], ["search", "x", "--in"]];

test("an edited proof fails every command over its folder, wherever it lies", async () => {
  const { text, put, runproof } = await team();
  put("a.runproof.json");
  put("bob/proof.txt", text.replace("found", "lost"));
  for (const command of OVER_ALL) {
    const { status, stdout, stderr } = runproof(...command, ".");
    expect([command, status]).toEqual([command, 1]);
    expect(stdout + stderr).toContain("proof.txt");
  }
});

test("what cannot be read is never a pass", async () => {
  const { folder, text, put, runproof, listed } = await team();
  put("a.runproof.json");
  put("packed.runproof.json.gz", gzipSync(text));
  execFileSync("mkfifo", [join(folder, "pipe.runproof.json")]);
  symlinkSync("nowhere", join(folder, "gone.runproof.json"));
  // No rights keep root out of a folder, but a path that is too long does.
  const deep = Array(11).fill("d".repeat(200)).join("/");
  execFileSync("sh", ["-c", `mkdir -p ${deep} far/${deep} && mv far ${deep}`], { cwd: folder });
  try {
    expect(Object.values((await listed()).skipped)).toEqual(Array(4).fill("unreadable"));
    for (const command of [...OVER_ALL, ["show"]]) {
      const { status, stderr } = runproof(...command, ".");
      expect([command, status]).toEqual([command, 2]);
      expect(stderr).toContain("ddd/far/ddd");
    }
  } finally {
    execFileSync("mv", [`${deep}/far`, "."], { cwd: folder });
  }
});

test("whatever takes one proof takes a folder of one, and refuses a folder of several", async () => {
  const { folder, path, put, runproof } = await team();
  put("in/download");
  expect(runproof("show", ".").status).toBe(0);
  await openReplay(folder);
  put("b.runproof.json");
  const out = ["--out", join(scratch(), "out")];
  const commands = [["show"], ["view"], ["diff", path], ["report", ...out], ["redact", "--all", ...out]];
  for (const command of [...commands, ["export", "--format", "csv"], ["anchor", "--ledger", "http://127.0.0.1:1"]]) {
    const { status, stderr } = runproof(...command, ".");
    expect([command, status, stderr]).toEqual([command, 2, expect.stringMatching(/holds 2 proofs.*Name a file/)]);
  }
  await expect(openReplay(folder)).rejects.toThrow("holds 2 proofs");
});

test("list is newest first, whatever the folders and names", async () => {
  const { put, runproof } = await team();
  const places = [(name) => `z/${name}`, () => "y.txt", (name) => `a/${name}`, () => "0.runproof.json", (name) => name];
  for (const [at, place] of places.entries()) {
    const log = join(scratch(), "log.jsonl");
    const message = { role: "user", content: "hello" };
    const timestamp = `2024-03-0${at + 1}T10:00:00Z`;
    writeFileSync(log, jsonl([{ type: "user", sessionId: "s", uuid: "u", parentUuid: null, timestamp, message }]));
    const { path } = await importLog(log, { out: scratch() });
    const text = readFileSync(path, "utf8");
    put(place(basename(path)), at === 1 ? JSON.stringify(JSON.parse(text), sorted, 2) : text);
  }
  const rows = JSON.parse(runproof("list", "--json", ".").stdout);
  expect(rows.map(({ header }) => header.started_at[9]).join("")).toBe("54321");
});

test("--tree finds a renamed child in another subfolder of the one that is named", async () => {
  const { text, put, runproof } = await team();
  put("children/download");
  put("parents/p.runproof.json", (await proofOf((one) => one.delegate(text).then(() => 1), { out: scratch() })).text);
  expect(runproof("verify", "--tree", ".").status).toBe(0);
  expect(runproof("verify", "--tree", "--children", ".", "parents/p.runproof.json").status).toBe(0);
  expect(runproof("verify", "--tree", "parents").status).not.toBe(0);
});

thorough("enough files for a second thread are each given their own verdict, in order", async () => {
  const { text, put, runproof, folder } = await team();
  const large = await proofOf(() => "x ".repeat(2 ** 20));
  const kinds = [
    [text, "verified"],
    [text.replace("found", "faked"), "failed"],
    [text, "verified"],
  ];
  const files = Array.from({ length: 1000 }, (_, n) => [
    `${1000 + n}.runproof.json`,
    ...(n === 700 ? [large.text, "verified"] : kinds[n % 3]),
  ]);
  for (const [name, content] of files) put(name, content);
  const { status, stdout } = runproof("verify", "--json", ".");
  const results = JSON.parse(stdout);
  expect([status, results.map(({ file, verdict }) => [basename(file), verdict])]).toEqual([
    1,
    files.map(([name, , verdict]) => [name, verdict]),
  ]);
  const { file, ...alone } = JSON.parse(runproof("verify", "--json", join(folder, files[0][0])).stdout);
  expect(results.at(-1)).toEqual({ ...alone, file: results.at(-1).file });
  const told = runproof("verify", ".").stdout.match(/^(\S+:|VERIFIED|FAILED)$/gm);
  expect(told).toEqual(results.flatMap(({ file, verdict }) => [`${file}:`, verdict.toUpperCase()]));
});

test("a trust file that is a pipe holds for every proof", async () => {
  const { path, runproof } = await team();
  const input = runproof("trust", "list").stdout;
  const command = [
    'cat | "$@"',
    "sh",
    process.execPath,
    bin("runproof"),
    "verify",
    "--tree",
    "--trust",
    "/dev/stdin",
    path,
    path,
  ];
  const said = execFileSync("sh", ["-c", ...command], { input, env: cleanEnv(), encoding: "utf8" });
  expect(said.match(/^VERIFIED$/gm)).toHaveLength(2);
});
