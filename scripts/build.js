// Builds dist/, first installing the build's own tools where they are missing, as on a fresh clone.
import { execSync } from "node:child_process";
import { existsSync, readdirSync, realpathSync, renameSync, unlinkSync } from "node:fs";
import { join } from "node:path";

/**
 * For `npm install --global <git url>`, npm prepares a temporary clone with a second `npm install`, which inherits
 * `--global`. That one sets the real installation aside and links the clone in its place, which would leave a
 * dangling link and no commands. This puts the real one back.
 */
function undoLinkToTemporaryClone() {
  const { _PACOTE_NO_PREPARE_: preparingClone, npm_config_global_prefix: prefix } = process.env;
  if (!preparingClone || !prefix) return;
  const modules = join(prefix, process.platform === "win32" ? "" : "lib", "node_modules");
  const link = join(modules, "runproof");
  if (!existsSync(link) || realpathSync(link) !== process.cwd()) return;
  const setAside = readdirSync(modules).find((name) => name.startsWith(".runproof-"));
  unlinkSync(link);
  renameSync(join(modules, setAside), link);
}

undoLinkToTemporaryClone();
if (!existsSync("node_modules/tsdown")) {
  // The flags undo what `npm install --global` and `npm pack --dry-run` pass down to this script.
  execSync("npm ci --global=false --dry-run=false --prefix . --include=dev --ignore-scripts --no-audit --no-fund", {
    stdio: ["ignore", process.stderr, process.stderr],
  });
}
const { build } = await import("tsdown");
await build({ logLevel: "warn" });
const { buildPage } = await import("../web/build.js");
await buildPage();
