import { execFileSync, spawnSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { installPinned } from "../scripts/install-pinned.js";
import { cleanEnv, fixture, jsonl, root, scratch } from "./support/cli.js";
import { describeIf } from "./support/needs.js";

// Installing from git, or in a fresh clone, first installs every tool of the build.
vi.setConfig({ testTimeout: 480_000, hookTimeout: 480_000 });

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

const NODE_24 = join(root, ".cache/node24/bin");
const MANAGERS = { npm10: "npm:npm@10.9.11", npm12: "npm:npm@12.2.3", pnpm: "10.34.11" };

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
  const run = (name, args, input) => exec(folder, [join(binFolder, name), ...args], { env, input });
  expect(readdirSync(binFolder)).toEqual(expect.arrayContaining(Object.keys(manifest.bin)));
  run("din-receipt-emit", [], LOG);
  expect(run("din-receipt-verify", ["receipts.jsonl"])).toBe("OK 1\n");

  run("runproof", ["import", fixture("logs/codex.jsonl")]);
  run("runproof", ["report"]);
  expect(readFileSync(join(folder, "report.html"), "utf8")).toContain("<script");

  // Only SQLite, which is native code, can have written the index.
  run("runproof", ["search", "e"]);
  const index = readdirSync(env.HOME, { recursive: true }).find((path) => path.endsWith("index.sqlite"));
  expect(readFileSync(join(env.HOME, index), "latin1")).toMatch(/^SQLite format 3/);
}

async function expectLibraryToWork(project) {
  const script = 'console.log(JSON.stringify(Object.keys(await import("runproof"))))';
  const names = JSON.parse(exec(project, [process.execPath, "--input-type=module", "-e", script], { env: cleanEnv() }));
  expect(names).toEqual(Object.keys(await import("../dist/index.js")).sort());
  expect(names).toContain("verifyReceipts");
  expect(existsSync(join(project, "node_modules/runproof/dist/index.d.ts"))).toBe(true);
}

async function expectToWorkGlobally(prefix) {
  expectCommandsToWork(join(prefix, "bin"));
  await expectLibraryToWork(join(prefix, "lib"));
}

async function expectToWorkIn(project) {
  expectCommandsToWork(join(project, "node_modules/.bin"));
  const frameworks = Object.keys(manifest.peerDependencies);
  expect(frameworks.filter((name) => existsSync(join(project, "node_modules", name)))).toEqual([]);
  await expectLibraryToWork(project);
}

function newProject() {
  const project = scratch();
  writeFileSync(join(project, "package.json"), "{}");
  return project;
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

describe("installs from a tarball", () => {
  test("in a project", async () => {
    const project = newProject();
    npm(project, "install", tarball);
    await expectToWorkIn(project);
  });

  test("globally", async () => {
    const prefix = scratch();
    npm(scratch(), "install", "--global", "--prefix", prefix, tarball);
    await expectToWorkGlobally(prefix);
  });
});

describeIf(
  process.env.RUNPROOF_TEST_GIT_INSTALL && existsSync(NODE_24),
  "Node 24 in .cache/node24, and the time to fetch other package managers and build again (set RUNPROOF_TEST_GIT_INSTALL)",
  "other package managers",
  () => {
    let managers;
    beforeAll(() => {
      // The last flag quiets the warning that npm 12 needs a newer Node, which it is given below.
      const flags = ["--ignore-scripts", "--no-bin-links", "--loglevel=error"];
      managers = join(installPinned("package-managers", MANAGERS, flags), "node_modules");
    });

    /** Runs that npm, which is also the one that its scripts find. */
    function otherNpm(name, ...args) {
      const folder = scratch();
      symlinkSync(join(managers, name, "bin/npm-cli.js"), join(folder, "npm"));
      // An npm hands its settings down, and another may not know them.
      const kept = Object.entries(npmEnv).filter(
        ([name]) => !/^npm_(?!config_(registry|cache|userconfig|prefer|audit))/.test(name),
      );
      const env = { ...Object.fromEntries(kept), PATH: `${folder}:${NODE_24}:${npmEnv.PATH}` };
      return spawnSync("npm", args, { cwd: folder, encoding: "utf8", env });
    }

    test("npm 12 installs globally from a git URL", async () => {
      const prefix = scratch();
      const { status, stderr } = otherNpm(
        "npm12",
        "install",
        "--global",
        "--prefix",
        prefix,
        "--allow-git=root",
        gitUrl,
      );
      expect(status, stderr).toBe(0);
      await expectToWorkGlobally(prefix);
    });

    test("npm 10 cannot, so it fails with the way that works, and leaves no dead link", () => {
      const prefix = scratch();
      const result = otherNpm("npm10", "install", "--global", "--prefix", prefix, gitUrl);
      expect(result).toMatchObject({ status: 1, stderr: expect.stringContaining("Pack it first") });
      expect(readdirSync(prefix, { recursive: true }).filter((path) => path.includes("runproof"))).toEqual([]);
    });

    test("pnpm, which lets a package load only what it declares, installs the tarball", async () => {
      const project = newProject();
      const pnpm = [process.execPath, join(managers, "pnpm/bin/pnpm.cjs")];
      exec(project, [...pnpm, "add", "--store-dir", scratch(), "--config.hoist=false", tarball], { env: npmEnv });
      await expectToWorkIn(project);
    });
  },
);

test("the packed docs link only to what is packed", () => {
  const folder = scratch();
  exec(folder, ["tar", "-xzf", tarball]);
  const docs = join(folder, "package/docs");
  const links = readdirSync(docs, { recursive: true })
    .filter((name) => name.endsWith(".md"))
    .flatMap((name) =>
      [...readFileSync(join(docs, name), "utf8").matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, path]) =>
        join(dirname(name), path),
      ),
    );
  expect(links).toContain("../examples/replay.js");
  expect(links.filter((path) => !existsSync(join(docs, path)))).toEqual([]);
});
