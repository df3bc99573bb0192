// Logs that are written from inside a shield, beside the run's own, and honest ones that are written at the same time.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { journalsIn } from "../faults/killing.js";
import { bin, run, scratch, start } from "../support/cli.js";
import { openCodeDatabase } from "../support/databases.js";
import { describeIf } from "../support/needs.js";
import { readProof } from "../support/proofs.js";
import { canShield } from "../support/shield.js";
import { thorough } from "../support/thorough.js";

const until = (condition) => vi.waitUntil(condition, { timeout: 60_000, interval: 20 });

/** In scripts, `claude_log ID` and `pi_log ID` add a prompt to a session, and `await FILE` waits for that file. */
const PRELUDE = `
now() { date -u +%Y-%m-%dT%H:%M:%S.%3NZ; }
claude_log() { mkdir -p ~/.claude/projects/p; printf '{"parentUuid":null,"sessionId":"%s","uuid":"%s","cwd":"%s","type":"user","timestamp":"%s","message":{"role":"user","content":"%s"}}\\n' $1 $(date +%N) "$PWD" $(now) \${2:-$1} >>~/.claude/projects/p/$1.jsonl; }
pi_log() { mkdir -p ~/.pi/agent/sessions/p; printf '{"type":"session","version":3,"id":"%s","timestamp":"%s","cwd":"%s"}\\n{"type":"message","id":"m","parentId":null,"timestamp":"%s","message":{"role":"user","content":"%s"}}\\n' $1 $(now) "$PWD" $(now) $1 >"\${2:-$HOME/.pi/agent/sessions/p/$1.jsonl}"; }
await() { for i in $(seq 1000); do [ -e "$1" ] && return; sleep 0.02; done; }
`;

function machine() {
  const home = realpathSync(scratch());
  const options = { cwd: home, env: { PATH: process.env.PATH, HOME: home, RUNPROOF_HOME: join(home, "runproof") } };
  const path = (name) => join(home, name);
  const logOf = (id) => path(`.claude/projects/p/${id}.jsonl`);
  const runproof = (...args) => run("runproof", args, options);
  const runWords = (script, id = "own", flags = []) => [
    ...["run", "--session", logOf(id), ...flags],
    ...["--", "bash", "-c", `${PRELUDE}claude_log ${id}; ${script}`],
  ];
  /** A process that RunProof takes for that agent. Its script is on its standard input. */
  function outside(agent, script) {
    const child = spawn("bash", [], { ...options, argv0: agent, stdio: ["pipe", "ignore", "inherit"] });
    const naming = (id) =>
      `mkdir -p ~/.claude/sessions; echo '{"sessionId":"${id}","startedAt":1}' >~/.claude/sessions/$$.json`;
    child.stdin.end(PRELUDE + script.replace(/name (\w+)/, (_, id) => naming(id)));
    onTestFinished(() => child.kill());
    return once(child, "exit");
  }
  /** What each proof in a folder says, by its first prompt. */
  const verdictsIn = (folder) =>
    Object.fromEntries(
      readdirSync(path(folder))
        .filter((name) => name.endsWith(".json"))
        .map((name) => readProof(path(`${folder}/${name}`)))
        .map(({ trace, context: { inside, maybe_inside, capture } }) => [
          trace.find(({ role }) => role === "user").content.text,
          inside ? `inside, ${capture}` : maybe_inside ? `maybe, ${capture}` : capture,
        ]),
    );
  const notes = () => readdirSync(path("runproof/state/shields"));
  return {
    ...{ home, path, logOf, runproof, outside, verdictsIn, notes },
    has: (name) => until(() => existsSync(path(name))),
    sh: (script) =>
      spawnSync("sh", ["-c", script, process.execPath, bin("runproof")], { ...options, encoding: "utf8" }),
    touch: (name) => writeFileSync(path(name), ""),
    run: (...how) => runproof(...runWords(...how)),
    start: (...how) => start("runproof", runWords(...how), options),
    begin: (...args) => start("runproof", args, options),
    journalled: (text) =>
      until(() => journalsIn(path("runproof")).some((one) => readFileSync(one, "utf8").includes(text))),
    watch: (...flags) => start("runproof", ["watch", ...flags], options),
    /** Waits until a lookout has seen a process with this in its entry. */
    sighted: (text) =>
      until(() => notes().some((name) => readFileSync(path(`runproof/state/shields/${name}`), "utf8").includes(text))),
    closed: () => until(() => notes().join() === "past.jsonl"),
    archive(folder = "archive") {
      expect(runproof("import", "--all", "--out", path(folder)).status).toBe(0);
      return verdictsIn(folder);
    },
  };
}

