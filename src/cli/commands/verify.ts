import { dirname, resolve } from "node:path";
import type { Command } from "commander";
import { UsageError } from "../../lib/errors.ts";
import { Summarizer, type Summary } from "../../model/summary.ts";
import {
  collectDelegations,
  type Delegated,
  type DelegationTree,
  followDelegations,
} from "../../review/delegation/tree.ts";
import type { ProofResult } from "../../verify/result.ts";
import { print, printJson, reportError, write } from "../terminal.ts";
import { candidatesIn, printTree } from "../tree.ts";
import { printChecks, printFact, printFacts, printVerdict } from "../verdict.ts";
import {
  addVerifyFlags,
  proofsNamed,
  VERDICT_STATUS,
  type VerifyFlags,
  verifyFile,
  worstStatus,
} from "../verifying.ts";

const HELP = `
Exit status:
  0  verified  unchanged, complete, and signed by a key that you trust
  3  unproven  unchanged, but the signer is unknown, the run had not ended, or content is withheld
  1  failed    changed, not a proof, or signed by a revoked or the wrong key
  2  a usage error, or a file that cannot be read`;

type VerifyCommandFlags = VerifyFlags & { json?: true; tree?: true; children?: string };

export function define(command: Command): void {
  command
    .description("check that proofs are unchanged, and who sealed them")
    .argument("<proof...>", "files or folders; - is standard input");
  addVerifyFlags(command)
    .option("--tree", "follow delegations to the other proofs in the same folder")
    .option("--children <folder>", "with --tree, look for them in this folder instead")
    .option("--json", "print the result as JSON; a list, for several proofs or a folder")
    .addHelpText("after", HELP)
    .action(verify);
}

async function verify(named: string[], flags: VerifyCommandFlags): Promise<void> {
  const paths = await proofsNamed(named);
  const alone = named.length === 1 && paths[0] === named[0];
  const results: object[] = [];
  const statuses: number[] = [];
  for (const file of paths) {
    try {
      const found = await examine(file, flags);
      statuses.push(VERDICT_STATUS[found.result.verdict]);
      if (flags.json) {
        const children = found.tree && shownChildren(found.tree);
        results.push({ file, ...shown(found.result), summary: found.summary, children });
      } else printResult(found, alone ? undefined : file);
    } catch (error) {
      if (alone || !(error instanceof UsageError)) throw error;
      statuses.push(reportError(error));
    }
  }
  if (flags.json) printJson(alone ? results[0] : results);
  process.exitCode = worstStatus(statuses);
}

/** A proof that fails has only a result. */
type Examined = { result: ProofResult; summary?: Summary; tree?: DelegationTree };

async function examine(file: string, flags: VerifyCommandFlags): Promise<Examined> {
  const summarizer = new Summarizer({ brief: true });
  const delegations: Delegated[] = [];
  const collect = flags.tree || flags.children ? collectDelegations(delegations) : undefined;
  const result = await verifyFile(file, flags, (event) => {
    summarizer.listen(event);
    collect?.(event);
  });
  if (result.verdict === "failed") return { result };
  const children = candidatesIn(flags.children ?? dirname(file), flags);
  const tree = collect && (await followDelegations({ file: resolve(file), result, delegations }, children));
  return { result: tree?.result ?? result, summary: summarizer.summary(result.proof!), tree };
}

function printResult({ result, summary, tree }: Examined, file: string | undefined): void {
  if (file !== undefined) print(`${file}:`);
  printChecks(result);
  if (result.signer && result.proof) {
    printFacts(result, summary);
    if (summary && result.inReport)
      printFact("Report", "only the proof in it was checked; `runproof view` shows that in your own page");
    if (summary?.counts.delegations && !tree) printFact("Children", "not checked; --tree follows the delegations");
    write("\n");
  }
  if (tree) {
    printTree(tree);
    write("\n");
  }
  printVerdict(result);
  if (file !== undefined) write("\n");
}

/** A proof's own `anchors` are unsigned; what they prove is in the result's. */
const shown = (result: ProofResult): ProofResult => ({
  ...result,
  proof: result.proof && { ...result.proof, anchors: undefined },
});

const shownChildren = ({ children }: Pick<DelegationTree, "children">): object[] =>
  children.map((child) => ({ ...child, result: shown(child.result), children: shownChildren(child) }));
