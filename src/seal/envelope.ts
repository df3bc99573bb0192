// Signing in the envelope that statements, waivers, explanations, manifests and marked diffs share.
import type { MarkedDiff } from "../format/marked-diff.ts";
import type { Signer } from "../format/signer.ts";
import {
  BUNDLE_TYPE,
  type Bundle,
  type Explanation,
  IN_TOTO_TYPE,
  type Kind,
  LONGEST_REASON,
  type Manifest,
  PAYLOAD_TYPE,
  predicateTypeOf,
  type Statement,
  type Subject,
  signedBytesOf,
  type Waiver,
} from "../format/statement.ts";
import { UsageError } from "../lib/errors.ts";
import { encode } from "../lib/json/bytes.ts";
import type { Masker } from "./masking/masker.ts";

type Predicates = {
  statement: Statement;
  waiver: Waiver;
  explanation: Explanation;
  manifest: Manifest;
  diff: MarkedDiff;
};

export async function signedAs<K extends Kind>(
  kind: K,
  predicate: Predicates[K],
  subject: Subject[],
  signer: Signer,
): Promise<Uint8Array> {
  const payload = encode(
    JSON.stringify({ _type: IN_TOTO_TYPE, subject, predicateType: predicateTypeOf(kind), predicate }),
  );
  return envelopeOf(payload, await signer.sign(signedBytesOf(payload)), signer.publicKey);
}

/** The one way in which we write it. */
export function envelopeOf(payload: Uint8Array, signature: Uint8Array, publicKey: string): Uint8Array {
  // No `keyid`: cosign passes over a signature that has any but its own name for the key.
  const bundle: Bundle = {
    mediaType: BUNDLE_TYPE,
    verificationMaterial: { publicKey: { hint: publicKey } },
    dsseEnvelope: {
      payload: Buffer.from(payload).toString("base64"),
      payloadType: PAYLOAD_TYPE,
      signatures: [{ sig: Buffer.from(signature).toString("base64") }],
    },
  };
  return encode(`${JSON.stringify(bundle)}\n`);
}

/** Others will read it, so it is masked. */
export function reasonToSign(given: string, masker: Masker): string {
  const { text } = masker.maskString(given.trim());
  if (text !== "" && text.length <= LONGEST_REASON) return text;
  throw new UsageError(`give a --reason of 1 to ${LONGEST_REASON} characters`);
}
