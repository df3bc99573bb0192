// Redacting on this machine, from one file to another.
import { UsageError } from "../../errors.ts";
import { Spool } from "../../files/spool.ts";
import { refuseExisting, writeAtomically } from "../../files/write.ts";
import { type VerifyRunProofOptions, verifyRunProof } from "../../home/verify.ts";
import type { Input } from "../../json/input.ts";
import { prepareFolder } from "../../record/proof-file.ts";
import { accepted, type Verification } from "../accepted.ts";
import { type Redaction, Redactor } from "./redactor.ts";
import type { Selection } from "./selection.ts";

export interface RedactOptions extends Selection, VerifyRunProofOptions {
  /** The new file. Without it, nothing is written. */
  out?: string;
}

/** Writes a copy of a proof without the selected content. It throws for a proof that fails. */
export const redactRunProof = (proof: Input | object, options: RedactOptions): Promise<Redaction> =>
  redact((listener) => verifyRunProof(proof, options, listener), options, options.out);

export async function redact(verify: Verification, selection: Selection, out?: string): Promise<Redaction> {
  const { all, outputs, tools, events, patterns } = selection;
  if (!(all || outputs || tools?.length || events?.length || patterns?.length)) {
    throw new UsageError("say what to withhold: --all, --tool, --event, --match or --outputs");
  }
  const refuseTaken = (path: string): void => refuseExisting(path, "Name another file.");
  if (out !== undefined) refuseTaken(out);
  const [remaining, copy] = [new Spool(), new Spool()];
  try {
    const redactor = new Redactor(selection, remaining, out === undefined ? undefined : (bytes) => copy.write(bytes));
    const redaction = await redactor.finish(accepted(await verify(redactor.listen)).proof);
    if (out !== undefined) {
      prepareFolder({ file: out });
      refuseTaken(out);
      await writeAtomically(out, copy.read());
    }
    return redaction;
  } finally {
    remaining.close();
    copy.close();
  }
}
