import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { cleanEnv, jsonl, root, scratch } from "./support/cli.js";
import { describeIf } from "./support/needs.js";

// Installing from git, or in a fresh clone, first installs every tool of the build.
vi.setConfig({ testTimeout: 240_000, hookTimeout: 240_000 });

const manifest = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const LOG = jsonl([
  { type: "tool_called", call_id: "c1", tool: "run_command", input: { command: "true" } },
  { type: "tool_result", call_id: "c1", output: "", status: "ok" },
]);

const exec = (cwd, [program, ...args], options) =>
  execFileSync(program, args, { cwd, encoding: "utf8", stdio: "pipe", ...options });

// npm keeps the user's registry and cache, but not the tools and paths that `npm test` hands down from this checkout.
const npmEnv = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_.*prefix)/.test(name)),
  ),
  PATH: process.env.PATH.split(":")
    .filter((folder) => !folder.endsWith("node_modules/.bin"))
    .join(":"),
  npm_config_prefer_offline: "true",
  npm_config_audit: "false",
};
const npm = (cwd, ...args) => exec(cwd, ["npm", ...args], { env: npmEnv });

/** The working tree as a repository of its own, so that no build here touches the dist/ that other tests run. */
const repository = mkdtempSync(join(tmpdir(), "runproof-repository-"));
const gitUrl = `git+${pathToFileURL(repository)}`;
const tarball = join(repository, `${manifest.name}-${manifest.version}.tgz`);

beforeAll(() => {
  const files = exec(root, ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]).split("\0");
  for (const file of files.filter((file) => file && existsSync(join(root, file))))
    cpSync(join(root, file), join(repository, file));
  const git = (...args) => exec(repository, ["git", ...args], { env: { PATH: process.env.PATH } });
  git("init");
  git("add", ".");
  git("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "Snapshot");
});
afterAll(() => rmSync(repository, { recursive: true }));

function expectCommandsToWork(binFolder) {
  const folder = scratch();
  const env = cleanEnv();
  expect(readdirSync(binFolder)).toEqual(expect.arrayContaining(Object.keys(manifest.bin)));
  exec(folder, [join(binFolder, "din-receipt-emit")], { env, input: LOG });
  expect(exec(folder, [join(binFolder, "din-receipt-verify"), "receipts.jsonl"], { env })).toBe("OK 1\n");
}

async function expectLibraryToWork(project) {
  const script = 'console.log(JSON.stringify(Object.keys(await import("runproof"))))';
  const names = JSON.parse(exec(project, [process.execPath, "--input-type=module", "-e", script], { env: cleanEnv() }));
  expect(names).toEqual(Object.keys(await import("../dist/index.js")).sort());
  expect(names).toContain("verifyReceipts");
  expect(existsSync(join(project, "node_modules/runproof/dist/index.d.ts"))).toBe(true);
}

function installsFrom(source) {
  test("in a project", async () => {
    const project = scratch();
    writeFileSync(join(project, "package.json"), "{}");
    npm(project, "install", source);
    expectCommandsToWork(join(project, "node_modules/.bin"));
    const frameworks = Object.keys(manifest.peerDependencies);
    expect(frameworks.filter((name) => existsSync(join(project, "node_modules", name)))).toEqual([]);
    await expectLibraryToWork(project);
  });

  test("globally", async () => {
    const prefix = scratch();
    npm(scratch(), "install", "--global", "--prefix", prefix, source);
    expectCommandsToWork(join(prefix, "bin"));
    await expectLibraryToWork(join(prefix, "lib"));
  });
}

// The build that `npm start` makes is the one that is packed.
let started;
beforeAll(() => {
  started = npm(repository, "start");
  npm(repository, "pack", "--ignore-scripts");
});

test("`npm start` is all that a fresh clone needs", () => {
  expect(started).toContain("OK 4");
});

describe("installs from a tarball", () => installsFrom(tarball));

describeIf(
  process.env.RUNPROOF_TEST_GIT_INSTALL,
  "the time to install the build's tools and build, twice more (set RUNPROOF_TEST_GIT_INSTALL)",
  "installs from a git URL",
  () => installsFrom(gitUrl),
);

test("the packed docs link only to what is packed", () => {
  const folder = scratch();
  exec(folder, ["tar", "-xzf", tarball]);
  const docs = join(folder, "package/docs");
  const links = readdirSync(docs)
    .filter((name) => name.endsWith(".md"))
    .flatMap((name) => [...readFileSync(join(docs, name), "utf8").matchAll(/\]\((?!https?:|#)([^)#]+)/g)])
    .map(([, path]) => path);
  expect(links).toContain("../examples/replay.js");
  expect(links.filter((path) => !existsSync(join(docs, path)))).toEqual([]);
});
