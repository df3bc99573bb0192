// Installs the real agents that the tests drive, and a Node.js for them, in .cache/agents. Name some to install only those.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { AGENTS, NODE_FOLDER } from "../test/support/agents/agents.js";
import { installPinned } from "./install-pinned.js";

if (!existsSync(`${NODE_FOLDER}/bin/node`)) {
  execFileSync("micromamba", ["create", "-y", "-q", "-p", NODE_FOLDER, "-c", "conda-forge", "nodejs=24"], {
    stdio: "inherit",
  });
}
process.env.PATH = `${NODE_FOLDER}/bin:${process.env.PATH}`;

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(AGENTS);
for (const { bin, package: pinned } of names.map((name) => AGENTS[name])) {
  installPinned(`agents/${bin}`, Object.fromEntries([pinned]));
}
