// Where a command's compiled code is kept. It runs with the user's authority, so it is taken only from a file of the
// user's own, in a folder that a shield hides.
import { statSync } from "node:fs";
import { homePaths } from "../folders.ts";
import { readCache, removeIdleCaches, writeCache } from "./files.ts";

export interface CodeFile {
  read(): Buffer | undefined;
  write(bytes: Uint8Array): void;
}

/** None where this user keeps nothing, as in a job that only verifies or under `sudo`: no folder is made for it. */
export function codeFileOf(command: string): CodeFile | undefined {
  const { state, trust } = homePaths();
  const kept = statSync(state, { throwIfNoEntry: false }) ?? statSync(trust, { throwIfNoEntry: false });
  if (!kept || kept.uid !== (process.geteuid?.() ?? kept.uid)) return undefined;
  const name = `${command}-${process.version}.code`;
  return {
    read: () => readCache(name),
    write(bytes) {
      writeCache(name, bytes);
      try {
        removeIdleCaches();
      } catch {}
    },
  };
}
