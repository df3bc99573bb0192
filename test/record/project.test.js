import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { importLog } from "runproof";
import { expect, test } from "vitest";
import { nameInRemote } from "../../src/format/project.ts";
import { cleanEnv, jsonl, run, scratch } from "../support/cli.js";
import { ownHome, readProof } from "../support/proofs.js";

const timestamp = "2024-03-01T10:00:00Z";

const claudeLog = (cwd) => [
  {
    type: "user",
    sessionId: "s",
    uuid: "u",
    parentUuid: null,
    cwd,
    timestamp,
    message: { role: "user", content: "hi" },
  },
];

const codexLog = (cwd, repository_url) => [
  { timestamp, type: "session_meta", payload: { id: "s", cwd, git: { repository_url } } },
  { timestamp, type: "event_msg", payload: { type: "user_message", message: "hi" } },
];

async function imported(records, options) {
  const log = join(scratch(), "log.jsonl");
  writeFileSync(log, jsonl(records));
  return (await importLog(log, { out: scratch(), ...options })).path;
}

const projectIn = async (cwd, options) => readProof(await imported(claudeLog(cwd), options)).header.project;

/** Runs a script in a new folder, and gives the paths in that. */
function laidOut(script) {
  const cwd = scratch();
  const start =
    'new() { git init -q "$1"; git -C "$1" -c user.name=D -c user.email=d@x.test commit -qm a --allow-empty; }';
  execFileSync("sh", ["-ec", `${start}; ${script}`], { cwd, env: cleanEnv(), stdio: "pipe" });
  return (path) => join(cwd, path);
}

test("clones, subfolders and worktrees of one repository have one project", async () => {
  ownHome();
  const at = laidOut(`
    new anns; git -C anns remote add mirror https://x.test/other.git
    git -C anns remote add origin https://ann:hunter2@x.test/acme/shop.git
    mkdir -p anns/src/.git; git -C anns worktree add -q ../fix; mkdir fix/lib; ln -s fix/lib link
    new bobs; git -C bobs remote add up git@x.test:acme/shop
    new kiln; git -C kiln worktree add -q ../kiln-fix; new kiln/inner
    git clone -q --bare kiln oven.git; git -C oven.git remote remove origin; git -C oven.git worktree add -q ../hot
    mkdir plain`);
  for (const folder of "anns anns/src fix fix/lib link bobs anns/gone anns/.claude/worktrees/gone/src".split(" "))
    expect([folder, await projectIn(at(folder))]).toEqual([folder, "shop"]);
  for (const [folder, name] of Object.entries({
    "kiln-fix": "kiln",
    "kiln/inner": "inner",
    hot: "oven",
    plain: "plain",
  }))
    expect(await projectIn(at(folder))).toBe(name);
  expect(await projectIn(at("fix"), { project: "mine" })).toBe("mine");
});

test("run, mcp and the library name the repository too", () => {
  const env = ownHome();
  const at = laidOut("new shop; git -C shop worktree add -q ../fix; mkdir fix/lib");
  const [cwd, out] = [at("fix/lib"), (name) => at(`${name}.json`)];
  run("runproof", ["run", "--no-shield", "--out", out("run"), "--check", "true"], { env, cwd });
  const call = jsonl([{ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "t" } }]);
  run("runproof", ["mcp", "--out", out("mcp"), "--", "cat"], { env, cwd, input: call });
  const program = `const { startRun } = await import("${new URL("../../dist/index.js", import.meta.url)}");
    await (await startRun({ out: process.argv[1] })).end();`;
  execFileSync(process.execPath, ["--input-type=module", "-e", program, out("library")], { env: cleanEnv(env), cwd });
  for (const name of ["run", "mcp", "library"]) expect(readProof(out(name)).header.project).toBe("shop");
});

test("a folder that is gone is placed by its path, or by the remote in its log", async () => {
  ownHome();
  for (const cwd of [
    "/gone/shop",
    "/gone/shop/.claude/worktrees/fix/core",
    "/gone/shop/.worktrees/fix",
    "/gone/shop.worktrees/fix",
    "/gone/shop/.claude-worktrees/fix",
    "/Users/gone/.worktrees/shop",
    "/gone/.codex/worktrees/a1b2/shop/src",
    "/gone/.cursor/worktrees/shop/abc",
    "C:\\Users\\dev\\shop\\.claude\\worktrees\\fix",
  ])
    expect([cwd, await projectIn(cwd)]).toEqual([cwd, "shop"]);
  const path = await imported(codexLog("/gone/fix", "https://ann:hunter2@x.test/acme/shop.git"));
  expect(readProof(path).header.project).toBe("shop");
  expect(readFileSync(path, "utf8")).not.toContain("hunter2");
});

test("of a remote, only the repository's name is kept", () => {
  const named = [
    "https://u:p/w@x.test/a/shop.git/",
    "https://x.test/shop?token=a/b",
    "ssh://git@x.test:22/shop",
    "x:shop",
  ];
  for (const url of [...named, "/srv/shop/.git", "../shop.git", "file:///srv/shop", "C:\\git\\shop"])
    expect([url, nameInRemote(url)]).toEqual([url, "shop"]);
  const unnamed = ["https://u:secret@x.test", "https://x.test:8080/", "https://u:a/secret#@x.test/shop", "..", ""];
  for (const url of [...unnamed, "https://x.test/shop?a=@b/secret", "ext::ssh -i key x.test secret"])
    expect([url, nameInRemote(url)]).toEqual([url, undefined]);
});

test("nothing is read through a planted link, and a pipe is not waited for", async () => {
  ownHome();
  const at = laidOut("new closed; git -C closed remote add origin x:private; new a; new b; mkdir c");
  for (const name of ["a", "b"]) rmSync(at(`${name}/.git/config`));
  symlinkSync(at("closed/.git/config"), at("a/.git/config"));
  execFileSync("mkfifo", [at("b/.git/config")]);
  symlinkSync(at("closed/.git"), at("c/.git"));
  for (const name of ["a", "b", "c"]) expect(await projectIn(at(name))).toBe(name);
});

test("a stored proof that is named after a worktree is listed and found under its repository", async () => {
  const [env, out] = [ownHome(), join(scratch(), "proofs")];
  mkdirSync(out);
  for (const project of ["fix", "chosen"])
    await imported(claudeLog("/gone/shop/.claude/worktrees/fix"), { out, project });
  const json = (...args) => JSON.parse(run("runproof", [...args, "--json", "--in", out], { env }).stdout);
  expect(
    json("list")
      .map(({ project }) => project)
      .sort(),
  ).toEqual(["chosen", "shop"]);
  expect(json("search", "hi", "--project", "shop").runs).toMatchObject([{ project: "shop" }]);
});
