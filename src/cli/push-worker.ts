// The process in which a recorder does a push that was asked for inside its shield. It holds the key, so it takes on
// the recorder's variables only once Node has started, and none that would lead it to code which the agent can change.
import { readFileSync } from "node:fs";

const NAMES_CODE = /^(NODE|LD|DYLD|OPENSSL|LIBSQL)_/;

process.on("SIGUSR1", () => {});
const variables: Record<string, string> = JSON.parse(readFileSync(0, "utf8"));
for (const [name, value] of Object.entries(variables)) if (!NAMES_CODE.test(name)) process.env[name] = value;
process.env.PATH = "/usr/bin:/bin";
process.argv[2] = "asked-push";
await import(new URL("./team-start.js", import.meta.url).href);
