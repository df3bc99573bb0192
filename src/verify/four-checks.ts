// The four checks, with every hash recomputed, in one pass. Start here to see what "intact" means.
import type { ProofDocument } from "../format/document.ts";
import type { Ahead } from "../lib/json/input.ts";
import type { Json } from "../lib/json/json.ts";
import { JsonError } from "../lib/json/scan.ts";
import { ChainCheck } from "./chain.ts";
import { Checks } from "./checks.ts";
import type { EventListener } from "./event.ts";
import { examine } from "./examine.ts";
import { MerkleCheck } from "./merkle.ts";
import { ProofReader } from "./reader.ts";
import { SchemaCheck } from "./schema.ts";
import { checkSignature } from "./signature.ts";

interface Checked {
  checks: Checks;
  /** The file's members, once it has been read to its end. */
  members?: Record<string, Json>;
  /** Only if all four pass. */
  document?: ProofDocument;
}

/** `listener` is given each event for as long as no check has failed. */
export async function runFourChecks(
  chunks: AsyncIterable<Uint8Array>,
  listener: EventListener,
  ahead?: Ahead,
): Promise<Checked> {
  const checks = new Checks();
  const schema = new SchemaCheck(checks);
  const chain = new ChainCheck(checks);
  const merkle = new MerkleCheck(checks);

  // Every event is examined here, unless another thread has made this same call on it and found no fault.
  const reader = new ProofReader((event, entry = examine(checks, event)) => {
    schema.add(event);
    chain.add(event, entry);
    merkle.add(entry);
    if (!checks.failed) listener(event);
  }, ahead);

  try {
    const members = await reader.read(chunks);
    const document = schema.end(members);
    if (!document) return { checks, members };
    merkle.end(document.commitments);
    await checkSignature(checks, document);
    checks.complete();
    return { checks, members, document: checks.failed ? undefined : document };
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    checks.fail("schema", { problem: error.message, event: reader.event });
    return { checks };
  }
}
