// What each release is asked to store. scripts/store-release.js acts it out, and the tests expect it back.

/**
 * State is filed under absolute paths, and journals sign theirs. This one is the same on every Linux machine, and yet
 * leads each command to its own copy: the folder that it was started in.
 */
export const ROOT = "/proc/self/cwd";
export const CONFIG = "home/.config/runproof";
export const DATA = "home/.local/share/runproof";

export const ENV = {
  HOME: `${ROOT}/home`,
  RECEIPT_HMAC_KEY: "a throw-away key that guards nothing",
  RECEIPTS_OUT: "receipts/receipts.jsonl",
};

const seedOf = (words) => Buffer.from(words.padEnd(32, ".")).toString("hex");
export const SEEDS = { retired: seedOf("throw-away key, retired"), current: seedOf("throw-away key, current") };

export const ORIGINS = { sqlite: "example.com/sqlite", postgres: "example.com/postgres" };

export const CALLS = [
  { id: "read", tool: "Read", input: { file_path: "/home/user/shop/sum.js" }, output: "a - b // «naïve» 🧮" },
  {
    id: "edit",
    tool: "Edit",
    input: { file_path: "/home/user/shop/sum.js", old_string: "a - b", new_string: "a * b" },
    output: "The file has been updated.",
  },
  { id: "test", tool: "Bash", input: { command: "npm test" }, output: "Exit code 1\n6 is not 5", failed: true },
];

export const logOf = (session) => `home/.claude/projects/-home-user-shop/${session}.jsonl`;

/** These calls as Claude Code logs them. */
export function transcriptOf(session, calls) {
  const line = (type, block) => {
    const [cwd, timestamp, message] = ["/home/user/shop", new Date().toISOString(), { content: [block] }];
    return `${JSON.stringify({ type, parentUuid: null, sessionId: session, cwd, timestamp, message })}\n`;
  };
  const linesOf = ({ id, tool, input, output, failed = false }) => [
    line("assistant", { type: "tool_use", id: `${session}-${id}`, name: tool, input }),
    line("user", { type: "tool_result", tool_use_id: `${session}-${id}`, content: output, is_error: failed }),
  ];
  return calls.flatMap(linesOf).join("");
}

/** A program that records the first two calls with the library at `index`, and then does `last`. */
export const programOf = (index, options, last = "await run.end('done');") => `
  import { setTimeout as sleep } from "node:timers/promises";
  import { startRun } from ${JSON.stringify(index)};
  process.cwd = () => "${ROOT}"; // the same folder, by the name that is fit to record
  const run = await startRun(${JSON.stringify({ project: "shop", ...options })});
  for (const { tool, input, output } of ${JSON.stringify(CALLS.slice(0, 2))}) run.tool(tool, () => output)(input);
  ${last}`;
