import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { committedTree } from "../../src/git/git.ts";
import { workingState } from "../../src/git/working-state.ts";
import { scratch } from "../support/cli.js";

function repository(setUp = "") {
  const cwd = scratch();
  const who = { NAME: "Test", EMAIL: "test@example.com" };
  const env = { PATH: process.env.PATH, HOME: scratch(), GIT_CONFIG_NOSYSTEM: "1" };
  for (const [name, value] of Object.entries(who)) env[`GIT_AUTHOR_${name}`] = env[`GIT_COMMITTER_${name}`] = value;
  const sh = (script) => execFileSync("sh", ["-ec", script], { cwd, env, encoding: "utf8", stdio: "pipe" }).trim();
  sh(`git init -q; mkdir src; echo a >a; echo b >src/b; ${setUp}`);
  return { cwd, sh, account: { env } };
}

const COMMIT = "git add -A; git commit -q --allow-empty -m x;";

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .filter((name) => statSync(join(folder, name)).isFile())
    .map((name) => [name, readFileSync(join(folder, name), "hex")]);

test.each([
  ["an unborn HEAD", "", ["a", "src/b"]],
  ["no files", "rm -r a src", []],
  ["no change", COMMIT, []],
  ["edits", `${COMMIT} echo 2 >a; rm src/b; ln -s a link; echo >__proto__`, ["__proto__", "a", "link", "src/b"]],
  ["a mode", `${COMMIT} chmod +x a`, ["a"]],
  [
    "a folder that became a link, and a file a folder",
    `${COMMIT} rm -r a src; ln -s a src; mkdir a; echo >a/b`,
    ["a", "a/b", "src", "src/b"],
  ],
  ["odd names", `${COMMIT} echo >'é "x"\n\t*'; echo >./-f; echo >':(x)'`, ["-f", ":(x)", 'é "x"\n\t*']],
  [
    "ignored files",
    `${COMMIT} printf 'a\\nc\\nd' >.gitignore; echo 2 >a; touch c d; git add -f d`,
    [".gitignore", "a", "d"],
  ],
  ["converted line ends", `echo '* text=auto' >.gitattributes; ${COMMIT} printf 'a\\r\\n' >a`, []],
  ["a nested repository", `${COMMIT} (git init -q in; cd in; ${COMMIT})`, ["in"]],
  ["a conflict", `${COMMIT} echo 1 >a; git stash -q; echo 2 >a; ${COMMIT} git stash pop || true`, ["a"]],
  ["a sparse checkout", `${COMMIT} git sparse-checkout set --sparse-index other; echo 2 >a`, ["a"]],
  ["a split index", `git config core.splitIndex true; ${COMMIT} echo 2 >a`, ["a"]],
])("with %s, the tree is the next commit's and the repository is untouched", async (_, setUp, changed) => {
  const repo = repository(setUp);
  const before = filesIn(join(repo.cwd, ".git"));
  const state = await workingState(repo);
  expect(filesIn(join(repo.cwd, ".git"))).toEqual(before);
  expect(state.head).toBe(repo.sh("git rev-parse -q --verify HEAD || true") || null);
  expect(state.tree).toBe(repo.sh(`${COMMIT} git rev-parse HEAD^{tree}`));
  expect(Object.keys(state.changed).sort()).toEqual(changed);
});

test.each(["--assume-unchanged", "--skip-worktree"])("%s hides neither an edit nor a deletion", async (flag) => {
  const repo = repository(`${COMMIT} git update-index ${flag} a src/b; echo 2 >a; rm src/b`);
  expect((await workingState(repo)).changed).toEqual({ a: repo.sh("git hash-object a"), "src/b": null });
});

test("an edit that keeps a file's size and time is seen", async () => {
  const age = "touch -t 202001010000 a;";
  const repo = repository(`git config core.trustctime false; ${age} ${COMMIT} echo z >a; ${age}`);
  expect(repo.sh("git status --short")).toBe("");
  expect(Object.keys((await workingState(repo)).changed)).toEqual(["a"]);
});

test("a subfolder gives the whole tree, and a worktree its own", async () => {
  const other = join(scratch(), "work:tree");
  const repo = repository(`${COMMIT} git worktree add -q --detach ${other}; echo 2 >a; echo >${other}/c`);
  expect(await workingState({ ...repo, cwd: join(repo.cwd, "src") })).toEqual({
    ...(await workingState(repo)),
    folder: "src/",
  });
  expect(Object.keys((await workingState({ ...repo, cwd: other })).changed)).toEqual(["c"]);
});

