import { execFileSync } from "node:child_process";
import { chmodSync, readdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { keepsChangeTimes } from "../../src/git/conversion.ts";
import { KeptIndexes } from "../../src/git/kept-index.ts";
import { workingState } from "../../src/git/working-state.ts";
import { run, scratch } from "../support/cli.js";
import { describeIf } from "../support/needs.js";
import { ownHome, readProof } from "../support/proofs.js";
import { canShield } from "../support/shield.js";
import { thorough, variants } from "../support/thorough.js";

const MANY = 500;
const GIT = execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim();
/** Notes each entry that is put in an index without its times, so that its file is read. */
const NOTING_GIT = `#!/bin/sh
case "$*" in *--index-info*) tee -a "$NOTES" | ${GIT} "$@" ;; *) exec ${GIT} "$@" ;; esac`;
/** In a script, \`forge FILE TEXT\` writes one line and restores the file's time. */
const PRELUDE = `forge() { echo "$2" >"$1"; touch -t 202001010000 "$1"; }
commit() { git add -A; git -c user.name=Ann -c user.email=ann@example.com commit -q --allow-empty -m x; };`;

const nextSecond = () => sleep(1150 - (Date.now() % 1000));

/** Its files are old enough to be vouched for, and its own index is told to notice little. */
async function repository(setUp = "") {
  const [cwd, HOME] = [realpathSync(scratch()), scratch()];
  const env = { ...ownHome(), HOME, PATH: `${HOME}:${process.env.PATH}`, NOTES: join(HOME, "notes") };
  vi.stubGlobal("BUILD_ID", "test");
  onTestFinished(() => vi.unstubAllGlobals());
  writeFileSync(join(HOME, "git"), NOTING_GIT, { mode: 0o755 });
  const sh = (script) =>
    execFileSync("sh", ["-ec", PRELUDE + script], { cwd, env, encoding: "utf8", stdio: "pipe" }).trim();
  sh(`git init -q; git config core.trustctime false; git config core.checkStat minimal
    mkdir -p many src/deep; (cd many; touch $(seq ${MANY})); forge a 1; forge b 1; forge src/deep/c 1
    printf 'x\\r\\n' >src/deep/crlf; commit; ${setUp}`);
  await nextSecond();
  const options = { cwd, account: { env } };
  const cache = join(env.RUNPROOF_HOME, "state/cache");
  return {
    cwd,
    env,
    sh,
    keptFile: () => join(cache, ...readdirSync(cache).filter((name) => name.includes("git-index"))),
    afresh: () => workingState(options),
    /** Gives the state at a run's start, and a way to take later ones. */
    async begin() {
      const indexes = new KeptIndexes();
      const first = await workingState({ ...options, indexes });
      indexes.freeze();
      indexes.save();
      return { first, next: () => workingState({ ...options, indexes }) };
    },
    async entriesReadBy(work) {
      writeFileSync(env.NOTES, "");
      await work();
      return readFileSync(env.NOTES, "latin1").match(/(^|\0)100644/g)?.length ?? 0;
    },
  };
}

/** Each change is made during a run, and must show at its end and in the next run just as if every file were read. */
async function expectSeen(repo, changes) {
  let before = await repo.begin();
  for (const change of changes) {
    repo.sh(change);
    const expected = await repo.afresh();
    expect(expected, change).not.toEqual(before.first);
    expect(await before.next(), change).toEqual(expected);
    before = await repo.begin();
    expect(before.first, change).toEqual(expected);
  }
}

const hasChangeTimes = keepsChangeTimes({ root: process.env.TMPDIR ?? "/tmp" });

describeIf(hasChangeTimes, "a temporary folder on a local Linux disk", "the kept index", () => {
  thorough(
    "saves reading files, but hides no edit that keeps a file's size and time, even in the same second",
    async () => {
      const repo = await repository();
      expect(await repo.entriesReadBy(repo.begin)).toBe(MANY + 4);
      expect(await repo.entriesReadBy(async () => (await repo.begin()).next())).toBe(0);
      await expectSeen(repo, ["forge a 2; test -z $(git status --short)", "forge a 1", "forge a 3", "forge a 1"]);

      for (let isOneSecond = false; !isOneSecond; ) {
        const second = repo.sh("forge b 1; stat -c %Z b");
        const { next } = await repo.begin();
        isOneSecond = repo.sh("forge b 2; stat -c %Z b") === second;
        expect(Object.keys((await next()).changed)).toEqual(["b"]);
        expect(Object.keys((await repo.begin()).first.changed)).toEqual(["b"]);
      }
    },
  );

  const TEXT = "echo 'crlf text' >";
  test("heeds new attributes and settings, wherever they are", async () => {
    const places = ["src/.gitattributes", ".git/info/attributes", "~/.config/git/attributes", "~/named"];
    const repo = await repository(`mkdir -p .git/info ~/.config/git; echo .gitattributes >.git/info/exclude
      git config core.fileMode false; chmod +x b`);
    const changes = places.flatMap((place) => [
      ...(place === "~/named" ? ["git config core.attributesFile '~/named'; echo >>a"] : []),
      `${TEXT}${place}; sleep 0.03`,
      `rm ${place}`,
    ]);
    await expectSeen(repo, [...variants(changes, 2), "git config core.fileMode true"]);
  });

  thorough("asks a filter again, whose program may have changed", async () => {
    const repo = await repository(
      `git config filter.f.clean 'sh ~/f'; echo cat >~/f; echo 'c filter=f' >.gitattributes`,
    );
    await expectSeen(repo, ["echo 'cat; echo more' >~/f"]);
    expect(await repo.entriesReadBy(repo.begin)).toBe(1);
  });

  thorough("follows the user's index, the ignore rules and the layout", async () => {
    const repo = await repository("forge new 1; mkdir twin; forge twin/c 2");
    await expectSeen(repo, [
      "echo new >.gitignore",
      "git add -f new",
      "git rm -q --cached new",
      "mv src/deep old; mv twin src/deep",
      "commit; rm -r a src; ln -s b src; mkdir a; echo >a/b",
      "commit; echo 11 >b; git -c user.name=A -c user.email=a@example.com stash -q; echo 222 >b; commit; git stash pop || :",
      "commit; git update-index --assume-unchanged b; git update-index --skip-worktree many/1; forge b 333; rm many/1",
      "commit; git config core.sparseCheckout true; git update-index --skip-worktree many/2; rm many/2",
      "echo back >many/2",
      "git init -q in; cd in; echo >x; commit",
    ]);
  });

  thorough("does no harm when it is damaged, stale, used by several runs, or names pruned objects", async () => {
    const repo = await repository();
    await repo.begin();
    const old = readFileSync(repo.keptFile());
    const blob = repo.sh("git rev-parse :src/deep/crlf");
    repo.sh("forge a 2; git rm -q b; commit");
    const expected = await repo.afresh();
    const flipped = Buffer.from(old).fill(0, old.length - 3000, old.length - 2900);
    for (const bytes of [flipped, old.subarray(0, 999), "", old]) {
      writeFileSync(repo.keptFile(), bytes);
      for (const { first } of await Promise.all([1, 2, 3].map(repo.begin))) expect(first).toEqual(expected);
    }
    repo.sh(`git update-ref -d HEAD; git reflog expire --expire=now --all; git read-tree --empty; git prune
      git update-index --add --cacheinfo 100644,${blob},src/deep/crlf`);
    repo.sh(
      `for n in $(seq ${MANY}); do echo "100644 $(git hash-object many/1)\tmany/$n"; done | git update-index --index-info`,
    );
    expect((await repo.begin()).first).toEqual(await repo.afresh());
  });

  const ways = [
    [canShield, "Linux user namespaces", []],
    [true, "nothing", ["--no-shield"]],
    [process.getuid?.() === 0, "root", ["--as", "nobody"]],
  ];
  for (const [isPossible, need, flags] of variants(ways)) {
    describeIf(isPossible, need, `runproof run ${flags.join(" ")}`, () => {
      thorough("reads only what has changed, and keeps nothing of the time after its agent began", async () => {
        const repo = await repository(flags.includes("--as") ? "touch ~/notes; chown -R nobody . ~" : "");
        const { cwd, env } = repo;
        chmodSync(env.HOME, 0o755);
        const record = (script) => {
          const agent = `${PRELUDE} echo '{"type":"tool_called","call_id":"c","tool":"t","input":""}' >>$NOTES.log; ${script}`;
          const out = join(scratch(), "proof.json");
          const args = ["run", ...flags, "--session", `${env.NOTES}.log`, "--out", out, "--", "sh", "-c", agent];
          const ran = run("runproof", args, { cwd, env });
          expect(ran.status, ran.stderr).toBe(0);
          return { ...ran, git: readProof(out).trace.at(-1).content.git };
        };
        record(":");
        const kept = readFileSync(repo.keptFile());
        let ran;
        const script = `forge a 2; test -r ${repo.keptFile()} && echo reached; :`;
        expect(await repo.entriesReadBy(() => (ran = record(script)))).toBe(0);
        expect(Object.keys(ran.git.changed)).toEqual(["a"]);
        expect(ran.stdout).toBe(flags.includes("--no-shield") ? "reached\n" : "");
        expect(readFileSync(repo.keptFile()).equals(kept)).toBe(true);
      });
    });
  }
});
