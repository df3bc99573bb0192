// Where the caches are. All in them can be worked out again, so each build of RunProof keeps its own.
import { readdirSync, rmSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { sha256 } from "#platform";
import manifest from "../../package.json" with { type: "json" };
import { homePaths, makePrivateFolder } from "../store/folders.ts";

const KEPT_MS = 7 * 86_400_000;

/** The bundler names this file after a hash of its code, and of all that it imports. */
const BUILD = sha256(`${manifest.version} ${basename(import.meta.url)}`).slice(0, 12);

const cacheFolder = (): string => makePrivateFolder(join(homePaths().state, "cache"));

export const cachePath = (name: string): string => join(cacheFolder(), `${BUILD}-${name}`);

/** Another build may still be in use here, so its caches go only once they are idle. */
export function removeOldCaches(): void {
  for (const name of readdirSync(cacheFolder()).filter((name) => !name.startsWith(BUILD))) {
    const path = join(cacheFolder(), name);
    const usedAt = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Date.now() - usedAt > KEPT_MS) rmSync(path, { force: true });
  }
}
