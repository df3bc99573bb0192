// Copies the sources to a folder, and installs there the few packages that the gate imports, as the lock file pins them.
import { execSync } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const PACKAGES = ["@noble/ed25519", "commander", "env-paths", "fzstd", "ignore", "unbash", "yaml"];

const [root, folder] = [join(import.meta.dirname, "../.."), process.argv[2]];
for (const path of ["src", "scripts/action", "package-lock.json"])
  cpSync(join(root, path), join(folder, path), { recursive: true });

const { name, version, type, imports, dependencies: all } = JSON.parse(readFileSync(join(root, "package.json")));
const dependencies = Object.fromEntries(PACKAGES.map((one) => [one, all[one]]));
writeFileSync(join(folder, "package.json"), JSON.stringify({ name, version, type, imports, dependencies }));
execSync("npm ci --ignore-scripts --prefer-offline --no-audit --no-fund", { cwd: folder, stdio: "inherit" });
