import { open } from "node:fs/promises";
import { reasonOf } from "../errors.ts";
import { readOpenFile } from "../files/read.ts";
import { writeAtomically } from "../files/write.ts";
import { encode } from "../json/bytes.ts";
import { canonicalText } from "../json/canonical.ts";
import type { Witness } from "../ledger/witness.ts";
import { PROOF_END } from "../proof/layout.ts";
import type { Sealed } from "./recorder.ts";

/** Adds the ledger's anchor to a proof that was just written. It is whole first, since the wait may end in a kill. */
export async function anchored(sealed: Sealed, witness: Witness, warn: (message: string) => void): Promise<Sealed> {
  const anchor = await witness.anchor(sealed.path);
  if (!anchor) return sealed;
  try {
    await writeAtomically(sealed.path, withMember(sealed.path, `"anchors":${canonicalText([anchor])}`));
    return { ...sealed, document: { ...sealed.document, anchors: [anchor] } };
  } catch (error) {
    warn(`${reasonOf(error)}. The proof has no anchor; \`runproof anchor\` adds one`);
    return sealed;
  }
}

async function* withMember(path: string, member: string): AsyncGenerator<Uint8Array> {
  const file = await open(path);
  try {
    yield* readOpenFile(file.fd, 0, (await file.stat()).size - PROOF_END.length);
    yield encode(`,\n${member}${PROOF_END}`);
  } finally {
    await file.close();
  }
}
