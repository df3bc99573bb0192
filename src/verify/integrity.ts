import type { ProofDocument } from "../format/document.ts";
import { proofBytes } from "../format/embedded.ts";
import type { LogDigest } from "../format/events.ts";
import { outputsHash, proofHash } from "../format/hashes.ts";
import { PROOF, SCHEMA_VERSION } from "../format/schema.ts";
import { concat } from "../lib/json/bytes.ts";
import { plain } from "../lib/json/canonical.ts";
import type { Input } from "../lib/json/input.ts";
import { type Json, parseStrictly } from "../lib/json/json.ts";
import { trim } from "../lib/json/lines.ts";
import { JsonError } from "../lib/json/scan.ts";
import { findMemberMismatch } from "../lib/json/shape.ts";
import { checkSignature } from "./links.ts";
import { ProofReader } from "./reader.ts";
import { Checks, type EventListener, type IntactProof } from "./result.ts";
import { checkSubstr8, MAX_SUBSTR8_BYTES } from "./substr8/dialect.ts";
import { Trace } from "./trace.ts";

export interface Integrity {
  checks: Checks;
  inReport?: true;
  /** Only if all four pass. */
  proof?: IntactProof;
  sources?: LogDigest[];
}

/** The four checks, with every hash recomputed, in one pass. */
export async function checkIntegrity(input: Input, listener?: EventListener): Promise<Integrity> {
  let checks = new Checks();
  const trace = new Trace(checks, listener);
  // The header that tells the dialect may come last, so the bytes are kept until an event has passed as ours.
  let kept: Uint8Array[] | undefined = [];
  const reader = new ProofReader((event, offset) => {
    trace.add(event, offset);
    if (!checks.failed) kept = undefined;
  });
  let length = 0;
  let inReport: true | undefined;
  let proof: IntactProof | undefined;
  try {
    for await (const chunk of proofBytes(input, () => (inReport = true))) {
      kept?.push(chunk);
      reader.push(chunk);
      length += chunk.length;
      if (length > MAX_SUBSTR8_BYTES) kept = undefined;
    }
    reader.end();

    const { members } = reader;
    if (!members.get("schema_version")?.is(SCHEMA_VERSION)) {
      checks = new Checks();
      checks.fail(
        "schema",
        `is not ${SCHEMA_VERSION}, so this is no proof that this release can read`,
        "schema_version",
      );
    } else if (kept && checks.failed && members.get("header")?.has("profile") === false) {
      checks = new Checks();
      proof = await checkSubstr8(parseStrictly(trim(concat(kept))), checks, listener);
    } else {
      proof = await checkEnvelope(members, trace, checks);
    }
  } catch (error) {
    if (!(error instanceof JsonError)) throw error;
    checks.fail("schema", error.message, undefined, reader.inTrace ? trace.count + 1 : undefined);
  }
  return checks.failed ? { checks, inReport } : { checks, inReport, proof, sources: trace.sources };
}

async function checkEnvelope(
  members: ReadonlyMap<string, Json>,
  trace: Trace,
  checks: Checks,
): Promise<IntactProof | undefined> {
  const mismatch = findMemberMismatch(members, PROOF);
  if (mismatch) {
    checks.fail("schema", mismatch.problem, mismatch.member);
    return undefined;
  }
  const { schema_version, trace: _, ...others } = Object.fromEntries(members);
  const document = plain(others) as unknown as ProofDocument;
  const { header, identity, context, outputs, commitments } = document;
  const salt = commitments.outputs_salt;

  trace.checkEnds(header);
  trace.links.checkRoot(commitments);
  if (salt === undefined ? outputs !== null : outputsHash(outputs, salt) !== commitments.outputs_hash) {
    checks.fail("signature", "does not match outputs_hash", "outputs");
  }
  if (identity.signer.public_key !== commitments.signature.public_key) {
    checks.fail("signature", "is not the key that the signature names", "identity.signer.public_key");
  }
  await checkSignature(checks, commitments, proofHash(document, commitments));
  checks.complete();

  return {
    ...document,
    dialect: "runproof",
    grade: context.capture!,
    isolated: context.isolated === true,
    withheld: { events: trace.withheld, outputs: salt === undefined },
    masked: trace.masked,
    unsigned: [],
  };
}