test("only proofs in .runproof and the recorder's own files are left out", async () => {
  const repo = repository(`mkdir .runproof; echo >.runproof/old.runproof.json; ${COMMIT}`);
  const kept = [".runproof/deep/x.runproof.json", ".runproof/x.js", "src/.runproof/x.runproof.json", "x.runproof.json"];
  for (const path of [...kept, ".runproof/new.runproof.json", "own"].map((name) => join(repo.cwd, name))) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, "x");
  }
  const state = await workingState({ ...repo, isOwn: (path) => path.endsWith("/own") });
  expect(Object.keys(state.changed)).toEqual(kept);
  rmSync(join(repo.cwd, "own"));
  repo.sh(COMMIT);
  expect(await committedTree("HEAD", repo)).toBe(state.tree);
});

test("no hook runs", async () => {
  const repo = repository(`${COMMIT} mkdir -p .git/hooks; echo 'touch ran' >.git/hooks/post-index-change`);
  chmodSync(join(repo.cwd, ".git/hooks/post-index-change"), 0o755);
  await workingState(repo);
  expect(existsSync(join(repo.cwd, "ran"))).toBe(false);
});

test("outside a repository there is no state, and a broken one is an error", async () => {
  const repo = repository(`${COMMIT} echo junk >.git/index`);
  expect(await workingState({ ...repo, cwd: scratch() })).toBeUndefined();
  await expect(workingState(repo)).rejects.toThrow(/git ls-files: .*index/);
});

const NESTED = `(git init -q lib; cd lib; echo 1 >x; (git init -q deep; cd deep; ${COMMIT}); ${COMMIT}); ${COMMIT}`;

test.each([
  ["an edit", "echo 2 >lib/x", "lib/x"],
  ["an edit that git is told not to see", "git -C lib update-index --assume-unchanged x; echo 2 >lib/x", "lib/x"],
  ["an untracked file, two deep", "echo 2 >lib/deep/y", "lib/deep/y"],
  ["a file, when it is not checked out", "rm -rf lib; mkdir lib; echo 2 >lib/x", "lib/x"],
])("a submodule with %s gives a tree that no commit has", async (_, change, path) => {
  const repo = repository(`${NESTED} ${change}`);
  const { tree, changed } = await workingState(repo);
  expect(changed[path]).toBe(repo.sh(`git hash-object ${path}`));
  expect(tree).not.toBe(repo.sh(`${COMMIT} git rev-parse HEAD^{tree}`));
});

test("what is committed in a submodule is listed, and is the next commit's", async () => {
  const repo = repository(`${NESTED} cd lib; echo 2 >x; ${COMMIT}`);
  const { tree, changed } = await workingState(repo);
  expect(Object.keys(changed)).toEqual(["lib", "lib/x"]);
  expect(tree).toBe(repo.sh(`${COMMIT} git rev-parse HEAD^{tree}`));
});

test.each([
  ["a filter", "git config filter.f.clean 'echo a'; echo 'a filter=f' >.gitattributes; echo 2 >a", "a"],
  ["a sparse checkout", "git sparse-checkout set other", "src/b"],
])("%s that is set up during a run hides nothing", async (_, change, path) => {
  const repo = { ...repository(COMMIT), firstSettings: new Map() };
  await workingState(repo);
  repo.sh(change);
  expect(Object.keys((await workingState(repo)).changed)).toContain(path);
});

test("new files that the tree does not show are named, and many by their folder", async () => {
  const ignoring = "printf 'dist/\\nnode_modules/\\n*.pyc\\n' >.gitignore; mkdir node_modules; touch node_modules/old;";
  const filtering = "git config filter.f.clean cat; echo 'src/* filter=f' >.gitattributes;";
  const repo = repository(`${ignoring} ${filtering} ${NESTED}`);
  const since = Date.now();
  repo.sh(`sleep 0.02; mkdir -p dist src/__pycache__ new .git/info lib/.git/info; echo 2 >src/b
    touch node_modules/patched src/__pycache__/b.pyc new/own lib/y; (cd dist; touch $(seq 50))
    echo own >.git/info/exclude; echo y >lib/.git/info/exclude; ln -s src in; ln -s dist/1 built; ln -s /bin out`);
  expect((await workingState({ ...repo, since })).unseen).toEqual({
    ignored: ["dist/", "new/own", "node_modules/patched", "lib/y"],
    links: ["built", "out"],
    filtered: ["src/b"],
  });
});
