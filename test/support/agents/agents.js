// The real agents. Each file in real/ pins a package, points it at the mock model, and spells its tool calls.
import { readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const here = fileURLToPath(new URL(".", import.meta.url));
const modules = await Promise.all(readdirSync(join(here, "real")).map((name) => import(join(here, "real", name))));

export const AGENTS = Object.assign({}, ...modules.map((module) => module.default));

const installed = resolve(process.env.RUNPROOF_TEST_AGENTS ?? join(here, "../../../.cache/agents"));

/** Most agents need a newer Node.js than RunProof does. */
export const NODE_FOLDER = join(installed, "node");

export const binFolderOf = ({ bin }) => join(installed, bin, "node_modules/.bin");
