// What `verify` does with a statement, or another kind in its envelope, and how that reads. It is loaded only when one is given.
import { type MarkedDiff, totalOf } from "../format/marked-diff.ts";
import type { Explanation, LineCounts, StatedFinding, Statement, Waiver } from "../format/statement.ts";
import { counted } from "../lib/counted.ts";
import type { GivenProof } from "../review/statements/recompute/proofs.ts";
import type { Recomputed } from "../review/statements/recompute/recompute.ts";
import { verifyProofFile } from "../store/verify.ts";
import type { Problem } from "../verify/result.ts";
import { type StatementResult, verifyStatement } from "../verify/statement.ts";
import { failed, resultOf, unproven, type VerifyOptions } from "../verify/verify.ts";
import { write } from "./terminal.ts";
import { printFact, printSigner, printVerdict } from "./verdict.ts";
import { type VerifyFlags, verifyOptionsOf } from "./verifying.ts";

export type ExaminedStatement = StatementResult & { recomputed?: Recomputed };

type Recomputer = (statement: Statement, signer: string) => Promise<{ problems: Problem[]; recomputed: Recomputed }>;

/** `proofs` are the intact ones among those named beside the statements. With none named, nothing is recomputed. */
export async function statementExaminer(
  flags: VerifyFlags & { policy?: string },
  proofs: GivenProof[] | undefined,
): Promise<(bytes: Uint8Array) => Promise<ExaminedStatement>> {
  const options = await verifyOptionsOf(flags);
  const recompute = proofs || flags.policy ? await recomputer(proofs ?? [], options, flags.policy) : undefined;
  return async (bytes) => {
    const result = await verifyStatement(bytes, options);
    if (result.verdict === "failed") return result;
    const { statement, signer } = result;
    const { problems = [], recomputed } = (statement && (await recompute?.(statement, signer!.publicKey))) || {};
    const errors = [...result.errors, ...(proofs ? [] : unmetOptions(result, flags)), ...problems];
    if (result.manifest)
      errors.push(
        unproven("NOT_RECOMPUTED", "this is only a bundle's manifest. Name its folder, to verify the bundle"),
      );
    return resultOf({ ...result, errors, recomputed });
  };
}

async function recomputer(given: GivenProof[], { trust }: VerifyOptions, policyFile?: string): Promise<Recomputer> {
  const [{ Clone }, { GivenProofs }, { recompute }, { policyOf }] = await Promise.all([
    import("../git/clone.ts"),
    import("../review/statements/recompute/proofs.ts"),
    import("../review/statements/recompute/recompute.ts"),
    import("../team/stated-policy.ts"),
  ]);
  const clone = await Clone.open().catch(() => undefined);
  // Each has had its own verdict, and a statement names its proofs by their hashes.
  const proofs = new GivenProofs(given, (file, listen) => verifyProofFile(file, { signers: "any", trust }, listen));
  return async (statement, signer) =>
    recompute(statement, { signer, proofs, clone, policy: await policyOf(statement, clone, policyFile) });
}

/** Beside proofs, these options are for the proofs. */
function* unmetOptions({ statement }: StatementResult, { requireAnchor, runId, log }: VerifyFlags): Iterable<Problem> {
  const runs = statement ? [...statement.sessions.flatMap((session) => session.runs), ...statement.checked] : [];
  if (requireAnchor) yield failed("ANCHOR_MISSING", "only a proof can have an anchor");
  if (log !== undefined) yield failed("LOG_DIFFERS", "only a proof shows a log's digest");
  if (runId !== undefined && !runs.some(({ run_id }) => run_id === runId))
    yield failed("RUN_ID_DIFFERS", `it states no run ${runId}`);
}

export function printStatementResult(result: ExaminedStatement): void {
  const { signer, statement, waiver, explanation, diff, verdict, recomputed } = result;
  if (signer) {
    printSigner(signer);
    // What fails is not repeated, or a reader might take it for fact.
    if (verdict !== "failed" && waiver) printWaiver(waiver);
    if (verdict !== "failed" && explanation) printExplanation(explanation);
    if (verdict !== "failed" && diff) printDiff(diff);
    if (verdict !== "failed" && statement) printStatement(statement, recomputed);
    write("\n");
  }
  printVerdict(result);
}

