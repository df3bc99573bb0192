import { appendFileSync, statSync } from "node:fs";
import type { Command } from "commander";
import { Clone } from "../../git/clone.ts";
import { openRepository } from "../../git/commits.ts";
import { fetchStatements } from "../../git/statement-refs.ts";
import { reasonOf, UsageError } from "../../lib/errors.ts";
import { readChunks, readText } from "../../lib/files/read.ts";
import { writeAtomically } from "../../lib/files/write.ts";
import { decode } from "../../lib/json/bytes.ts";
import { defused, printableJson } from "../../lib/printable.ts";
import { noted, type RuleFinding } from "../../review/gate/finding.ts";
import { type GateResult, gate } from "../../review/gate/gate.ts";
import type { Policy } from "../../review/gate/policy.ts";
import * as reports from "../../review/gate/reports.ts";
import { STARTER } from "../../review/gate/starter.ts";
import { gateStatements } from "../../review/gate/statements.ts";
import { Published } from "../../review/statements/published.ts";
import { loadTrust } from "../../store/verify.ts";
import { fetchedStatements } from "../../team/statement-files.ts";
import { policyAt, trustAt } from "../../team/team-files.ts";
import { collect } from "../option-values.ts";
import { EXIT, write, writeData } from "../terminal.ts";
import { addVerifyFlags, proofsNamed, type VerifyFlags, verifyFile } from "../verifying.ts";

interface GateFlags extends VerifyFlags {
  policy?: string[];
  tests?: string[];
  tree?: string;
  base?: string;
  remote?: string[];
  offline?: true;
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
    .description("refuse a change unless its statements, or its proofs, are verified and hold a policy")
    .argument(
      "[proof...]",
      "files or folders; - is standard input. With none, the commits since --base are judged by their statements",
    )
    .option("--policy <file>", "the rules, in YAML", collect)
    .option("--tests <command>", "a check of this command must have passed on the final files (repeatable)", collect)
    .option("--tree <revision>", "a run must have ended on this commit's files")
    .option("--base <revision>", "with --tree, judge the proofs added since this, and report changes that none made")
    .option("--remote <name or address>", "also fetch statements from here, as from a fork (repeatable)", collect)
    .option("--offline", "fetch no statements")
    .option("--summary <file>", "write the result as Markdown")
    .option("--junit <file>", "write the result as JUnit XML")
    .option("--json", "print the result as JSON")
    .option("--init", "print a commented policy to start from");
  addVerifyFlags(command).addHelpText("after", HELP).action(judge);
}

async function judge(named: string[], flags: GateFlags): Promise<void> {
  const { summary, junit } = flags;
  refuseMisuse(named, flags);
  if (flags.init) return writeData(STARTER);
  await refuseToReplace(summary, reports.SUMMARY_START);
  await refuseToReplace(junit, reports.JUNIT_START);
  const result = named.length > 0 ? await judgeProofs(named, flags) : await judgeStatements(flags);
  process.exitCode = result.passed ? EXIT.ok : EXIT.failed;
  await writeReports(result, flags);
}

/** The policy's signers are trusted. If the command line names keys or a trust file, a signer must be in both. */
const signersOf = ({ signer, trust }: GateFlags, policy: Policy): string[] | undefined =>
  signer ?? (trust === undefined ? policy.signers : undefined);

async function judgeProofs(named: string[], flags: GateFlags): Promise<GateResult> {
  const { tree, base } = flags;
  const policy = await policyOf(flags);
  if (policy.statements)
    throw new UsageError("the policy requires statements, so name no proofs: runproof gate --base main --tree HEAD");
  const code = tree === undefined ? undefined : { repository: await openRepository(), revision: tree, base };
  const signer = signersOf(flags, policy);
  return gate(await proofsNamed(named), policy, (file, listen) => verifyFile(file, { ...flags, signer }, listen), code);
}

/** The policy and the keys are the base's, which the change cannot alter, unless others are named. */
async function judgeStatements(flags: GateFlags): Promise<GateResult> {
  const clone = await Clone.open();
  const [base, tip] = [await clone.commit(flags.base!), await clone.commit(flags.tree ?? "HEAD")];
  const policy = await policyOf(flags, flags.policy ? undefined : await policyAt(clone, base));
  const trust = (flags.trust === undefined && (await trustAt(clone, base))) || (await loadTrust(flags.trust));
  const remotes = [...new Set([...(await clone.remotes()), ...(flags.remote ?? [])])];
  const unreached: RuleFinding[] = [];
  for (const remote of flags.offline ? [] : remotes) {
    await fetchStatements(clone, remote).catch((error) =>
      unreached.push(
        noted("statements", `a remote's could not be fetched, so only those fetched before count (${reasonOf(error)})`),
      ),
    );
  }
  const signers = flags.anySigner ? "any" : signersOf(flags, policy);
  const published = new Published(await fetchedStatements(clone, remotes), { trust, signers });
  const result = await gateStatements(clone, { base, tip }, published, policy);
  return { ...result, findings: [...result.findings, ...unreached] };
}

function refuseMisuse(named: string[], { init, policy = [], tests = [], tree, base }: GateFlags): void {
  if (init && named.length > 0) throw new UsageError("--init only prints a policy, and judges no proof");
  if (!init && named.length === 0 && base === undefined)
    throw new UsageError("name the base, as in `runproof gate --base main --tree HEAD`, or name the proofs to judge");
  if (policy.length > 1) throw new UsageError("give one --policy");
  if (tests.some((text) => !text.trim())) throw new UsageError("--tests is empty");
  if (base !== undefined && tree === undefined && named.length > 0) throw new UsageError("--base needs --tree");
  if (tree !== undefined && named.includes("-")) throw new UsageError("--tree takes files, not standard input");
}

/** `--tests` adds to the policy's own. */
async function policyOf({ policy: [file] = [], tests = [] }: GateFlags, otherwise: Policy = {}): Promise<Policy> {
  const policy =
    file === undefined
      ? otherwise
      : (await import("../../review/gate/policy.ts")).parsePolicy(await readText(file), file);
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
