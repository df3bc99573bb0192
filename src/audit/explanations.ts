// A trusted key's word on why a run has no proof. It is kept beside the proofs.
import { sha256 } from "#platform";
import { EXPLANATION_NAME, STATEMENT_SUFFIX } from "../format/bundle-start.ts";
import type { Signer } from "../format/signer.ts";
import type { Explanation } from "../format/statement.ts";
import { now } from "../format/time.ts";
import { type AuditFinding, failure } from "../ledger/audit/finding.ts";
import type { StatementFile } from "../review/statements/published.ts";
import { signedAs } from "../seal/envelope.ts";
import { ProofFile } from "../seal/proof-file.ts";
import type { Destination } from "../store/store.ts";
import type { SignedBy } from "../verify/result.ts";
import { type VerifyStatementOptions, verifyStatement } from "../verify/statement.ts";
import type { KnownRun } from "./evidence.ts";

export type SignedExplanation = Explanation & { path: string; signer: SignedBy };

/** Why this key's explanations excuse nothing. Undefined if they count. */
export function objectionTo({ trust, retired }: SignedBy): string | undefined {
  if (trust === "revoked") return "revoked";
  return retired ? "retired" : trust === "trusted" ? undefined : "not trusted";
}

/** One that was signed earlier does not speak for what the run did afterwards, or for a seal that came later. */
export const explains = ({ run_id, events, proof_hash = "" }: Explanation, run: KnownRun): boolean =>
  run_id === run.runId &&
  events >= run.events &&
  (run.proofHashes.length === 0 || run.proofHashes.includes(proof_hash));

/** Other kinds of statement are passed over. An explanation that was edited is a finding. */
export async function explanationsAmong(
  files: StatementFile[],
  options: VerifyStatementOptions,
): Promise<{ explanations: SignedExplanation[]; findings: AuditFinding[] }> {
  const explanations: SignedExplanation[] = [];
  const findings: AuditFinding[] = [];
  for (const { name: path, bytes } of files) {
    const { intact, errors, explanation, signer } = await verifyStatement(bytes, options);
    if (!intact && EXPLANATION_NAME.test(path)) findings.push({ ...failure("STATEMENT", errors[0]!.message), path });
    if (explanation) explanations.push({ ...explanation, path, signer: signer! });
  }
  return { explanations: explanations.sort((a, b) => a.signed_at.localeCompare(b.signed_at)), findings };
}

/** A run's id comes from others, so it is made safe for a name. */
export const nameOfExplanation = (runId: string, bytes: Uint8Array): string =>
  `explanation-${runId.replace(/\W/g, "_").slice(0, 64)}-${sha256(bytes).slice(0, 12)}${STATEMENT_SUFFIX}`;

/** Resolves to where it is stored. */
export async function explain(run: KnownRun, reason: string, signer: Signer, store: Destination): Promise<string> {
  const { runId, events, proofHashes } = run;
  const explanation = { signed_at: now(), reason, run_id: runId, events, proof_hash: proofHashes[0] };
  const bytes = await signedAs(
    "explanation",
    explanation,
    [{ name: runId, digest: { sha256: sha256(runId) } }],
    signer,
  );
  const file = new ProofFile(store);
  try {
    file.write(bytes);
    return await file.putAs(nameOfExplanation(runId, bytes));
  } finally {
    await file.discard();
  }
}
