// What a team waits for: the hook, `blame` and `log`. And how large a statement is.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { appendFileSync, mkdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { measure, median } from "./measure.js";
import { table } from "./table.js";
import { CWD, writeWorkload } from "./workload.js";

const RUNPROOF = [process.execPath, fileURLToPath(new URL("../dist/runproof.js", import.meta.url))];
const DAY_MS = 86_400_000;
/** About 1 MB of log. */
const NEW_CALLS = 310;
const PROJECTS = 50;

/** A home, a clone that has run `init`, and a bare remote, all on the local disk. */
class Machine {
  constructor(folder) {
    mkdirSync(join(folder, "home"), { recursive: true });
    this.folder = realpathSync(folder);
    [this.home, this.clone] = [join(this.folder, "home"), join(this.folder, "shop")];
    this.env = { PATH: process.env.PATH, HOME: this.home };
    writeFileSync(join(this.home, ".gitconfig"), "[user]\nname = dev\nemail = dev@example.com\n");
    this.run(["git", "init", "-q", "--bare", "-b", "main", "remote.git"], this.folder);
    this.run(["git", "init", "-q", "-b", "main", "shop"], this.folder);
    this.git("remote", "add", "origin", "../remote.git");
    this.git("init", "-q", "--bare", "../plain.git");
    this.run([...RUNPROOF, "init"]);
    appendFileSync(join(this.clone, ".runproof/policy.yml"), "commands:\n  deny: [sudo]\n");
    this.commit();
    for (const remote of ["origin", "../plain.git"]) this.git("push", "-q", "--no-verify", remote, "main");
    this.git("checkout", "-qb", "work");
  }

  run([program, ...args], cwd = this.clone, env = {}) {
    return execFileSync(program, args, {
      cwd,
      env: { ...this.env, ...env },
      stdio: "pipe",
      maxBuffer: Infinity,
      encoding: "utf8",
    });
  }

  git(...args) {
    return this.run(["git", ...args]);
  }

  commit(at = Date.now()) {
    const date = `${Math.floor(at / 1000)} +0000`;
    this.git("add", "-A");
    this.run(["git", "commit", "-qm", "Work"], this.clone, { GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date });
  }

  /** What the hook adds to a push of the same commits. */
  push() {
    const plain = timed(this, ["git", "push", "-q", "--no-verify", "../plain.git", "work"]);
    const hooked = timed(this, ["git", "push", "-q", "origin", "work"]);
    return { wall: hooked.wall - plain.wall, cpu: hooked.cpu - plain.cpu };
  }

  statementBytes() {
    const [ref] = this.git("-C", "../remote.git", "for-each-ref", "--format=%(refname)", "refs/runproof").split("\n");
    const sizes = this.git("-C", "../remote.git", "ls-tree", "-r", "--format=%(objectsize)", ref).split("\n");
    return sizes.reduce((sum, size) => sum + Number(size), 0);
  }
}

const timed = ({ clone, home }, argv) =>
  measure({ argv: ["env", `--chdir=${clone}`, `HOME=${home}`, ...argv] }, dirname(home));

/** A log in Claude Code's format. */
class Session {
  id = randomUUID();

  constructor(machine, cwd = machine.clone) {
    Object.assign(this, { machine, cwd });
    this.log = join(machine.home, ".claude/projects", cwd.replace(/\W/g, "-"), `${this.id}.jsonl`);
    mkdirSync(dirname(this.log), { recursive: true });
  }

  /** Adds the calls of a workload, as if they had begun at this time. */
  add(workload, at) {
    let clock = at;
    const text = workload
      .replaceAll(CWD, this.cwd)
      .replace(/(?<="sessionId":")[^"]+/g, this.id)
      .replace(/(?<="timestamp":")[^"]+/g, () => new Date(clock++).toISOString());
    appendFileSync(this.log, text);
    return this;
  }

  call(name, input, at) {
    const id = `toolu_${randomUUID()}`;
    const records = [
      { role: "assistant", id, model: "claude-sonnet-4-5", content: [{ type: "tool_use", id, name, input }] },
      { role: "user", content: [{ type: "tool_result", tool_use_id: id, content: "ok" }] },
    ];
    const common = { parentUuid: null, sessionId: this.id, cwd: this.cwd, timestamp: new Date(at).toISOString() };
    for (const message of records)
      appendFileSync(this.log, `${JSON.stringify({ ...common, uuid: randomUUID(), type: message.role, message })}\n`);
  }

  /** Writes a new file, and logs that. */
  write(path, count, at = Date.now()) {
    const [file_path, content] = [join(this.cwd, path), codeOf(path, count)];
    this.call("Write", { file_path, content }, at);
    writeFileSync(file_path, content);
  }

  /** Adds lines to the end of a file, and logs that. */
  extend(path, name, count, at) {
    const file_path = join(this.cwd, path);
    const old_string = `${readFileSync(file_path, "utf8").split("\n").at(-2)}\n`;
    this.call("Edit", { file_path, old_string, new_string: old_string + codeOf(name, count) }, at);
    appendFileSync(file_path, codeOf(name, count));
  }
}

const codeOf = (name, count) =>
  Array.from({ length: count }, (_, n) => `export const value${n} = compute("${name}", ${n});\n`).join("");

