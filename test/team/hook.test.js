import { chmodSync, existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Team } from "../support/team.js";
import { thorough } from "../support/thorough.js";

const script = (person, path, text) => {
  person.write(path, text);
  chmodSync(join(person.clone, path), 0o755);
};
const read = (person, path) => readFileSync(join(person.clone, path), "utf8");

/** Commits a new line and pushes it: `{ status, stderr }`. */
function push(person, to = "origin HEAD", options = {}) {
  person.sh("echo a line >> notes.txt && git add -A && git commit -qm Note", options);
  return person.try(`git push -q ${to}`, options);
}

test("init says what it did, can be repeated from anywhere, and is undone exactly", () => {
  const ann = new Team().person("ann");
  const own = '#!/bin/bash\nset -eu\necho "$0 $1 $(cat)" >> "$HOME/seen"\n[ ! -f "$HOME/refuse" ] || exit 7\n';
  script(ann, ".git/hooks/pre-push", own);
  ann.session("A private remark").write("src/sum.js", "exports.sum = (first, second) => first + second;\n");
  const commit = ann.commit("Start");

  const said = ann.sh("cd src && runproof init");
  expect(said).toMatch(/No prompt, reply, command or output/);
  expect(said).toMatch(/Sealed 1 session of Claude Code[\s\S]*fill in the workflow/);
  expect(said.match(/^Next: /gm)).toHaveLength(1);
  expect(read(ann, ".runproof/policy.yml").match(/^[^#\n].*/gm)).toEqual(["statements: required"]);
  expect(read(ann, ".runproof/trusted-keys")).toMatch(/^ed25519:\w{64} ann$/m);
  expect(ann.sh("ls ~/.local/share/runproof/proofs")).not.toBe("");
  expect(ann.json("init")).toMatchObject({ written: [], hook: { added: false }, standing: "no keys" });

  // The earlier hook keeps its name, its arguments and its input, and nothing is sent when it refuses.
  const refused = ann.try("touch ~/refuse && git push -q origin main");
  expect([refused.status, ann.sh("git ls-remote origin")]).toEqual([1, ""]);
  expect(ann.sh("rm ~/refuse && git push -q origin main 2>&1")).toMatch(
    /signed a statement for 1 commit, with 1 of 1 added line/,
  );
  const seen = `.git/hooks/pre-push origin refs/heads/main ${commit} refs/heads/main ${"0".repeat(40)}`;
  expect(ann.sh("cat ~/seen").split("\n")).toEqual([seen, seen]);

  const other = `ed25519:${"ab".repeat(32)} bob`;
  ann.sh(`echo ${other} >> .runproof/trusted-keys`);
  expect(ann.json("init --undo")).toMatchObject({ hookRemoved: true, kept: [".runproof/trusted-keys"] });
  expect(read(ann, ".runproof/trusted-keys").match(/^[^#\n].*/gm)).toEqual([other]);
  expect(read(ann, ".git/hooks/pre-push")).toBe(own);
  expect(ann.sh("git status --porcelain -uall; git for-each-ref 'refs/runproof*'")).toBe("?? .runproof/trusted-keys");
  expect(ann.sh("git ls-remote origin 'refs/runproof/*'")).not.toBe("");
});

test("a linked hook in another language keeps its name and its neighbours", () => {
  const ann = new Team().person("ann");
  const program = `#!/usr/bin/env node
const { basename, dirname } = require("path"), fs = require("fs"), self = process.argv[1];
console.error(basename(self), fs.readFileSync(dirname(self) + "/setting", "utf8"), fs.readFileSync(0, "utf8"));\n`;
  script(ann, "dispatch.cjs", program);
  ann.write(".git/hooks/setting", "neighbour");
  symlinkSync("../../dispatch.cjs", join(ann.clone, ".git/hooks/pre-push"));
  ann.sh("runproof init");
  expect(push(ann).stderr).toMatch(
    /^pre-push neighbour HEAD \w+ refs\/heads\/main[\s\S]*signed a statement for 1 commit/,
  );
  expect(ann.sh("runproof init --undo")).toMatch(/Kept .runproof\/policy.yml/);
  expect(ann.sh("readlink .git/hooks/pre-push; git status --porcelain; ls -d .git/hooks*")).toBe(
    "../../dispatch.cjs\n.git/hooks",
  );
});

thorough("a global hook does nothing in other clones, and goes with the last that uses it", () => {
  const team = new Team();
  const ann = team.person("ann");
  const [second, hook] = [{ cwd: join(team.folder, "second") }, join(ann.home, "hooks/pre-push")];
  ann.sh(`git config --global core.hooksPath '~/hooks' && git clone -q ${team.remote} ${second.cwd} && runproof init`);
  expect(push(ann, "origin HEAD:other", second)).toMatchObject({ status: 0, stderr: "" });
  ann.sh("runproof init", second);
  ann.sh("runproof init --undo");
  expect(push(ann, "origin HEAD:other", second).stderr).toMatch(/signed a statement for \d commit/);
  ann.sh("runproof init --undo", second);
  expect(existsSync(hook)).toBe(false);
});

thorough("a hook manager's committed files name no path of this machine, and do nothing for a teammate", () => {
  const team = new Team();
  const ann = team.person("ann");
  ann.write(".husky/pre-push", 'echo "checked $1" >&2\n');
  ann.write("lefthook.yml", "# Ours\npre-push:\n  commands:\n    test:\n      run: npm test\n");
  // What husky installs comes to this.
  const install = (person) => {
    script(person, ".husky/_/pre-push", '#!/bin/sh\nsh -e .husky/pre-push "$@"\n');
    person.sh("echo '*' > .husky/_/.gitignore && git config core.hooksPath .husky/_");
  };
  ann.sh("runproof init");
  install(ann);
  expect(push(ann).stderr).toMatch(
    /^checked origin\nrunproof: signed a statement for 1 commit[^\n]*\n[^\n]*turns the gate on[^\n]*\n$/,
  );
  expect(read(ann, "lefthook.yml")).toMatch(
    /^# Ours[\s\S]*npm test\n {2}scripts:\n {4}runproof.sh:[\s\S]*use_stdin: true/,
  );
  expect(ann.try(`git grep -F -e ${team.folder} -e ${process.execPath}`).stdout).toBe("");

  const bob = team.person("bob");
  install(bob);
  expect(push(bob)).toMatchObject({ status: 0, stderr: "checked origin\n" });
  expect(bob.try("sh .lefthook/pre-push/runproof.sh origin address")).toMatchObject({ status: 0, stderr: "" });
});

test("whatever fails, the push goes on and the hook says so", () => {
  const team = new Team();
  const ann = team.person("ann");
  ann.sh("runproof init");
  const launcher = read(ann, ".git/runproof/pre-push");
  const moved = (name, path) =>
    ann.write(".git/runproof/pre-push", launcher.replace(new RegExp(`^${name}=.*`, "m"), `${name}='${path}'`));
  const expectSaid = (pattern, env) => {
    const { status, stderr } = push(ann, "origin HEAD", { env: { ...ann.env, ...env } });
    expect(stderr).toMatch(pattern);
    expect([status, ann.sh("git rev-parse origin/main")]).toEqual([0, ann.sh("git rev-parse HEAD")]);
  };

  // A graphical client's PATH has git, and no Node.
  const bare = join(team.folder, "bare-bin");
  ann.sh(
    `mkdir ${bare} && for p in git git-{receive,upload}-pack bash sh cat sleep; do ln -s "$(type -P $p)" ${bare}; done`,
  );
  expectSaid(/signed a statement for 1 commit/, { PATH: bare });
  moved("node", "/old/node");
  expectSaid(/Node has moved[\s\S]*runproof init/, { PATH: bare });
  expectSaid(/signed a statement for 1 commit/);
  expect(ann.json("status --offline").gaps[0]).toMatchObject({ topic: "hook", remedy: "Run `runproof init`" });

  const broken = join(team.folder, "broken.js");
  moved("program", broken);
  writeFileSync(broken, "process.exit(9)");
  expectSaid(/failed with status 9[\s\S]*Run: runproof push/);
  writeFileSync(broken, "for (;;);");
  expectSaid(/^runproof: stopped at the limit of 1 s/, { RUNPROOF_HOOK_SECONDS: "1" });

  ann.write(".git/runproof/pre-push", launcher);
  ann.sh("git config remote.origin.uploadpack 'sleep 90; git-upload-pack'");
  expectSaid(/no answer in|stopped at the limit/, { RUNPROOF_HOOK_SECONDS: "3" });
});
