// The report of a range of commits: its marked diff, signed here, and the statements and proofs behind the marks.
import { basename } from "node:path";
import { STATEMENT_SUFFIX } from "../format/bundle-start.ts";
import { Clone } from "../git/clone.ts";
import { counted } from "../lib/counted.ts";
import { UsageError } from "../lib/errors.ts";
import { signedAs } from "../seal/envelope.ts";
import { signerFor } from "../store/signer.ts";
import { openEvidence } from "../team/evidence.ts";
import { markRange } from "../team/range/marked-diff.ts";
import type { ProofResult } from "../verify/result.ts";
import { verifyStatement } from "../verify/statement.ts";
import { warnOfGaps } from "./history.ts";
import type { NamedRange } from "./range.ts";
import type { Filled, Report, ReportFlags } from "./report-contents.ts";
import { note, warn } from "./terminal.ts";
import { refuseIfFailed, verifyOptionsOf } from "./verifying.ts";

export async function fillWithRange(
  report: Report,
  named: NamedRange,
  flags: ReportFlags,
  isToSend: boolean,
): Promise<Filled> {
  if (flags.runId !== undefined || flags.log !== undefined || flags.requireAnchor)
    throw new UsageError("--run-id, --log and --require-anchor are for one proof, not for a range");
  const clone = await Clone.open();
  const [base, head] = [await clone.commit(named.base), await clone.commit(named.head)];
  // A new key adds itself to the trust store, so it comes first.
  const signer = await signerFor(undefined);
  const opening = openEvidence(clone, flags, warn);
  const [marked, known] = await Promise.all([markRange(clone, { ...named, base, head }, opening), opening]);
  await warnOfGaps(known);

  const own = await verifyOptionsOf(flags);
  const options = flags.trust === undefined ? { ...own, trust: known.published.trust } : own;
  const diff = await signedAs("diff", marked.diff, [{ digest: { gitCommit: head } }], signer);
  const results: Pick<ProofResult, "valid">[] = [];
  for (const { name, bytes } of [
    { name: `diff-${head.slice(0, 8)}${STATEMENT_SUFFIX}`, bytes: diff },
    ...marked.statements,
  ]) {
    const result = await verifyStatement(bytes, options);
    refuseIfFailed(name, result);
    results.push(result);
    await report.add("name", shortened(name));
    await report.add("statement", bytes);
  }
  const proofs = flags.proofs ? marked.proofs : [];
  for (const { file, runId } of proofs)
    results.push(await report.addProof(file, `${runId}.runproof.json`, { ...options, runId }));
  await report.add("count", String(results.length));
  if (isToSend && proofs.length > 0)
    note(
      `it holds ${counted(proofs.length, "run's whole transcript", "runs' whole transcripts")}. --no-proofs leaves out all but the marks and the runs' facts`,
    );
  return { verdict: results.every(({ valid }) => valid) ? "verified" : "unproven", trust: options.trust! };
}

/** A published statement is named by its key and its hash. */
const shortened = (name: string): string => basename(name).replace(/^([0-9a-f]{12})[0-9a-f]+/, "statement-$1");