const ms = (seconds) => Math.round(1000 * seconds);

function hook(folder, { logs, runs }) {
  const workload = (calls, seed) => readFileSync(writeWorkload(join(folder, "workload.jsonl"), calls, seed), "utf8");
  const elsewhere = (machine, n) => join(machine.folder, "projects", `project${n % PROJECTS}`);
  const cases = {
    "Of other projects": { cwdOf: elsewhere },
    "Of other projects, imported": { cwdOf: elsewhere, imported: true },
    "Of this project": { cwdOf: ({ clone }) => clone },
    "Of other projects; the new log ends one of 20 MB": { cwdOf: elsewhere, earlierCalls: 20 * NEW_CALLS },
  };
  const rows = Object.entries(cases).map(([name, { cwdOf, imported, earlierCalls }]) => {
    const machine = new Machine(join(folder, "hook"));
    for (let n = 0; n < PROJECTS; n++) mkdirSync(elsewhere(machine, n), { recursive: true });
    for (let n = 0; n < logs; n++)
      new Session(machine, cwdOf(machine, n)).add(workload(3, n + 1), Date.now() - ((logs - n) / logs) * 365 * DAY_MS);
    if (imported) machine.run([...RUNPROOF, "import", "--all"]);
    const long = earlierCalls && new Session(machine).add(workload(earlierCalls, logs + 1), Date.now() - 3_600_000);
    const [first, ...later] = Array.from({ length: 1 + runs }, (_, round) => {
      const session = long || new Session(machine);
      session.add(workload(NEW_CALLS, logs + 2 + round), Date.now() - 1000).write(`part${round}.js`, 100);
      machine.commit();
      return machine.push();
    });
    rmSync(machine.folder, { recursive: true });
    return [name, ms(first.wall), ms(median(later).wall), ms(median(later).cpu)];
  });
  return table([[`The hook, with ${logs} old logs`, "First push ms", "Later pushes ms", "Their CPU ms"], ...rows]);
}

/** Each commit has its own session, which writes a file and adds to one that they all share. */
function generatedHistory(folder, commits) {
  const machine = new Machine(join(folder, "history"));
  writeFileSync(join(machine.clone, "shared.js"), codeOf("start", 1));
  for (let n = 0; n < commits; n++) {
    const [session, at] = [new Session(machine), Date.now() - (commits - n) * 3_600_000];
    session.add(readFileSync(writeWorkload(join(folder, "workload.jsonl"), 30, n + 1), "utf8"), at - 60_000);
    session.write(`part${n}.js`, 100, at - 2000);
    session.extend("shared.js", `shared${n}`, 5, at - 1000);
    machine.commit(at);
  }
  return machine;
}

function history(folder, { history: given, commits, runs }) {
  const machine = given
    ? { clone: join(given, "clone"), home: join(given, "home") }
    : generatedHistory(folder, commits);
  const git = (...args) => execFileSync("git", args, { cwd: machine.clone, encoding: "utf8" }).trim().split("\n");
  const changes = git("log", "--format=", "--name-only");
  const timesOf = (path) => changes.filter((one) => one === path).length;
  const [[file]] = git("ls-tree", "-r", "--name-only", "HEAD")
    .map((path) => [path, timesOf(path)])
    .sort((a, b) => b[1] - a[1]);
  const row = (name, argv) => {
    const { wall, cpu } = median(Array.from({ length: runs }, () => timed(machine, argv)));
    return [name, ms(wall), ms(cpu)];
  };
  const log = [...RUNPROOF, "log", "--json", "HEAD"];
  const cold = timed(machine, log);
  const range = `${git("rev-list", "--first-parent", "HEAD").at(-1)}..HEAD`;
  const report = timed(machine, [...RUNPROOF, "report", range, "--offline", "--out", join(folder, "range.html")]);
  return table([
    [`A history of ${git("rev-list", "--count", "HEAD")} commits`, "Wall ms", "CPU ms"],
    ["`runproof log`, the first time", ms(cold.wall), ms(cold.cpu)],
    row("`runproof log`", log),
    row(`\`git blame ${file}\``, ["git", "blame", file]),
    row(`\`runproof blame ${file}\``, [...RUNPROOF, "blame", file]),
    ["`runproof report` of all the commits", ms(report.wall), ms(report.cpu)],
  ]);
}

export function statementSizes(folder) {
  const [plain, withGenerated] = [false, true].map((generates) => {
    const machine = new Machine(join(folder, `size-${generates}`));
    const session = new Session(machine);
    for (let n = 0; n < 20; n++) session.write(`part${n}.js`, 50);
    if (generates) {
      session.call("Bash", { command: "node generate.js > generated.js" }, Date.now());
      writeFileSync(join(machine.clone, "generated.js"), codeOf("generated", 50_000));
    }
    machine.commit();
    machine.push();
    return machine.statementBytes();
  });
  return table([
    ["A statement", "Bytes"],
    ["For 1,000 agent lines in 20 files", plain],
    ["What a generated file of 50,000 lines adds", withGenerated - plain],
  ]);
}

export const team = (folder, options) =>
  [hook, history, statementSizes].map((part) => part(folder, options)).join("\n\n");
