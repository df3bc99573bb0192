import { type Stats, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { PROOF_END } from "../format/layout.ts";
import type { Witness } from "../ledger/witness.ts";
import { RunProofError, reasonOf } from "../lib/errors.ts";
import { readOpenFile } from "../lib/files/read.ts";
import { writeAtomically } from "../lib/files/write.ts";
import { encode } from "../lib/json/bytes.ts";
import { canonicalText } from "../lib/json/canonical.ts";
import type { Sealed } from "./recorder.ts";

/** Adds the ledger's anchor to a proof that was just written. It is whole first, since the wait may end in a kill. */
export async function anchored(sealed: Sealed, witness: Witness, warn: (message: string) => void): Promise<Sealed> {
  const written = statSync(sealed.path, { throwIfNoEntry: false });
  const anchor = await witness.anchor(sealed.path);
  if (!anchor) return sealed;
  try {
    await writeAtomically(sealed.path, withMember(sealed.path, written, `"anchors":${canonicalText([anchor])}`));
    return { ...sealed, document: { ...sealed.document, anchors: [anchor] } };
  } catch (error) {
    warn(`${reasonOf(error)}. The proof has no anchor; \`runproof anchor\` adds one`);
    return sealed;
  }
}

async function* withMember(path: string, written: Stats | undefined, member: string): AsyncGenerator<Uint8Array> {
  const file = await open(path);
  try {
    const { ino, size } = await file.stat();
    // Such as by `runproof anchor`: a second `anchors` would ruin the proof.
    if (ino !== written?.ino || size !== written.size)
      throw new RunProofError(`${path} has changed since it was sealed`);
    yield* readOpenFile(file.fd, 0, size - PROOF_END.length);
    yield encode(`,\n${member}${PROOF_END}`);
  } finally {
    await file.close();
  }
}
