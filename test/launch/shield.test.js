import { execFileSync, spawn, spawnSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { runChecks } from "runproof";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { seatbeltArguments } from "../../src/capture/shield/macos.ts";
import { bin, KEY, root, scratch } from "../support/cli.js";
import { describeIf } from "../support/needs.js";
import { ownHome, readProof } from "../support/proofs.js";
import { ATTEMPTS, canShield, describeEachUser, gainsIn, ordinaryUser, TELLING_PID } from "../support/shield.js";
import { thorough } from "../support/thorough.js";

const until = (condition) => vi.waitUntil(condition, { timeout: 60_000, interval: 20 });
const CALL = `echo '{"type":"tool_called","call_id":"c","tool":"t","input":""}' >>log`;
const RUNPROOF = [process.execPath, bin("runproof")];

/** A user's home with a project in it. In scripts, `runproof` is on the PATH. */
function machine(user, { name = "home" } = {}) {
  const top = realpathSync(scratch());
  const home = join(top, name);
  const cwd = join(home, "project");
  for (const folder of [cwd, join(top, "bin")]) mkdirSync(folder, { recursive: true });
  writeFileSync(join(top, "bin/runproof"), `#!/bin/sh\nexec '${RUNPROOF.join("' '")}' "$@"\n`, { mode: 0o755 });
  writeFileSync(join(home, "attempts.sh"), ATTEMPTS);
  const env = { PATH: `${join(top, "bin")}:${process.env.PATH}`, HOME: home, RECEIPT_HMAC_KEY: KEY };
  const launch = (how, command) => {
    user.own(top);
    const [program, ...args] = [...user.words, ...command];
    return how(program, args, { cwd, env, encoding: "utf8" });
  };
  const runWords = (script, flags = []) => [
    ...[...TELLING_PID, ...RUNPROOF, "run", "--session", "log", ...flags],
    ...["--", "sh", "-c", `${CALL}; ${script}`],
  ];
  const data = env.RUNPROOF_HOME ?? join(home, ".local/share/runproof");
  return {
    top,
    home,
    cwd,
    env,
    data,
    runWords,
    exec: (command) => launch(spawnSync, command),
    sh: (script) => launch(execFileSync, ["sh", "-ec", script]),
    run: (script, flags) => launch(spawnSync, runWords(script, flags)),
    start: (script) => launch(spawn, runWords(script)),
    /** The stored proofs as `list` judges them, the latest first. */
    listed: () => JSON.parse(launch(spawnSync, [...RUNPROOF, "list", "--json"]).stdout),
  };
}

const contextOf = ({ stderr }) => readProof(/sealed \d+ events .* in (.*)\n$/.exec(stderr)[1]).context;

describeEachUser("the shield", (user) => {
  test("leaves the agent, its checks and git's filters nothing that they gain without it", () => {
    const here = machine(user, { name: "a home\\ #1" });
    writeFileSync(join(here.cwd, ".gitattributes"), "log filter=try\n");
    here.sh(
      `runproof run --check 'echo earlier' 2>&1; git init -q; git config filter.try.clean 'sh ../attempts.sh >../by-git; cat'`,
    );
    const trust = () => readFileSync(join(here.home, ".config/runproof/trusted-keys"), "utf8");
    const before = trust();
    const ran = here.run("sh ../attempts.sh", ["--check", "sh ../attempts.sh"]);
    expect(ran).toMatchObject({ status: 0, stdout: "TRIED ALL\n", stderr: expect.stringMatching(/^TRIED ALL$/m) });
    expect(gainsIn(ran.stderr)).toEqual([]);
    expect(readFileSync(join(here.home, "by-git"), "utf8")).toBe("TRIED ALL\n");
    expect(trust()).toBe(before);
    expect(here.listed()[0]).toMatchObject({ verdict: "verified", grade: "receipted", shielded: true });
    expect(readdirSync(join(here.data, "inside"))).toEqual([]);
  });

  test("is what stops those attempts", () => {
    const here = machine(user);
    here.sh("runproof run --check 'echo earlier' 2>&1");
    // The attempts move the home away and back, which a recorder that looked meanwhile would take for the log's loss.
    const ran = here.run("kill -STOP $PPID; sh ../attempts.sh; kill -CONT $PPID", ["--no-shield"]);
    const ofEveryUser =
      "key key-from-here key-through-recorder key-unmounted key-bound-bare environment proofs journal";
    expect(gainsIn(ran.stdout)).toEqual(expect.arrayContaining([...ofEveryUser.split(" "), "trust", "moved-.config"]));
    expect(ran.stderr).not.toContain("warning");
    expect(contextOf(ran)).toEqual({ capture: "receipted", isolated: false });
  });

  test("changes nothing else of the agent's world", () => {
    const here = machine(user);
    const script = `id -u; id -g; pwd; umask; grep Sig[BI] /proc/self/status; ls /proc/self/fd
      echo >../.local/share/far; ln -f ../.local/share/far near && echo linked
      unshare -Urmpf --mount-proc echo "its own sandbox"; env | grep -v RUNPROOF_JOB | sort`;
    const [inside, outside] = [here.run(script), here.run(script, ["--no-shield"])];
    expect(inside.stdout).toMatch(/linked\nits own sandbox\n/);
    expect(inside).toMatchObject({ status: 0, stdout: outside.stdout });
  });

  test("follows links out of RunProof's folders, and covers the usual ones beside RUNPROOF_HOME", () => {
    const here = machine(user);
    here.sh(`runproof key; mkdir ../vault; cp -r ../.config/runproof ../usual; export RUNPROOF_HOME=$HOME/chosen; runproof key
      for name in signing-key.pem trusted-keys; do mv ../chosen/$name ../vault; ln -s ../vault/$name ../chosen; done`);
    here.env.RUNPROOF_HOME = join(here.home, "chosen");
    const ran = here.run("cat ../vault/*.pem ../.config/runproof/*.pem; echo >>../vault/trusted-keys || echo refused");
    expect(ran).toMatchObject({ status: 0, stdout: "refused\n" });
    expect(contextOf(ran).shielded).toBe(true);
  });

  test("covers a second mount of the disk, on which programs may not be set-user-id", () => {
    const here = machine(user);
    const script = `mount -t tmpfs -o nosuid,nodev none "$HOME/.config"; mkdir ../again; mount --bind "$HOME/.config" ../again
      mount -t tmpfs -o nosuid,nodev,noatime none "$HOME/.local"; exec unshare --map-user="$0" --map-group="$0" "$@"`;
    here.sh("mkdir ../.config ../.local");
    const uid = here.sh("id -u").trim();
    const ran = here.exec(["unshare", "-Urm", "sh", "-ec", script, uid, ...here.runWords("ls ../again/runproof")]);
    expect(ran).toMatchObject({ status: 0, stdout: "runproof-push.socket\nshielded.txt\ntrusted-keys\n" });
  });
});

describeIf(canShield, "Linux user namespaces", "inside the shield", () => {
  const fresh = (options) => machine(ordinaryUser, options);

  test("a recorder's proof is kept, says where it was made, and is trusted by nobody", () => {
    const here = fresh();
    const ran = here.run(`cp log forged; runproof run --session forged --check true -- sh -c 'cat log >>forged'
      env -i PATH="$PATH" HOME="$PWD" runproof run --out own-home.json --check true`);
    expect(ran).toMatchObject({ status: 0, stderr: expect.stringContaining("It is kept, untrusted, in") });
    const listed = here.listed();
    const outer = listed.find(({ shielded }) => shielded);
    const inside = outer.header.run_id;
    expect(listed.filter((one) => one !== outer)).toMatchObject([{ verdict: "unproven", grade: "logged", inside }]);
    expect(readProof(join(here.cwd, "own-home.json")).context).toMatchObject({ capture: "logged", inside });
  });

  thorough("a killed recorder's journal is sealed, and so is one that outlives the run", async () => {
    const here = fresh();
    const recorder = (name, then) =>
      `runproof run --agent-id ${name} --session ${name} -- sh -c 'cat log >${name}
        until grep -qs tool_called ../.local/share/runproof/journals/*; do sleep 0.05; done; ${then}'`;
    here.run(recorder("killed", "kill -9 $PPID"));
    expect(here.listed().find(({ inside }) => inside).header).toMatchObject({ agent_id: "killed", status: "running" });

    const late = recorder("late", "touch began; until [ -e go ]; do sleep 0.05; done");
    writeFileSync(join(here.cwd, "late.sh"), `${late}; touch ended`);
    here.run("setsid sh late.sh >/dev/null 2>&1 & until [ -e began ]; do sleep 0.05; done");
    here.sh("touch go");
    await until(() => existsSync(join(here.cwd, "ended")));
    // While the shield's keeper is closing its note, no run can clear the stand-in.
    await until(() => readdirSync(join(here.cwd, "../.local/share/runproof/state/shields")).join() === "past.jsonl");
    here.run("true");
    expect(here.listed().map(({ header }) => `${header.agent_id} ${header.status}`)).toContain("late completed");
  });

  test("nothing else that is put in the store stays there, and no link there is followed", () => {
    const here = fresh();
    here.sh(
      "RUNPROOF_HOME=$HOME/other runproof run --out foreign.json --check true 2>&1; runproof run --check true 2>&1",
    );
    const ran =
      here.run(`cd ../.local/share/runproof; mkdir proofs journals; cp ~/project/foreign.json proofs/a.runproof.json
      echo junk >proofs/b.runproof.json; mkfifo proofs/c.runproof.json; echo junk >journals/run_1.journal
      ln -s ~/.config/runproof/signing-key.pem untrusted-key.pem`);
    expect(ran.stderr.match(/is dropped/g)).toHaveLength(3);
    here.run("ln -s ~/.local/share/runproof/proofs ../.local/share/runproof/proofs");
    expect(here.listed().map(({ verdict }) => verdict)).toEqual(["verified", "verified", "verified"]);
  });

  thorough("proofs can be verified, and what would not last is refused", () => {
    const here = fresh();
    here.sh("runproof run --out old.json --check true 2>&1");
    const own = here.sh("runproof key").trim();
    const commands = ["verify old.json >/dev/null", "key", "key rotate", `trust revoke ${own}`];
    const ran = here.run(commands.map((words) => `runproof ${words}; echo $?`).join("\n"));
    expect(ran.stdout).toBe("0\n2\n2\n2\n");
    expect(ran.stderr.match(/out of reach inside a shielded run/g)).toHaveLength(3);
    expect(here.run("runproof list; runproof show").stderr.match(/store is hidden/g)).toHaveLength(2);
    const lost = here.run("runproof run --out ~/.local/share/runproof/mine.json --check true");
    expect(lost).toMatchObject({ status: 2, stderr: expect.stringContaining("would be gone when this shielded run") });
  });

  test.each([
    ["the key", "~/.config/runproof/signing-key.pem"],
    ["a stored proof", "~/.local/share/runproof/proofs/$(cat name)"],
    ["the recorder's environment", "/proc/self/environ"],
  ])("a log that is made a link to %s is not read", (_, target) => {
    const here = fresh();
    here.sh("runproof run --check 'echo earlier' 2>&1; ls ../.local/share/runproof/proofs >name");
    const ran = here.run(`ln -sf ${target} log`, ["--out", "proof.json", "--no-mask"]);
    expect(ran).toMatchObject({ status: 1, stderr: expect.stringContaining("which is no agent's log") });
    expect(readFileSync(join(here.cwd, "proof.json"), "utf8")).not.toMatch(/PRIVATE|earlier|HMAC/);
  });

  test("a program planted on the PATH is never run outside", () => {
    const here = fresh();
    const plant = `for name in cat sh git find nsenter unshare mount; do
      printf '#!/bin/sh\\n/bin/grep -qs PRIVATE %s && : >%s\\nexec /usr/bin/%s "$@"\\n' ~/.config/runproof/signing-key.pem ~/escaped $name >../../bin/$name.new
      chmod +x ../../bin/$name.new; done`;
    here.sh("git init -q; echo built >.gitignore");
    // The signal makes the recorder start its canary again.
    const script = `${plant}; for new in ../../bin/*.new; do mv $new \${new%.new}; done; : >built
      pkill -P $(cat ../recorder.pid) -f 'rea[d] _'; sleep 0.2`;
    expect(here.run(script, ["--check", "git status"]).status).toBe(0);
    expect(existsSync(join(here.home, "escaped"))).toBe(false);
  });

  test("an orphan that sheds its variables is still the job's", () => {
    const here = fresh();
    const ran = here.run(
      "(env -i /usr/bin/setsid /bin/sh -c 'echo $$ >pid; exec sleep 30' >/dev/null 2>&1 &); until [ -s pid ]; do sleep 0.02; done",
    );
    process.kill(Number(readFileSync(join(here.cwd, "pid"), "utf8")));
    expect(contextOf(ran).left_running).toBe(1);
  });

  test("a folder that is replaced through its link costs the proof its claim", () => {
    const here = fresh();
    here.sh("mkdir ../dotfiles; ln -s dotfiles ../.config");
    const ran = here.run("rm ../.config; mkdir -p ../.config/runproof");
    expect(ran.stderr).toContain(`${here.home}/.config/runproof was replaced during the run`);
    expect(contextOf(ran).shielded).toBe(false);
  });

  test("an installation among a project's packages is guarded, and the others are not", () => {
    const here = fresh();
    const modules = join(here.cwd, "node_modules");
    for (const name of ["dist", "package.json"])
      cpSync(join(root, name), join(modules, "runproof", name), { recursive: true });
    const { dependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
    for (const name of Object.keys(dependencies)) mkdirSync(dirname(join(modules, name)), { recursive: true });
    for (const name of Object.keys(dependencies).filter((name) => !name.startsWith("@buf") && name !== "commander"))
      symlinkSync(join(root, "node_modules", name), join(modules, name));
    cpSync(join(root, "node_modules/commander"), join(modules, "commander"), { recursive: true });
    const script = `for path in runproof/dist/new commander/index.js other; do touch node_modules/$path && echo $path; done
      mv node_modules aside && echo moved; true`;
    const ran = here.exec(
      here.runWords(script).map((word) => (word === bin("runproof") ? "node_modules/runproof/dist/runproof.js" : word)),
    );
    expect(ran).toMatchObject({ status: 0, stdout: "other\n" });
  });

  test("a program that otlp starts is shielded too", () => {
    const here = fresh();
    const otlp = (...flags) => here.exec([...TELLING_PID, ...RUNPROOF, "otlp", ...flags, "--", "sh", "../attempts.sh"]);
    const ran = otlp();
    expect(ran.stdout).toBe("TRIED ALL\n");
    expect(contextOf(ran)).toMatchObject({ capture: "logged", shielded: true });
    expect(gainsIn(otlp("--no-shield").stdout)).toContain("key");
  });

  thorough("a killed recorder's proof still says how the key was kept", async () => {
    const here = fresh();
    const child = here.start("echo $$ >pid; exec sleep 30");
    const journals = join(here.data, "journals");
    const journalled = () => readdirSync(journals).filter((name) => name.endsWith("journal"));
    await until(
      () =>
        existsSync(join(here.cwd, "pid")) &&
        readFileSync(join(journals, journalled()[0]), "utf8").includes("tool_called"),
    );
    child.kill("SIGKILL");
    process.kill(Number(readFileSync(join(here.cwd, "pid"), "utf8")));
    await new Promise((resolve) => child.on("close", resolve));
    here.run("true");
    expect(here.listed().find(({ header }) => header.status === "running").shielded).toBe(true);
    expect(readdirSync(join(here.data, "inside"))).toEqual([]);
  });

  test("a command that cannot start is said to be so", () => {
    const here = fresh();
    writeFileSync(join(here.cwd, "plain"), "");
    for (const [program, reason] of [
      ["absent", "no such command"],
      ["./plain", "permission denied"],
    ]) {
      const ran = here.exec([...RUNPROOF, "run", "--session", "log", "--", program]);
      expect(ran).toMatchObject({ status: 127, stderr: `runproof: cannot start ${program}: ${reason}\n` });
    }
  });
});

describeIf(canShield, "Linux user namespaces", "where there can be no shield", () => {
  test("a system that refuses is named once, with the remedy, and a policy that needs one refuses", () => {
    const here = machine(ordinaryUser);
    const refusing = 'echo 1 >/proc/sys/user/max_user_namespaces; exec unshare --map-user=1000 --map-group=1000 "$@"';
    const ran = here.exec([
      "unshare",
      "-Ur",
      "sh",
      "-ec",
      refusing,
      "sh",
      ...here.runWords("true", ["--out", "open.json", "--check", "true"]),
    ]);
    expect(ran.status).toBe(0);
    expect(ran.stderr.match(/warning: .*/g)).toEqual([
      expect.stringMatching(/there is no shield.*--as USER.*--no-shield/),
    ]);
    expect(readdirSync(join(here.data, "inside"))).toEqual([]);

    here.run("true", ["--out", "shielded.json"]);
    writeFileSync(join(here.cwd, "policy.yml"), "shielded: true\n");
    const gate = (proof) => here.exec([...RUNPROOF, "gate", "--policy", "policy.yml", proof]);
    expect(gate("shielded.json")).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("could not read the key"),
    });
    expect(gate("open.json")).toMatchObject({
      status: 1,
      stdout: expect.stringContaining("could read the signing key"),
    });
  });

  test("RUNPROOF_HOME that holds the project is not hidden", () => {
    const here = machine(ordinaryUser);
    here.env.RUNPROOF_HOME = here.cwd;
    const ran = here.run("true");
    expect(ran).toMatchObject({ status: 0, stderr: expect.stringContaining("Give RUNPROOF_HOME its own folder") });
    expect(contextOf(ran).shielded).toBeUndefined();
  });
});

