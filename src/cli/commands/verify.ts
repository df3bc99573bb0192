import { dirname } from "node:path";
import type { Command } from "commander";
import { bundleAround, isBundle } from "../../audit/bundle/layout.ts";
import { UsageError } from "../../lib/errors.ts";
import {
  collectDelegations,
  type Delegated,
  type DelegationTree,
  followDelegations,
} from "../../review/delegation/tree.ts";
import type { GivenProof } from "../../review/statements/recompute/proofs.ts";
import { cannotRead, unreadableIn } from "../../store/listing.ts";
import { wholePath } from "../../store/store.ts";
import type { ProofResult } from "../../verify/result.ts";
import { type Examined, examine } from "../examining.ts";
import { listingNamed } from "../folders.ts";
import { print, printJson, reportError, together, write } from "../terminal.ts";
import { candidatesIn, printTree } from "../tree.ts";
import { printChecks, printFact, printFacts, printVerdict } from "../verdict.ts";
import { addVerifyFlags, VERDICT_STATUS, type VerifyFlags, verifyOptionsOf, worstStatus } from "../verifying.ts";

const HELP = `
A statement that is named beside proofs is recomputed from them, and from the commits if this is a clone.
A bundle is held to its manifest, and must have every run that its evidence names.

Exit status:
  0  verified  unchanged, complete, and signed by a key that you trust
  3  unproven  unchanged, but the signer is unknown, the run had not ended, content is withheld,
               or part of a statement could not be recomputed
  1  failed    changed, not a proof, signed by a revoked or the wrong key, or a statement that the proofs contradict
  2  a usage error, or a file that cannot be read`;

type VerifyCommandFlags = VerifyFlags & { json?: true; tree?: true; children?: string; policy?: string };

export function define(command: Command): void {
  command
    .description("check that proofs and statements are unchanged, and who signed them")
    .argument("<file...>", "proofs, statements, reports, folders of them, or bundles; - is standard input");
  addVerifyFlags(command)
    .option("--tree", "follow delegations to the other proofs under the same folder")
    .option("--children <folder>", "with --tree, look for them in this folder instead")
    .option("--policy <file>", "the policy that a statement went by, if this clone does not have it")
    .option("--json", "print the result as JSON; a list, for several proofs or a folder")
    .addHelpText("after", HELP)
    .action(verify);
}

async function verify(named: string[], flags: VerifyCommandFlags): Promise<void> {
  const statuses: number[] = [];
  /** Each with the folder in which its children may be. */
  const paths: { file: string; folder: string }[] = [];
  const bundles = new Set(named.filter(isBundle));
  for (const path of named) {
    if (bundles.has(path)) {
      paths.push({ file: path, folder: path });
      continue;
    }
    const { proofs, statements, skipped } = await listingNamed(path);
    for (const file of [...proofs, ...statements]) {
      const bundle = bundleAround(file, path);
      if (!bundle) paths.push({ file, folder: file === path ? dirname(file) : path });
      else if (!bundles.has(bundle)) paths.push({ file: bundle, folder: path });
      if (bundle) bundles.add(bundle);
    }
    for (const unreadable of unreadableIn(skipped)) statuses.push(reportError(cannotRead(unreadable)));
  }
  const alone = named.length === 1 && paths[0]?.file === named[0];
  const results: object[] = [];
  function report<Result extends Pick<ProofResult, "verdict">>(
    at: number,
    result: Result,
    printBody: () => void,
  ): void {
    const { file } = paths[at]!;
    statuses.push(VERDICT_STATUS[result.verdict]);
    if (flags.json) results[at] = { file, ...result };
    else together(() => printUnder(alone ? undefined : file, printBody));
  }
  const proofs: GivenProof[] = [];
  const statements: { bytes: Uint8Array; at: number }[] = [];
  for await (const [at, ahead] of inTurn(
    paths.map(({ file }) => file),
    flags,
  )) {
    const { file, folder } = paths[at]!;
    try {
      if (bundles.has(file)) {
        const { verifyBundle } = await import("../../audit/bundle/verify.ts");
        const { printAudit } = await import("../audit-verdict.ts");
        const result = await verifyBundle(file, await verifyOptionsOf(flags));
        report(at, result, () => printAudit(result));
        continue;
      }
      const found: Followed | Uint8Array = ahead ?? (await follow(file, flags.children ?? folder, flags));
      if (found instanceof Uint8Array) {
        statements.push({ bytes: found, at });
        continue;
      }
      // Only reading a report shows that it holds more than one proof.
      if (found.result.inReport && !found.result.intact && file !== "-") {
        const { examineReport, printReportResult } = await import("../report-verdict.ts");
        const result = await examineReport(file, flags);
        if (result) {
          report(at, result, () => printReportResult(result));
          continue;
        }
      }
      // Standard input cannot be read again.
      if (found.result.proof && file !== "-") proofs.push({ file, proof: found.result.proof });
      const children = found.tree && shownChildren(found.tree);
      report(at, { ...shown(found.result), summary: found.summary, children }, () => printResult(found));
    } catch (error) {
      if (alone || !(error instanceof UsageError)) throw error;
      statuses.push(reportError(error));
    }
  }
  if (statements.length > 0) {
    const { statementExaminer, printStatementResult } = await import("../statement-verdict.ts");
    const examineStatement = await statementExaminer(
      flags,
      statements.length + bundles.size < paths.length ? proofs : undefined,
    );
    for (const { bytes, at } of statements) {
      const result = await examineStatement(bytes);
      report(at, result, () => printStatementResult(result));
    }
  }
  if (flags.json) printJson(alone ? results[0] : results.filter(Boolean));
  process.exitCode = worstStatus(statuses);
}

function printUnder(file: string | undefined, printBody: () => void): void {
  if (file !== undefined) print(`${file}:`);
  printBody();
  if (file !== undefined) write("\n");
}

/** Each file's place, and what was found there if it could be examined ahead. A tree or a log needs other files too. */
async function* inTurn(files: string[], flags: VerifyCommandFlags): AsyncGenerator<[number, (Examined | Uint8Array)?]> {
  const isPlain = files.length > 1 && !flags.tree && !flags.children && flags.log === undefined;
  // A fault in the trust file is told of each proof, in its turn.
  const options = isPlain && (await verifyOptionsOf(flags).catch(() => undefined));
  const ahead = options
    ? (await import("../examining-ahead.ts")).examineAhead(files, options)
    : files.map(() => undefined);
  let at = 0;
  for await (const found of ahead) yield [at++, found];
}

type Followed = Examined & { tree?: DelegationTree };

/** Examines a file, and follows its delegations if that was asked for. */
async function follow(file: string, folder: string, flags: VerifyCommandFlags): Promise<Followed | Uint8Array> {
  const delegations: Delegated[] = [];
  const collect = flags.tree || flags.children ? collectDelegations(delegations) : undefined;
  const found = await examine(file, await verifyOptionsOf(flags), collect);
  if (!collect || found instanceof Uint8Array || found.result.verdict === "failed") return found;
  const root = { file: wholePath(file), result: found.result, delegations };
  const tree = await followDelegations(root, candidatesIn(folder, flags));
  return { ...found, result: tree.result, tree };
}

function printResult({ result, summary, tree }: Followed): void {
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
}

/** A proof's own `anchors` are unsigned; what they prove is in the result's. */
const shown = (result: ProofResult): ProofResult => ({
  ...result,
  proof: result.proof && { ...result.proof, anchors: undefined },
});

const shownChildren = ({ children }: Pick<DelegationTree, "children">): object[] =>
  children.map((child) => ({ ...child, result: shown(child.result), children: shownChildren(child) }));
