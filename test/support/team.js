// A bare remote and people with clones of it, each with a home of their own.
import { spawnSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { appendFileSync, mkdirSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { bin, jsonl, scratch } from "./cli.js";

export class Team {
  constructor(folder = scratch()) {
    this.folder = realpathSync(folder);
    this.remote = join(this.folder, "remote.git");
    mkdirSync(join(this.folder, "bin"));
    symlinkSync(bin("runproof"), join(this.folder, "bin/runproof"));
    spawnSync("git", ["init", "-q", "--bare", "-b", "main", this.remote]);
  }

  /** Someone new, with a fresh clone. */
  person(name) {
    return new Person(this, name);
  }
}

class Person {
  constructor(team, name) {
    this.home = join(team.folder, `${name}-home`);
    this.clone = join(team.folder, name, "shop");
    this.env = { PATH: `${join(team.folder, "bin")}:${process.env.PATH}`, HOME: this.home };
    mkdirSync(this.home);
    const settings = `[user]\nname = ${name}\nemail = ${name}@example.com\n[init]\ndefaultBranch = main\n`;
    writeFileSync(join(this.home, ".gitconfig"), settings);
    this.sh(`git clone -q ${team.remote} ${this.clone}`, { cwd: team.folder });
  }

  /** Makes what follows seem to happen at this time, in Unix milliseconds: commits, and agents' calls. */
  at(time) {
    this.time = time;
    this.env.GIT_AUTHOR_DATE = this.env.GIT_COMMITTER_DATE = `${Math.floor(time / 1000)} +0000`;
    return this;
  }

  /** Runs a shell command in the clone: `{ status, stdout, stderr }`. */
  try(command, options) {
    return spawnSync("bash", ["-ec", command], { cwd: this.clone, env: this.env, encoding: "utf8", ...options });
  }

  /** The same, for one that must succeed. Gives its output. */
  sh(command, options) {
    const { status, stdout, stderr } = this.try(command, options);
    if (status !== 0) throw new Error(`${command} exited with ${status}:\n${stdout}${stderr}`);
    return stdout.trimEnd();
  }

  json(command) {
    return JSON.parse(this.try(`runproof ${command} --json`).stdout);
  }

  write(path, text) {
    mkdirSync(dirname(resolve(this.clone, path)), { recursive: true });
    writeFileSync(resolve(this.clone, path), text);
  }

  /** Commits everything, and gives the commit's id. */
  commit(subject) {
    return this.sh(`git add -A && git commit -qm '${subject}' && git rev-parse HEAD`);
  }

  /** A session in Claude Code's format, whose calls really happen. */
  session(prompt = "Do the task", cwd = this.clone) {
    return new Session(this, prompt, cwd);
  }
}

class Session {
  id = randomUUID();

  constructor(person, prompt, cwd) {
    Object.assign(this, { person, cwd });
    this.log = join(person.home, ".claude/projects", cwd.replace(/\W/g, "-"), `${this.id}.jsonl`);
    mkdirSync(dirname(this.log), { recursive: true });
    this.ask(prompt);
  }

  #add(role, content, more) {
    const timestamp = new Date(this.person.time ?? Date.now()).toISOString();
    const message = { role, content, ...(role === "assistant" && { id: randomUUID(), model: "claude-test" }) };
    const record = { parentUuid: null, sessionId: this.id, uuid: randomUUID(), cwd: this.cwd, type: role, timestamp };
    appendFileSync(this.log, jsonl([{ ...record, ...this.fields, message, ...more }]));
  }

  ask(prompt) {
    this.#add("user", prompt);
    return this;
  }

  /** `work` does it, once the call is in the log, and gives its result. */
  call(name, input, work = () => ({})) {
    const id = `toolu_${randomUUID()}`;
    this.#add("assistant", [
      { type: "text", text: "On it." },
      { type: "tool_use", id, name, input },
    ]);
    const { content = "ok", failed = false, ...more } = work() ?? {};
    this.#add("user", [{ type: "tool_result", tool_use_id: id, content, is_error: failed }], more);
    return this;
  }

  write(path, content) {
    const file_path = resolve(this.cwd, path);
    return this.call("Write", { file_path, content }, () => this.person.write(file_path, content));
  }

  edit(path, old_string, new_string) {
    const file_path = resolve(this.cwd, path);
    const edited = () => readFileSync(file_path, "utf8").replaceAll(old_string, () => new_string);
    return this.call("Edit", { file_path, old_string, new_string }, () => writeFileSync(file_path, edited()));
  }

  read(path) {
    const file_path = resolve(this.cwd, path);
    const lines = readFileSync(file_path, "utf8").split("\n");
    return this.call("Read", { file_path }, () => ({
      content: lines.map((line, at) => `${at + 1}\t${line}`).join("\n"),
    }));
  }

  bash(command) {
    return this.call("Bash", { command }, () => {
      const { status, stdout, stderr } = this.person.try(command, { cwd: this.cwd });
      this.said = stdout + stderr;
      if (status !== 0) return { content: `Exit code ${status}\n${this.said}`, failed: true };
      return { content: this.said, toolUseResult: { stdout, stderr, interrupted: false } };
    });
  }
}