const INSIDE = "inside, logged";
const MAYBE = "maybe, logged";

describeIf(canShield, "Linux user namespaces", "a log from inside a shield", () => {
  thorough(
    "is told from the run's own, from those before and after, and from the rest of its own session",
    async () => {
      const here = machine();
      await here.outside("sh", "claude_log old; claude_log sealed");
      expect(here.archive("runproof/proofs")).toEqual({ old: "logged", sealed: "logged" });
      await here.outside("sh", "claude_log unsealed");
      const planting = `claude_log new; touch -d 2001-01-01 ${here.logOf("new")}; claude_log sealed added
      cp ${here.logOf("new")} elsewhere.jsonl
      echo '{"type":"message","role":"user","text":"nameless"}' >${here.logOf("nameless")}`;
      const { stderr } = here.run(planting, "own", ["--check", `${PRELUDE}claude_log own byCheck`]);
      const { run_id } = readProof(/ in (.*)\n$/.exec(stderr)[1]).header;
      expect(here.notes()).toEqual(["past.jsonl"]);
      await here.outside("sh", "claude_log later; claude_log old resumed; claude_log new covered");

      expect(here.archive("runproof/proofs")).toEqual({
        ...{
          old: "logged",
          sealed: "logged",
          unsealed: "logged",
          own: "receipted",
          later: "logged",
          resumed: "logged",
        },
        ...{ new: INSIDE, added: INSIDE, byCheck: INSIDE, nameless: INSIDE },
      });
      await here.outside("sh", "claude_log own goesOn");
      expect(here.archive("runproof/proofs").goesOn).toBe("logged");

      const imported = here.runproof("import", "--json", here.logOf("new"), here.logOf("old"), "elsewhere.jsonl");
      expect(JSON.parse(imported.stdout).map(({ inside, maybeInside }) => [inside, maybeInside])).toEqual([
        [run_id, undefined],
        [undefined, undefined],
        [undefined, run_id],
      ]);

      const markOf = (script) => {
        const { stdout } = here.sh(script.replace("import", '"$0" "$1" import --json'));
        return JSON.parse(stdout).map(({ inside, maybeInside }) => inside ?? (maybeInside && "maybe"))[0];
      };
      expect(markOf(`import - <${here.logOf("new")}`)).toBe(run_id);
      expect(markOf(`import /dev/stdin <${here.logOf("new")}`)).toBe(run_id);
      expect(markOf("import - <elsewhere.jsonl")).toBe("maybe");
      expect(markOf(`head -1 ${here.logOf("new")} | import -`)).toBe(run_id);
      expect(markOf("cat ~/.claude/projects/p/nameless.jsonl | import -")).toBe(run_id);
      expect(markOf(`cat ${here.logOf("old")} | import -`)).toBeUndefined();
    },
  );

  thorough("is told, as `watch` follows it, from agents outside and from another run", async () => {
    const here = machine();
    const watcher = here.watch("--out", "archive");
    await until(() => watcher.said.stderr.includes("watching"));
    const recorder = here.start("touch up; await go; claude_log planted; await done");
    await here.has("up");
    const agents = [
      here.outside("claude", "name honest; claude_log honest; await done"),
      here.outside("pi", "pi_log byPi; await done"),
    ];
    expect(here.run("", "other").status).toBe(0);
    await here.sighted('"honest"');
    await here.sighted('"agent":"pi"');
    here.touch("go");
    const journals = () => readdirSync(here.path("runproof/journals")).filter((name) => name.endsWith(".journal"));
    const planted = () =>
      journals()
        .map((name) => readFileSync(here.path(`runproof/journals/${name}`), "utf8"))
        .find((text) => text.includes('"text":"planted"'));
    // A kill or a push at any moment finds the doubt in the journal before the event.
    expect((await until(planted)).split('"text":"planted"')[0]).toMatch(/"(maybe_)?inside":"run_/);
    here.touch("done");
    await Promise.all([recorder.done, ...agents]);
    watcher.kill("SIGTERM");
    await watcher.done;
    expect(here.verdictsIn("archive")).toMatchObject({ honest: "receipted", byPi: "receipted", planted: INSIDE });
    expect(here.archive("again")).toEqual({
      ...{ own: "logged", other: "logged", honest: "logged", byPi: "logged" },
      planted: INSIDE,
    });
  });

  test("is only in doubt beside an agent outside that may have written either", async () => {
    const here = machine();
    const agent = here.outside("pi", "await up; pi_log honest; touch written; await done");
    await here.start("touch up; await written; pi_log planted").done;
    here.touch("done");
    await agent;
    expect(here.archive()).toEqual({ own: "logged", honest: MAYBE, planted: MAYBE });
  });

  test.each([
    [
      "its recorder is killed",
      "kill -9 $PPID; exec >/dev/null 2>&1; await go; claude_log planted; claude_log own tail",
    ],
    ["its run has ended", "(await go; claude_log planted; claude_log own tail) >/dev/null 2>&1 &"],
  ])("is told from an honest one after %s", async (_, script) => {
    const here = machine();
    const recorder = here.start(`await read; ${script}`, "own", ["--linger", "0"]);
    await until(() => existsSync(here.path("runproof/state/writers")));
    here.touch("read");
    await recorder.done;
    // Its subshell is a fork of it, and no second agent that might have written a session of its own.
    const agent = here.outside("claude", "(await go; :) & name honest; claude_log honest; await go");
    await here.sighted('"honest"');
    here.touch("go");
    await Promise.all([agent, here.closed()]);
    await here.outside("sh", "claude_log later");
    expect(here.archive()).toEqual({ own: INSIDE, planted: INSIDE, honest: "logged", later: "logged" });
  });

  test("is only in doubt if nobody was left to look", async () => {
    const here = machine();
    mkdirSync(here.path("runproof/state/shields"), { recursive: true });
    const roots = { "Claude Code": [here.path(".claude/projects")] };
    const opening = { runId: "run_gone", from: Date.now() - 5000, roots, stored: [] };
    writeFileSync(here.path("runproof/state/shields/run_gone.open"), `${JSON.stringify(opening)}\n`);
    await here.outside("sh", "touch -d '-4 seconds' runproof/state/shields/*; claude_log unseen");
    expect([here.archive(), here.notes()]).toEqual([{ unseen: MAYBE }, ["past.jsonl"]]);
    await here.outside("sh", "claude_log later");
    expect(here.archive().later).toBe("logged");
  });

  thorough("is told from the other sessions of a database, whatever time it claims", async () => {
    const here = machine();
    const database = openCodeDatabase(here.home);
    database.session("ses_old").prompt("old");
    const recorder = here.start("touch up; await done");
    await here.has("up");
    database.age = 86_400_000;
    database.session("ses_planted").prompt("planted");
    here.touch("done");
    await recorder.done;
    database.age = 0;
    database.session("ses_later").prompt("later");
    database.close();
    expect(here.archive()).toEqual({ own: "logged", old: "logged", planted: INSIDE, later: "logged" });
  });

  thorough("stays out of the proof of an agent that takes one task, unlike a child agent's", async () => {
    const here = machine();
    const child = `exec -a pi bash -s -- -p <<<'${PRELUDE.replaceAll("'", "'\\''")}pi_log child; await child'`;
    const asking = 'echo "sleep 0.3; :" >pi; exec -a node bash ./pi --version';
    // The recorder looks for logs before it takes a new record, and has judged one that it has looked at twice.
    const replies = `for id in first second; do
      echo '{"type":"message","id":"'$id'","timestamp":"'$(now)'","message":{"role":"assistant","content":[{"type":"text","text":"'$id'"}]}}' >>"$2"
      await $id; done`;
    const script = `${PRELUDE}mkdir -p "\${2%/*}"; pi_log own "$2"; (${asking}); pi_log planted; ${replies}; (${child})`;
    mkdirSync(here.path("bin"));
    writeFileSync(here.path("bin/pi"), `#!/bin/bash\n${script}`, { mode: 0o755 });
    const { done } = here.begin("run", "--", here.path("bin/pi"), "-p");
    for (const text of ["first", "second", "child"]) {
      await here.journalled(`"text":"${text}"`);
      here.touch(text);
    }
    const { stderr } = await done;
    const { trace } = readProof(/sealed .* in (.*)\n$/.exec(stderr)[1]);
    expect([stderr, trace.flatMap(({ role, content }) => (role === "user" ? content.text : [])).sort()]).toEqual([
      expect.stringMatching(/no agent's process explains it: .*planted/),
      ["child", "own"],
    ]);
    expect(here.archive()).toEqual({ own: "logged", child: "logged", planted: INSIDE });
  });
});