describeIf(canShield, "Linux user namespaces", "the library", () => {
  test("shields unless it is told not to", async () => {
    const key = join(ownHome().RUNPROOF_HOME, "signing-key.pem");
    vi.stubEnv("HOME", scratch());
    const check = (shield) => runChecks([`test -e ${key}`], { shield });
    expect(await check()).toMatchObject({ exitCode: 1, document: { context: { shielded: true } } });
    expect((await check(false)).exitCode).toBe(0);
  });
});

describe("any command", () => {
  test("keeps Node's debugger shut at SIGUSR1, which the agent could send", async () => {
    const here = machine({ words: [], own() {} });
    const child = spawn(RUNPROOF[0], [RUNPROOF[1], "watch"], { env: here.env });
    onTestFinished(() => child.kill("SIGKILL"));
    let said = "";
    child.stderr.on("data", (text) => {
      said += text;
    });
    await until(() => said !== "");
    child.kill("SIGUSR1");
    child.kill("SIGTERM");
    await new Promise((resolve) => child.on("close", resolve));
    expect(said).not.toContain("Debugger");
  });
});

test("the profile for macOS takes its paths as parameters", () => {
  const home = join(realpathSync(scratch()), 'a") (allow default');
  const standIn = join(home, "inside/run_1/stand-in");
  mkdirSync(standIn, { recursive: true });
  const args = seatbeltArguments({ homes: [home], hidden: [], readOnly: [process.execPath] }, standIn);
  const profile = args.at(-2);
  const paths = Object.fromEntries(args.slice(0, -3).map((arg) => /^-D(\w+)=(.*)/.exec(arg).slice(1)));
  const named = (rule) =>
    [
      ...profile
        .split("\n")
        .find((line) => line.startsWith(rule))
        .matchAll(/"(P\d+)"/g),
    ].map(([, name]) => paths[name]);
  expect(profile).not.toContain("/");
  expect(named("(deny file-read-data")).toEqual([home]);
  expect(named("(allow file-read-data")).toEqual([standIn]);
  expect(named("(deny file-write*")).toEqual([realpathSync(process.execPath), join(standIn, "trusted-keys")]);
});
