import { appendFileSync, existsSync, statSync } from "node:fs";
import type { Command } from "commander";
import { joinWords } from "../../format/kernel.ts";
import { Clone } from "../../git/clone.ts";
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
import { proofsNamed } from "../folders.ts";
import { collect } from "../option-values.ts";
import { EXIT, write, writeData } from "../terminal.ts";
import { addVerifyFlags, type VerifyFlags, verifyFile } from "../verifying.ts";

interface GateFlags extends VerifyFlags {
  policy?: string[];
  tests?: string[];
  tree?: string;
  base?: string;
  remote?: string[];
  exempt?: string[];
  offline?: true;
  summary?: string;
  junit?: string;
  json?: true;
  init?: true;
}

const HELP = `
In GitHub Actions it also writes annotations and the job's summary.

Exit status:
  0  the statements or proofs are verified, and the policy holds
  1  they are not, or a rule cannot be decided
  2  a usage error, or a policy or file that cannot be read`;

export function define(command: Command): void {
  command
    .description("refuse a change unless its statements, or its proofs, are verified and hold a policy")
    .argument(
      "[proof...]",
      "files or folders; - is standard input. With none, the commits since --base are judged by their statements",
    )
    .option("--policy <file>", "the rules, in YAML; for statements, the base's by default", collect)
    .option("--tests <command>", "a check of this command must have passed on the final files (repeatable)", collect)
    .option(
      "--tree <revision>",
      "the last commit of the change, by default HEAD for statements; a proof must be of its files",
    )
    .option("--base <revision>", "the branch that the change would be merged into; only what it lacks is judged")
    .option("--remote <name or address>", "also fetch statements from here, as from a fork (repeatable)", collect)
    .option(
      "--exempt <commit>",
      "this commit needs no statement, as for a bot that the forge has identified (repeatable)",
      collect,
    )
    .option("--offline", "fetch no statements")
    .option("--summary <file>", "write the result as Markdown")
    .option("--junit <file>", "write the result as JUnit XML")
    .option("--json", "print the result as JSON")
    .option("--init", "print a commented policy to start from");
  addVerifyFlags(command).addHelpText("after", HELP).action(judge);
}

async function judge(named: string[], flags: GateFlags): Promise<void> {
  const { summary, junit } = flags;
  await refuseMisuse(named, flags);
  if (flags.init) return writeData(STARTER);
  await refuseToReplace(summary, reports.SUMMARY_START);
  await refuseToReplace(junit, reports.JUNIT_START);
  const { proofs, skipped } = await proofsNamed(named);
  const result = named.length > 0 ? await judgeProofs(proofs, flags) : await judgeStatements(flags);
  process.exitCode = result.passed ? EXIT.ok : EXIT.failed;
  await writeReports({ ...result, ...(skipped.length > 0 && { skipped }) }, flags);
}

/** The policy's signers are trusted. If the command line names keys or a trust file, a signer must be in both. */
const signersOf = ({ signer, trust }: GateFlags, policy: Policy): string[] | undefined =>
  signer ?? (trust === undefined ? policy.signers : undefined);

async function judgeProofs(files: string[], flags: GateFlags): Promise<GateResult> {
  const { tree, base } = flags;
  const policy = await policyOf(flags);
  if (policy.statements && base === undefined)
    throw new UsageError(`the policy requires statements, so name the base too: add ${await baseFlag()} --tree HEAD`);
  const code = tree === undefined ? undefined : { repository: await openRepository(), revision: tree, base };
  if (code && base !== undefined) await (await Clone.open()).commit(base);
  const signer = signersOf(flags, policy);
  const proven = await gate(files, policy, (file, listen) => verifyFile(file, { ...flags, signer }, listen), code);
  if (!policy.statements) return proven;
  if (proven.proofs.length > 0 && proven.proofs.every(({ inside }) => inside)) {
    // Proofs from inside a run answer for nothing, so the statements must, and can.
    const stated = await judgeStatements(flags, policy);
    const findings = [...proven.findings.filter(({ proof }) => proof), ...stated.findings];
    const passed = findings.every(({ outcome }) => outcome !== "refused");
    return { ...stated, passed: passed && stated.passed, proofs: proven.proofs, findings };
  }
  // The proofs have answered these two. To a statement, the lines of a committed proof are themselves unrecorded.
  const stated = await judgeStatements(flags, { ...policy, tests: [], unaccounted: undefined });
  const findings = [...proven.findings, ...stated.findings];
  return { ...stated, passed: proven.passed && stated.passed, proofs: proven.proofs, findings };
}

async function judgeStatements(flags: GateFlags, given?: Policy): Promise<GateResult> {
  const { judgeBranch } = await import("../../team/judge-branch.ts");
  return judgeBranch({
    ...flags,
    base: flags.base!,
    policyFrom: async (ofBase) => given ?? policyOf(flags, flags.policy ? undefined : await ofBase()),
    signersUnder: (policy) => (flags.anySigner ? "any" : signersOf(flags, policy)),
  });
}

const cloneHere = (): Promise<Clone | undefined> => Clone.open().catch(() => undefined);

const baseFlag = async (): Promise<string> =>
  `--base ${joinWords([(await (await cloneHere())?.defaultBranch()) ?? "BRANCH"])}`;

async function refuseMisuse(named: string[], { init, policy = [], tests = [], tree, base }: GateFlags): Promise<void> {
  if (init && named.length > 0) throw new UsageError("--init only prints a policy, and judges no proof");
  if (!init && named.length === 0 && base === undefined)
    throw new UsageError(`name the base, as in \`runproof gate ${await baseFlag()}\`, or name the proofs to judge`);
  const [only = "-"] = named.length === 1 ? named : [];
  if (only !== "-" && !existsSync(only) && (await (await cloneHere())?.find(only))) {
    const command = base === undefined ? ["--base", only] : ["--base", base, "--tree", only];
    throw new UsageError(`${only} is a commit, not a proof. Run \`runproof gate ${joinWords(command)}\``);
  }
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
