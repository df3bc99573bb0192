// A person whose agent runs inside a shield, and does there what the test tells it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/** It runs an errand each time that it is told to, through two named pipes, and ends when there is none. */
const AGENT = `echo ready
while read -r _ <~/go && [ -s ~/errand ]; do bash -e ~/errand >~/stdout 2>~/stderr </dev/null; echo $? >~/done; done`;

/**
 * `session` is the agent's log. `inside` runs a command, in a call that the log shows as `./errand`.
 * `recorder` gives the words that go before the agent's own.
 */
export async function shieldedAgent(person, { recorder, env } = {}) {
  const session = person.session();
  const inHome = (name) => join(person.home, name);
  writeFileSync(session.log, "");
  person.sh("rm -f ~/go ~/done; mkfifo ~/go ~/done");
  const [program, ...args] = recorder?.(session.log) ?? ["runproof", "run", "--session", session.log, "--"];
  const options = { cwd: person.clone, env: { ...person.env, ...env }, detached: true };
  const child = spawn(program, [...args, "bash", "-c", AGENT], options);
  const exited = once(child, "exit");
  onTestFinished(() => {
    try {
      process.kill(-child.pid, "SIGKILL");
    } catch {
      // All of its group has ended.
    }
  });
  await once(child.stdout, "data");
  session.ask("Go");

  function inside(command) {
    writeFileSync(inHome("errand"), command);
    let status;
    session.call("Bash", { command: "./errand" }, () => {
      status = Number(person.sh("echo >~/go; cat ~/done", { timeout: 60_000 }));
    });
    return { status, stdout: readFileSync(inHome("stdout"), "utf8"), stderr: readFileSync(inHome("stderr"), "utf8") };
  }

  /** Resolves to the recorder's exit status. */
  async function end() {
    person.sh(": >~/errand; echo >~/go", { timeout: 60_000 });
    return (await exited)[0];
  }

  return { session, child, inside, end };
}
