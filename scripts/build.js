// Builds dist/, first installing the build's own tools where they are missing, as on a fresh clone.
import { execSync } from "node:child_process";
import { existsSync, realpathSync } from "node:fs";
import { join, sep } from "node:path";

const real = (path) => existsSync(path) && realpathSync(path);

/** Where npm keeps its own data, as `npm help cache` documents. */
const npmsData = real(join(process.env.npm_config_cache ?? "", "_cacache"));

/** To install from a git URL, npm makes a temporary clone there, and runs this script in it twice. */
const isTemporaryClone = npmsData && process.cwd().startsWith(npmsData + sep);

/** Asked to do so globally, npm 10 and 11 link that clone in the package's place, delete it, and report success. */
function isLinkedGlobally() {
  const modules = execSync("npm root --global", { encoding: "utf8" }).trim();
  return real(join(modules, "runproof")) === real(".");
}

async function buildAll() {
  if (!existsSync("node_modules/tsdown")) {
    // These undo what `npm install --global` and `npm pack --dry-run` pass down to this script.
    const here = "--global=false --location=project --dry-run=false --prefix .";
    execSync(`npm ci ${here} --include=dev --ignore-scripts --no-audit --no-fund`, {
      stdio: ["ignore", process.stderr, process.stderr],
    });
  }
  const { build } = await import("tsdown");
  await build({ logLevel: "warn" });
  const { buildPage } = await import("../web/build.js");
  await buildPage();
}

if (isTemporaryClone && isLinkedGlobally()) {
  process.exitCode = 1;
  console.error(`This npm cannot install RunProof globally from git, and has removed any earlier global install of it.
Pack it first, with the same URL:

  npm pack --allow-git=all git+URL && npm install --global ./runproof-*.tgz
`);
} else if (!isTemporaryClone || !existsSync("dist")) await buildAll();
