// The process in which a recorder does a push that was asked for inside its shield. It holds the key, so it takes on
// the recorder's variables only once Node has started, and none that would lead it to code which the agent can change.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const NAMES_CODE = /^(NODE|LD|DYLD|OPENSSL|LIBSQL)_/;

process.on("SIGUSR1", () => {});
const variables: Record<string, string> = JSON.parse(readFileSync(0, "utf8"));
for (const [name, value] of Object.entries(variables)) if (!NAMES_CODE.test(name)) process.env[name] = value;
process.env.PATH = "/usr/bin:/bin";
createRequire(import.meta.url)("./start.cjs").start("asked-push");
