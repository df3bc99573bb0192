// A statement's verdict. Beside proofs it is held against them, by the command line's code, as far as needs no clone.
import type { Statement } from "../../src/format/statement.ts";
import { readRun } from "../../src/model/reader.ts";
import { StatedRunReader } from "../../src/review/attribution/stated-run.ts";
import { type GivenProof, GivenProofs, type HeldRun } from "../../src/review/statements/recompute/proofs.ts";
import { holdRuns, notRecomputed, withoutClone } from "../../src/review/statements/recompute/runs.ts";
import type { IntactProof, Problem } from "../../src/verify/result.ts";
import { type StatementResult, verifyStatement } from "../../src/verify/statement.ts";
import { ONLY_A_MANIFEST, unmetOptions } from "../../src/verify/statement-wording.ts";
import { resultOf, type VerifyOptions, verifyProof } from "../../src/verify/verify.ts";
import { partsOf } from "./events.ts";

const read = (file: Blob) => partsOf(file, () => {});

function newReader() {
  const reader = new StatedRunReader();
  return {
    listen: readRun(reader.view),
    run(file: string, proof: IntactProof): HeldRun {
      const { commitments, context, identity } = proof;
      const head = {
        file,
        proofHash: commitments.proof_hash,
        continues: context.continues,
        signer: identity.signer.public_key,
      };
      return { head, stated: reader.stated(proof) };
    },
  };
}

/** The page has no masking, so it cannot tell which commands a statement should give for a proof that had none. */
export const heldProofs = (proofs: GivenProof[], blobOf: (file: string) => Blob): GivenProofs<HeldRun> =>
  new GivenProofs(
    proofs.filter(({ proof }) => !proof.context.unmasked),
    (file, listen) => verifyProof(read(blobOf(file)), { signers: "any" }, listen),
    newReader,
  );

async function problemsOf(statement: Statement, signer: string, proofs: GivenProofs<HeldRun>): Promise<Problem[]> {
  const { problems, sessions } = await holdRuns(statement, signer, proofs);
  if (sessions.length > 0) problems.push(notRecomputed("its findings are unchecked, since the page has no policy"));
  return [...problems, ...withoutClone(statement)];
}

export async function judgeStatement(
  file: Blob,
  options: VerifyOptions,
  proofs?: GivenProofs<HeldRun>,
): Promise<StatementResult> {
  const result = await verifyStatement(read(file), options);
  if (result.verdict === "failed") return result;
  const { statement, signer } = result;
  const errors = [...result.errors];
  if (!proofs) errors.push(...unmetOptions(result, options));
  else if (statement) errors.push(...(await problemsOf(statement, signer!.publicKey, proofs)));
  if (result.manifest) errors.push(ONLY_A_MANIFEST);
  return resultOf({ ...result, errors });
}
