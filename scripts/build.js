// Builds dist/, first installing the build's own tools where they are missing, as on a fresh clone.
import { execSync } from "node:child_process";
import { existsSync } from "node:fs";

if (!existsSync("node_modules/tsdown")) {
  // The flags undo what `npm install --global <git url>` passes down to this script.
  execSync("npm ci --global=false --prefix . --include=dev --ignore-scripts --no-audit --no-fund", {
    stdio: ["ignore", process.stderr, process.stderr],
  });
}
const { build } = await import("tsdown");
await build();
