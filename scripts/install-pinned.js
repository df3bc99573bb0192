import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** Installs `{ name: version }` in `.cache/NAME`, apart from our own dependencies, unless already there. */
export function installPinned(name, dependencies, flags = []) {
  const folder = fileURLToPath(new URL(`../.cache/${name}`, import.meta.url));
  const manifest = JSON.stringify({ private: true, type: "module", dependencies });
  const installed = join(folder, "installed.json"); // written last, so that an install that was cut off is repeated
  if (existsSync(installed) && readFileSync(installed, "utf8") === manifest) return folder;

  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "package.json"), manifest);
  execFileSync("npm", ["install", "--prefix", folder, "--no-audit", "--no-fund", ...flags], {
    stdio: ["ignore", process.stderr, process.stderr],
  });
  writeFileSync(installed, manifest);
  return folder;
}
