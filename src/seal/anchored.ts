import { proofEnd } from "../format/layout.ts";
import type { LedgerReporter } from "../ledger/reporter.ts";
import { RunProofError, reasonOf } from "../lib/errors.ts";
import { storeOf } from "../store/store.ts";
import type { Sealed, Warn } from "./seal.ts";

/** Adds the ledger's anchor to a proof that was just stored. It is stored first, since the wait may end in a kill. */
export async function anchored(sealed: Sealed, reporter: LedgerReporter, warn: Warn): Promise<Sealed> {
  const { path } = sealed;
  const store = storeOf({ file: path });
  const written = await store.stat(path);
  const anchor = await reporter.anchor(path);
  if (!anchor) return sealed;
  const document = { ...sealed.document, anchors: [anchor] };
  async function* content(): AsyncGenerator<Uint8Array> {
    if (written) yield* store.read(path, { end: written.size - proofEnd(sealed.document).length });
    // Such as by `runproof anchor`, whose anchor would be lost.
    const found = await store.stat(path);
    if (!written || found?.size !== written.size || found.mtimeMs !== written.mtimeMs)
      throw new RunProofError(`${path} has changed since it was sealed`);
    yield proofEnd(document);
  }
  try {
    await store.replace(path, content());
    return { ...sealed, document };
  } catch (error) {
    warn(`${reasonOf(error)}. The proof has no anchor; \`runproof anchor\` adds one`);
    return sealed;
  }
}
