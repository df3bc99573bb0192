// Node has no `flock`. Each contender writes a marker of its own and then looks for others, so two can never both
// win, and the marker of a killed process is simply ignored: nothing has to be taken over.
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "../errors.ts";

const ATTEMPTS = 12;
const held = new Set<string>();

export interface Lock {
  release(): void;
}

/** Locks a path against other users of this function. Undefined if one of them holds it. */
export async function lock(path: string): Promise<Lock | undefined> {
  for (let attempt = 1; ; attempt++) {
    const taken = tryLock(path);
    if (taken || attempt === ATTEMPTS) return taken;
    // Contenders that saw each other have all stepped back.
    await sleep(Math.random() * 30);
  }
}

export function tryLock(path: string): Lock | undefined {
  const folder = dirname(path);
  const prefix = `.${basename(path).slice(-100)}.lock-`;
  const own = `${prefix}${process.pid}-${randomBytes(4).toString("hex")}`;
  const release = (): void => {
    held.delete(own);
    rmSync(join(folder, own), { force: true });
  };
  writeFileSync(join(folder, own), "", { mode: 0o600 });
  for (const name of readdirSync(folder)) {
    if (!name.startsWith(prefix) || name === own) continue;
    const pid = Number.parseInt(name.slice(prefix.length), 10);
    if (pid === process.pid ? held.has(name) : isRunning(pid)) {
      release();
      return undefined;
    }
    rmSync(join(folder, name), { force: true });
  }
  held.add(own);
  return { release };
}

function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
    // Where nothing reaps orphans, as in many containers, a killed process stays listed.
    return process.platform !== "linux" || !/\) Z [^)]*$/.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}