const MOST_SHOWN = 20;

function printEach<T>(label: string, items: T[], describe: (item: T) => string): void {
  for (const item of items.slice(0, MOST_SHOWN)) printFact(label, describe(item));
  if (items.length > MOST_SHOWN) printFact("", `and ${items.length - MOST_SHOWN} more, which --json lists`);
}

const describeFinding = ({ rule, run_id, event }: StatedFinding): string =>
  `${rule}${event > 0 ? `, at event ${event}` : ""}${run_id ? ` of ${run_id}` : ""}`;

const describeLines = (counts: LineCounts): string =>
  (["agent", "possible", "unrecorded"] as const)
    .flatMap((kind) => (counts[kind] > 0 ? `${counts[kind]} ${kind}` : []))
    .join(", ") || "none";

function printWaiver({ signed_at, reason, commits, findings }: Waiver): void {
  printFact("Waiver", `of ${counted(commits.length, "commit")}, signed ${signed_at}`);
  printFact("Reason", reason);
  printEach("Commit", commits, ({ id }) => id.slice(0, 12));
  printEach("Accepts", findings, describeFinding);
}

function printExplanation({ signed_at, reason, run_id }: Explanation): void {
  printFact("Explains", `why ${run_id} has no proof, signed ${signed_at}`);
  printFact("Reason", reason);
}

export function printDiff({ range, base, head, commits, files, runs, gaps, signed_at }: MarkedDiff): void {
  const [added, removed] = (["added", "removed"] as const).map((side) => describeLines(totalOf(files, side)));
  printFact("Diff", `of ${range}, from ${base.slice(0, 12)} to ${head.slice(0, 12)}, signed ${signed_at}`);
  printFact(
    "Has",
    [counted(commits.length, "commit"), counted(files.length, "file"), counted(runs.length, "run")].join(", "),
  );
  printFact("Lines", `added: ${added}; removed: ${removed}`);
  printEach("Finding", [...new Set(runs.flatMap(({ findings = [] }) => findings.map(describeFinding)))], String);
  printEach("Gaps", gaps, String);
}

function printStatement(statement: Statement, recomputed: Recomputed | undefined): void {
  const { signed_at, commits, sessions, checked, rules, unread_logs } = statement;
  const [runs, findings] = [sessions.flatMap((one) => one.runs), sessions.flatMap((one) => one.findings)];
  printFact("Statement", `of ${counted(commits.length, "commit")}, signed ${signed_at}`);
  printEach(
    "Commit",
    commits,
    ({ id, added, removed }) =>
      `${id.slice(0, 12)}, lines added: ${describeLines(added)}; removed: ${describeLines(removed)}`,
  );
  printEach("Run", runs, ({ run_id, agent, models, grade, inner, entry_hash }) =>
    [
      run_id,
      agent,
      ...models,
      grade,
      ...(inner ? ["maybe made inside another run"] : []),
      ...(entry_hash ? ["still being recorded"] : []),
    ].join(", "),
  );
  printEach(
    "Check",
    checked.flatMap(({ run_id, checks }) => checks.map((check) => ({ run_id, ...check }))),
    ({ run_id, event, exit_code }) => `exit ${exit_code}, at event ${event} of ${run_id}`,
  );
  printFact("Rules", rules.map(({ rule }) => rule).join(", ") || "none");
  if (rules.length > 0 && findings.length === 0) printFact("Findings", "none");
  printEach("Finding", findings, describeFinding);
  if (unread_logs > 0) printFact("Gaps", `${counted(unread_logs, "log")} on the signer's machine could not be read`);
  if (!recomputed) {
    printFact("Proofs", "not checked, so this is the signer's word. Name the proofs too, to recompute it");
    return;
  }
  const agreed = [
    `${recomputed.runs} of ${counted(runs.length + checked.length, "run")}`,
    `the findings of ${recomputed.sessions} of ${counted(sessions.length, "session")}`,
    `the lines of ${recomputed.commits} of ${counted(commits.length, "commit")}`,
  ];
  printFact("Proofs", `agree on ${agreed.join(", ")}`);
  if (recomputed.allowedLines > 0)
    printFact(
      "Note",
      `writes of whole files hold ${counted(recomputed.allowedLines, "more line")}, which only the signer's reflog can show to be older`,
    );
}
