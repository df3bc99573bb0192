// Node has no `flock`. Each contender leaves a marker of its own and then looks for others, so two can never both
// win, and the marker of a killed process is simply removed: nothing has to be taken over.
import { readdirSync, rmSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isAbandoned, leaveMarker } from "./lock-marker.ts";

const ATTEMPTS = 12;
/** Saves a program with many runs from asking after each of its own. */
const held = new Set<string>();

export interface Lock {
  /** Whether its last holder ended without releasing it. */
  wasAbandoned?: boolean;
  release(): void;
}

const prefixOf = (path: string): string => `.${basename(path).slice(-100)}.lock-`;

/** Locks a path without looking for rivals, which is enough if nobody else knows of it yet. */
export function lockNew(path: string): Lock & { marker: string } {
  const { name, remove } = leaveMarker(dirname(path), prefixOf(path));
  held.add(path);
  return {
    marker: name,
    release() {
      held.delete(path);
      remove();
    },
  };
}

/** As `tryLock`, but it waits for a holder that is about to finish. */
export async function lock(path: string): Promise<Lock | undefined> {
  for (let attempt = 1; ; attempt++) {
    const taken = await tryLock(path);
    if (taken || attempt === ATTEMPTS) return taken;
    await sleep(Math.random() * 30);
  }
}

/**
 * Locks a path against other users of this function. Undefined if one of them holds it. Rejects, saying what to do, if
 * a holder has long been silent and there is no telling whether it has ended.
 */
export async function tryLock(path: string): Promise<Lock | undefined> {
  const folder = dirname(path);
  const prefix = prefixOf(path);
  for (let wasAbandoned = false; !held.has(path); wasAbandoned = true) {
    const own = lockNew(path);
    let rivals: string[] | undefined;
    try {
      rivals = readdirSync(folder).filter((name) => name.startsWith(prefix) && name !== own.marker);
    } finally {
      // Stepping back before asking after them lets one of two contenders that saw each other win.
      if (rivals?.length !== 0) own.release();
    }
    if (rivals.length === 0) return { ...own, wasAbandoned };
    for (const name of rivals) {
      if (!(await isAbandoned(join(folder, name), name.slice(prefix.length)))) return undefined;
      rmSync(join(folder, name), { force: true });
    }
  }
  return undefined;
}
