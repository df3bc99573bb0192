import { basename } from "node:path";
import type { Command } from "commander";
import { RUNNABLE_AGENTS } from "../../capture/run/agents.ts";
import { DEFAULT_LINGER_SECONDS, runAgent, runChecks } from "../../capture/run/run-agent.ts";
import { joinWords } from "../../format/kernel.ts";
import { UsageError } from "../../lib/errors.ts";
import { collect } from "../option-values.ts";
import { addLiveFlags, addShieldFlag, noteSealed, type RecordingFlags, recordingOptionsOf } from "../recording.ts";
import { note } from "../terminal.ts";

interface RunFlags extends RecordingFlags {
  check?: string[];
  session?: string;
  receipts?: string;
  as?: string;
  linger: number;
  trace?: true;
  shield: boolean;
}

const COMMANDS = RUNNABLE_AGENTS.map(({ launcher }) => launcher.command).sort();

export function define(command: Command): void {
  addShieldFlag(addLiveFlags(command))
    .description("start an agent, record it from outside, and seal the run when it ends")
    .usage("[options] [-- <agent...>]")
    .argument("[agent...]", `the command: ${COMMANDS.join(", ")}, or any other with --session`)
    .option(
      "--check <command>",
      "run this afterwards, or alone with no agent, and sign its result (repeatable)",
      collect,
    )
    .option("--trace", "also record what the kernel saw: programs, files and connections (needs strace)")
    .option("--session <log>", "the file that the agent logs to")
    .option("--receipts <folder>", "also write receipts there, signed with RECEIPT_HMAC_KEY")
    .option("--as <user>", "run the agent, git and the checks as this user (needs root)")
    .option("--linger <seconds>", "how long to wait for idle processes left behind", Number, DEFAULT_LINGER_SECONDS)
    .passThroughOptions()
    .action(run);
}

async function run(agent: string[], flags: RunFlags): Promise<void> {
  const { check: checks, session, receipts: folder, as, linger, shield, trace } = flags;
  refuseUnquotedCheck(agent, flags);
  const receipts = folder === undefined ? undefined : { folder, key: process.env.RECEIPT_HMAC_KEY ?? "" };
  const options = { ...recordingOptionsOf(flags), checks, session, receipts, as, linger, shield, trace };
  const ended = await (agent.length === 0 && checks ? runChecks(checks, options) : runAgent(agent, options));
  for (const error of ended.errors) note(error);
  noteSealed(ended);
  process.exitCode = ended.exitCode;
}

/** `--check npm test` would start `test` as the agent, and then seal a failed check of `npm`. */
function refuseUnquotedCheck(agent: string[], { check: checks, session }: RunFlags): void {
  const [check, before] = [checks?.at(-1), process.argv.at(-agent.length - 1)];
  if (agent.length === 0 || (session !== undefined && !agent.includes("--")) || !check || /\s/.test(check)) return;
  if (before !== check && before !== `--check=${check}`) return;
  const end = agent.findIndex((word) => /^--($|check|session|out)/.test(word));
  const words = end < 0 ? agent : agent.slice(0, end);
  if (words.some((word) => COMMANDS.includes(basename(word)))) return;
  throw new UsageError(
    `put quotes around a check of several words: --check ${joinWords([joinWords([check, ...words])])}. If ${agent[0]} is the agent's command, put -- before it`,
  );
}
