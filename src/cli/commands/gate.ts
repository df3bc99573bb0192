import { appendFileSync, statSync } from "node:fs";
import type { Command } from "commander";
import { openRepository } from "../../git/commits.ts";
import { UsageError } from "../../lib/errors.ts";
import { readChunks, readText } from "../../lib/files/read.ts";
import { writeAtomically } from "../../lib/files/write.ts";
import { decode } from "../../lib/json/bytes.ts";
import { defused, printableJson } from "../../lib/printable.ts";
import { type GateResult, gate } from "../../review/gate/gate.ts";
import type { Policy } from "../../review/gate/policy.ts";
import * as reports from "../../review/gate/reports.ts";
import { STARTER } from "../../review/gate/starter.ts";
import { collect } from "../option-values.ts";
import { EXIT, write, writeData } from "../terminal.ts";
import { addVerifyFlags, proofsNamed, type VerifyFlags, verifyFile } from "../verifying.ts";

interface GateFlags extends VerifyFlags {
  policy?: string[];
  tests?: string[];
  tree?: string;
  base?: string;
  summary?: string;
  junit?: string;
  json?: true;
  init?: true;
}

const HELP = `
In GitHub Actions it also writes annotations and the job's summary.

Exit status:
  0  the proof is verified and the policy holds
  1  it is not, or a rule cannot be decided
  2  a usage error, or a policy or file that cannot be read`;

export function define(command: Command): void {
  command
    .description("refuse a change unless its proofs are verified and hold a policy")
    .argument("[proof...]", "files or folders; - is standard input")
    .option("--policy <file>", "the rules, in YAML", collect)
    .option("--tests <command>", "a check of this command must have passed on the final files (repeatable)", collect)
    .option("--tree <revision>", "a run must have ended on this commit's files")
    .option("--base <revision>", "with --tree, judge the proofs added since this, and report changes that none made")
    .option("--summary <file>", "write the result as Markdown")
    .option("--junit <file>", "write the result as JUnit XML")
    .option("--json", "print the result as JSON")
    .option("--init", "print a commented policy to start from");
  addVerifyFlags(command).addHelpText("after", HELP).action(judge);
}

async function judge(named: string[], flags: GateFlags): Promise<void> {
  const { tree, base, summary, junit } = flags;
  refuseMisuse(named, flags);
  if (flags.init) return writeData(STARTER);
  const policy = await policyOf(flags);
  await refuseToReplace(summary, reports.SUMMARY_START);
  await refuseToReplace(junit, reports.JUNIT_START);

  // The policy's signers are trusted. If the command line names keys or a trust file, a signer must be in both.
  const signer = flags.signer ?? (flags.trust === undefined ? policy.signers : undefined);
  const code = tree === undefined ? undefined : { repository: await openRepository(), revision: tree, base };
  const result = await gate(
    await proofsNamed(named),
    policy,
    (file, listen) => verifyFile(file, { ...flags, signer }, listen),
    code,
  );
  process.exitCode = result.passed ? EXIT.ok : EXIT.failed;
  await writeReports(result, flags);
}

function refuseMisuse(named: string[], { init, policy = [], tests = [], tree, base }: GateFlags): void {
  if (init && named.length > 0) throw new UsageError("--init only prints a policy, and judges no proof");
  if (!init && named.length === 0) throw new UsageError("name the proofs, as in: runproof gate --tree HEAD .runproof/");
  if (policy.length > 1) throw new UsageError("give one --policy");
  if (tests.some((text) => !text.trim())) throw new UsageError("--tests is empty");
  if (base !== undefined && tree === undefined) throw new UsageError("--base needs --tree");
  if (tree !== undefined && named.includes("-")) throw new UsageError("--tree takes files, not standard input");
}

/** `--tests` adds to the policy's own. */
async function policyOf({ policy: [file] = [], tests = [] }: GateFlags): Promise<Policy> {
  const policy =
    file === undefined ? {} : (await import("../../review/gate/policy.ts")).parsePolicy(await readText(file), file);
  return { ...policy, tests: [...new Set([policy.tests ?? [], tests].flat())] };
}

/** Only the gate's own earlier report is written over. */
async function refuseToReplace(path: string | undefined, start: string): Promise<void> {
  const stats = path === undefined ? undefined : statSync(path, { throwIfNoEntry: false });
  if (!stats) return;
  if (!stats.isFile()) throw new UsageError(`${path} is not a regular file`);
  for await (const chunk of readChunks(path!)) {
    if (decode(chunk).startsWith(start)) return;
    throw new UsageError(`${path} already exists, and is not a report of the gate. Name another file`);
  }
}

async function writeReports(result: GateResult, { json, summary, junit }: GateFlags): Promise<void> {
  const { GITHUB_ACTIONS, GITHUB_STEP_SUMMARY } = process.env;
  if (json) writeData(`${defused(printableJson(result, 2))}\n`);
  else {
    if (GITHUB_ACTIONS === "true") for (const line of reports.asAnnotations(result)) writeData(`${line}\n`);
    write(`${reports.asLines(result).join("\n")}\n`);
  }
  if (GITHUB_STEP_SUMMARY) appendFileSync(GITHUB_STEP_SUMMARY, reports.asMarkdown(result));
  if (summary !== undefined) await writeAtomically(summary, reports.asMarkdown(result), 0o644);
  if (junit !== undefined) await writeAtomically(junit, reports.asJunit(result), 0o644);
}
