// RFC 3161 tokens: what one says, and whose word that is. Revocation is not checked, since that needs a network.
import { digest, isSignedBy } from "#pki";
import { fromBase64 } from "#platform";
import {
  type Element,
  integerOf,
  marked,
  octetsOf,
  oidOf,
  partsOf,
  readBer,
  required,
  TAG,
  tagged,
  timeOf,
} from "../../lib/ber.ts";
import { CannotCheck, type HashName } from "../../lib/pki/scheme.ts";
import { toHex } from "../../lib/platform/encodings.ts";
import { hashNamed, schemeNamed } from "./algorithms.ts";
import { type Certificate, certificateOf, leadsTo } from "./certificate.ts";

const OID = {
  signedData: "1.2.840.113549.1.7.2",
  tstInfo: "1.2.840.113549.1.9.16.1.4",
  contentType: "1.2.840.113549.1.9.3",
  messageDigest: "1.2.840.113549.1.9.4",
  signingCertificate: "1.2.840.113549.1.9.16.2.12",
  signingCertificateV2: "1.2.840.113549.1.9.16.2.47",
};
const MAX_CERTIFICATES = 10;

/** The parts of an accuracy, by their tags: seconds, milliseconds and microseconds. */
const MILLISECONDS_IN: Record<number, number> = { [TAG.integer]: 1000, 128: 1, 129: 0.001 };

interface Timestamp {
  /** The authority's time, plus the error that it admits. */
  existedBy: string;
  nonce?: bigint;
  /** Whether the authority's certificate is, or was issued under, this one, which is in base64. */
  isUnder(root: string): Promise<boolean>;
}

class FalseToken extends Error {}

function demand(condition: unknown, otherwise: string): asserts condition {
  if (!condition) throw new FalseToken(otherwise);
}

/** The timestamp of `data`, or why the token is not one. This and `isUnder` throw only `CannotCheck`. */
export async function openTimestamp(token: Uint8Array, data: Uint8Array): Promise<Timestamp | string> {
  try {
    const [type, content] = partsOf(readBer(token));
    demand(oidOf(type) === OID.signedData, "it is not a timestamp token");
    return await open(partsOf(partsOf(content, marked(0))[0]), data);
  } catch (error) {
    if (error instanceof CannotCheck) throw error;
    return error instanceof FalseToken ? error.message : "its token cannot be read";
  }
}

/** Takes the members of a SignedData (RFC 5652 §5.1), around a TSTInfo (RFC 3161 §2.4.2). */
async function open([, , encapsulated, ...rest]: Element[], data: Uint8Array): Promise<Timestamp> {
  const [type, wrapped] = partsOf(encapsulated);
  const signers = partsOf(rest.at(-1), TAG.set);
  const certificates = tagged(rest, marked(0))?.parts ?? [];
  demand(oidOf(type) === OID.tstInfo && signers.length === 1, "it is not a timestamp token");
  demand(certificates.length <= MAX_CERTIFICATES, `it has more than ${MAX_CERTIFICATES} certificates`);
  const content = octetsOf(partsOf(wrapped, marked(0))[0]);
  const [, , imprint, , genTime, ...optional] = partsOf(readBer(content));
  const [algorithm, hashed] = partsOf(imprint);
  demand(
    hashNamed(algorithm) === "SHA-256" && (await isDigest(hashed, "SHA-256", data)),
    "it is the timestamp of something else",
  );
  // The others are attribute certificates.
  const offered = certificates.filter(({ tag }) => tag === TAG.sequence).map(certificateOf);
  const authority = await signerOf(partsOf(signers[0]), content, offered);
  demand(authority.isForTimestampsAlone, "its certificate is not one for timestamps alone");
  const time = timeOf(required(genTime, TAG.generalizedTime));
  const errorMs = (tagged(optional, TAG.sequence)?.parts ?? []).reduce(
    (sum, part) => sum + Math.ceil(Number(integerOf(part, part.tag)) * MILLISECONDS_IN[part.tag]!),
    0,
  );
  const nonce = tagged(optional, TAG.integer);
  return {
    existedBy: new Date(time + errorMs).toISOString(),
    nonce: nonce && BigInt(`0x${toHex(nonce.content)}`),
    async isUnder(root) {
      try {
        return await leadsTo(certificateOf(readBer(fromBase64(root))), authority, offered, time);
      } catch (error) {
        if (error instanceof CannotCheck) throw error;
        return false; // a certificate that cannot be read vouches for nothing
      }
    },
  };
}

/** The certificate that the signed attributes name, once its key has verified them (RFC 5652 §5.3, §5.4, RFC 5816). */
async function signerOf(signer: Element[], content: Uint8Array, offered: Certificate[]): Promise<Certificate> {
  const [, , digestAlgorithm, attributes, signatureAlgorithm, signature] = signer;
  const all = partsOf(attributes, marked(0)).map((one) => partsOf(one));
  const attribute = (id: string): Element | undefined => all.find(([type]) => oidOf(type) === id)?.[1]?.parts[0];
  const hash = strongHash(digestAlgorithm);
  demand(
    oidOf(attribute(OID.contentType)) === OID.tstInfo && (await isDigest(attribute(OID.messageDigest), hash, content)),
    "its signature is of another timestamp",
  );
  const second = attribute(OID.signingCertificateV2);
  const [first, next] = partsOf(partsOf(partsOf(second ?? attribute(OID.signingCertificate))[0])[0]);
  const [naming, named]: [HashName, Element | undefined] =
    first?.tag === TAG.octets ? [second ? "SHA-256" : "SHA-1", first] : [strongHash(first), next];
  const matches = await Promise.all(offered.map(({ bytes }) => isDigest(named, naming, bytes)));
  const certificate = offered[matches.indexOf(true)];
  demand(certificate, "it does not hold its signer's certificate");
  // What is signed is the attributes as a SET, and not under the tag that they carry here.
  const signed = Uint8Array.from(attributes!.bytes).fill(TAG.set, 0, 1);
  const scheme = { ...schemeNamed(signatureAlgorithm), hash };
  demand(await isSignedBy(certificate.key, scheme, signed, octetsOf(signature)), "its signature is invalid");
  return certificate;
}

const isDigest = async (claimed: Element | undefined, hash: HashName, data: Uint8Array): Promise<boolean> =>
  toHex(octetsOf(claimed)) === toHex(await digest(hash, data));

function strongHash(algorithm: Element | undefined): HashName {
  const hash = hashNamed(algorithm);
  demand(hash, "it uses a hash other than SHA-256, SHA-384 or SHA-512");
  return hash;
}
