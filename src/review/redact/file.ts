// Redacting on this machine, from one file to another.
import { UsageError } from "../../lib/errors.ts";
import { Spool } from "../../lib/files/spool.ts";
import { refuseExisting } from "../../lib/files/write.ts";
import type { Input } from "../../lib/json/input.ts";
import { ProofFile } from "../../seal/proof-file.ts";
import { type VerifyRunProofOptions, verifyRunProof } from "../../store/verify.ts";
import { accepted, type Verification } from "../../verify/accepted.ts";
import { type Redaction, Redactor } from "./redactor.ts";
import { RepeatsThread } from "./repeats-thread.ts";
import type { Selection } from "./selection.ts";

export interface RedactOptions extends Selection, VerifyRunProofOptions {
  /** The new file. Without it, nothing is written. */
  out?: string;
}

/** A smaller proof is done before a second thread has warmed up. */
const WORTH_A_THREAD = 24 * 2 ** 20;

/** Writes a copy of a proof without the selected content. It throws for a proof that fails. */
export const redactRunProof = (proof: Input | object, options: RedactOptions): Promise<Redaction> =>
  redact((listener) => verifyRunProof(proof, options, listener), options, options.out);

/** `size` is the proof's, in bytes, if that is known. */
export async function redact(verify: Verification, selection: Selection, out?: string, size = 0): Promise<Redaction> {
  const { all, outputs, tools, events, patterns } = selection;
  if (!(all || outputs || tools?.length || events?.length || patterns?.length)) {
    throw new UsageError("say what to withhold: --all, --tool, --event, --match or --outputs");
  }
  if (out !== undefined) refuseExisting(out, "Name another file.");
  const held = new Spool();
  const copy = out === undefined ? undefined : new ProofFile({ file: out });
  const repeats = size >= WORTH_A_THREAD && !all ? await RepeatsThread.start() : undefined;
  try {
    const redactor = new Redactor(selection, held, copy, repeats);
    return await redactor.finish(accepted(await verify(redactor.listen)).proof);
  } finally {
    held.close();
    await repeats?.stop();
    await copy?.discard();
  }
}
