// Reads this machine's proofs as runs.

import { type RecordedRun, RunReader } from "../review/attribution/recorded-run.ts";
import { FaultyProof } from "../store/cache/readings.ts";
import { verifyProofFile } from "../store/verify.ts";
import type { EventListener } from "../verify/event.ts";
import type { ProofResult } from "../verify/result.ts";
import type { TrustEntry } from "../verify/trust.ts";

/** Who signed is asked later, since trust changes. The anchors need the trusted ledgers. */
export const verifyIntact = (
  file: string,
  listen: EventListener,
  trust: readonly TrustEntry[] = [],
): Promise<ProofResult> =>
  verifyProofFile(file, { signers: "any", trust, allowRunning: true, allowWithheld: true }, listen);

export async function readRecordedRun(file: string, onEvent?: EventListener): Promise<RecordedRun> {
  const reader = new RunReader();
  const { verdict, proof, errors } = await verifyIntact(file, (event) => {
    reader.listen(event);
    onEvent?.(event);
  });
  if (verdict === "failed") throw new FaultyProof(errors[0]!.message);
  return reader.run(file, proof!);
}

/** A snapshot is not kept. So its run is stated by its last event, which the finished proof will have too. */
export async function readSnapshot(file: string): Promise<RecordedRun> {
  let entry_hash: string | undefined;
  const run = await readRecordedRun(file, ({ json }) => {
    entry_hash = json.get("entry_hash").string();
  });
  return { ...run, stated: { ...run.stated, proof_hash: undefined, entry_hash } };
}
