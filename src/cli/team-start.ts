// Runs `team-commands.ts` with the code that V8 compiled for it last time. Loading and compiling would otherwise take
// a third of the hook's time. Node.js has such a cache of its own only from version 22.
import { readFileSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { Script } from "node:vm";
import { cachePath, readCache, writeCache } from "../store/cache/files.ts";

const RENEW_MS = 3_600_000;

const filename = fileURLToPath(new URL("./team-commands.cjs", import.meta.url));
// V8 checks only the length of the source that its cache was made from.
const name = `${process.argv[2]}-${process.version}-${statSync(filename).mtimeMs}.code`;
const cachedData = readCache(name);
const source = `(function (exports, require, __filename, __dirname) {${readFileSync(filename, "utf8")}\n})`;
const script = new Script(source, { filename, cachedData });

// By the end, it also holds the functions that this run has used. An earlier run may have had little to do.
if (!cachedData || script.cachedDataRejected || Date.now() - statSync(cachePath(name)).mtimeMs > RENEW_MS)
  process.once("exit", (status) => void (status === 0 && writeCache(name, script.createCachedData())));
script.runInThisContext()({}, createRequire(filename), filename, dirname(filename));
