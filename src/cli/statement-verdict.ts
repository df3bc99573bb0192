// What `verify` does with a statement, or another kind in its envelope, and how that reads. It is loaded only when one is given.

import type { Statement } from "../format/statement.ts";
import { counted } from "../lib/counted.ts";
import type { GivenProof } from "../review/statements/recompute/proofs.ts";
import type { Recomputed } from "../review/statements/recompute/recompute.ts";
import { runIdsIn } from "../review/statements/recompute/runs.ts";
import { verifyProofFile } from "../store/verify.ts";
import type { Problem } from "../verify/result.ts";
import { type StatementResult, verifyStatement } from "../verify/statement.ts";
import { factsOf, ONLY_A_MANIFEST, unmetOptions } from "../verify/statement-wording.ts";
import { resultOf, type VerifyOptions } from "../verify/verify.ts";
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
    if (result.manifest) errors.push(ONLY_A_MANIFEST);
    return resultOf({ ...result, errors, recomputed });
  };
}

async function recomputer(given: GivenProof[], { trust }: VerifyOptions, policyFile?: string): Promise<Recomputer> {
  const [{ Clone }, { RunReader }, { GivenProofs }, { recompute }, { policyOf }] = await Promise.all([
    import("../git/clone.ts"),
    import("../review/attribution/recorded-run.ts"),
    import("../review/statements/recompute/proofs.ts"),
    import("../review/statements/recompute/recompute.ts"),
    import("../team/stated-policy.ts"),
  ]);
  const clone = await Clone.open().catch(() => undefined);
  // Each has had its own verdict, and a statement names its proofs by their hashes.
  const proofs = new GivenProofs(
    given,
    (file, listen) => verifyProofFile(file, { signers: "any", trust }, listen),
    () => new RunReader(),
  );
  return async (statement, signer) =>
    recompute(statement, { signer, proofs, clone, policy: await policyOf(statement, clone, policyFile) });
}

export function printStatementResult(result: ExaminedStatement): void {
  const { signer, statement, verdict, recomputed } = result;
  if (signer) {
    printSigner(signer);
    for (const fact of factsOf(result)) printFact(...fact);
    if (verdict !== "failed" && statement) printRecomputed(statement, recomputed);
    write("\n");
  }
  printVerdict(result);
}

function printRecomputed(statement: Statement, recomputed: Recomputed | undefined): void {
  const { commits, sessions } = statement;
  if (!recomputed) {
    printFact("Proofs", "not checked, so this is the signer's word. Name the proofs too, to recompute it");
    return;
  }
  const agreed = [
    `${recomputed.runs} of ${counted(runIdsIn(statement).size, "run")}`,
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
