// RFC 3161 tokens: what one says, and whose word that is. Revocation is not checked, since that needs a network.
import { constants, createHash, verify, X509Certificate } from "node:crypto";
import { fromBER, ObjectIdentifier, OctetString, type Sequence } from "asn1js";
import { Certificate, ContentInfo, ExtKeyUsage, SignedData, type SignerInfo, TSTInfo } from "pkijs";
import type { Timestamp } from "./timestamp.ts";

export const SHA256 = "2.16.840.1.101.3.4.2.1";
const DIGESTS: Record<string, string> = {
  [SHA256]: "sha256",
  "2.16.840.1.101.3.4.2.2": "sha384",
  "2.16.840.1.101.3.4.2.3": "sha512",
};
const OID = {
  tstInfo: "1.2.840.113549.1.9.16.1.4",
  contentType: "1.2.840.113549.1.9.3",
  messageDigest: "1.2.840.113549.1.9.4",
  signingCertificate: "1.2.840.113549.1.9.16.2.12",
  signingCertificateV2: "1.2.840.113549.1.9.16.2.47",
  rsaPss: "1.2.840.113549.1.1.10",
  basicConstraints: "2.5.29.19",
  extendedKeyUsage: "2.5.29.37",
  timeStamping: "1.3.6.1.5.5.7.3.8",
};
const MAX_CERTIFICATES = 10;

class FalseToken extends Error {}

function demand(condition: unknown, otherwise: string): asserts condition {
  if (!condition) throw new FalseToken(otherwise);
}

export function openTimestamp(token: Uint8Array, data: Uint8Array): Timestamp | string {
  try {
    const { result, offset } = fromBER(token);
    const { contentType, content } = new ContentInfo({ schema: result });
    demand(offset === token.length && contentType === ContentInfo.SIGNED_DATA, "it is not a timestamp token");
    return open(new SignedData({ schema: content }), data);
  } catch (error) {
    return error instanceof FalseToken ? error.message : "its token cannot be read";
  }
}

function open({ encapContentInfo, signerInfos, certificates = [] }: SignedData, data: Uint8Array): Timestamp {
  demand(encapContentInfo.eContentType === OID.tstInfo && signerInfos.length === 1, "it is not a timestamp token");
  demand(certificates.length <= MAX_CERTIFICATES, `it has more than ${MAX_CERTIFICATES} certificates`);
  const content = new Uint8Array(encapContentInfo.eContent!.getValue());
  const { messageImprint, genTime, accuracy, nonce } = TSTInfo.fromBER(content);
  demand(
    messageImprint.hashAlgorithm.algorithmId === SHA256 && isDigest(messageImprint.hashedMessage, "sha256", data),
    "it is the timestamp of something else",
  );
  const offered = certificates.flatMap((one) =>
    one instanceof Certificate ? [new X509Certificate(Buffer.from(one.toSchema().toBER()))] : [],
  );
  const authority = signerOf(signerInfos[0]!, content, offered);
  const usage = extensionOf(authority, OID.extendedKeyUsage);
  const purposes = usage?.critical && usage.parsedValue instanceof ExtKeyUsage ? usage.parsedValue.keyPurposes : [];
  demand(purposes.join() === OID.timeStamping, "its certificate is not one for timestamps alone");
  const errorMs = 1000 * (accuracy?.seconds ?? 0) + (accuracy?.millis ?? 0) + Math.ceil((accuracy?.micros ?? 0) / 1000);
  return {
    existedBy: new Date(genTime.getTime() + errorMs).toISOString(),
    nonce: nonce?.toBigInt(),
    isUnder(root) {
      try {
        return chains(authority, new X509Certificate(root), offered, genTime);
      } catch {
        return false; // a certificate that cannot be read vouches for nothing
      }
    },
  };
}

/** The certificate that the signed attributes name, once its key has verified them (RFC 5652 §5.4, RFC 5816). */
function signerOf(signer: SignerInfo, content: Uint8Array, offered: X509Certificate[]): X509Certificate {
  const attribute = (type: string): unknown =>
    signer.signedAttrs?.attributes.find((one) => one.type === type)?.values[0];
  const digest = digestOf(signer.digestAlgorithm.algorithmId);
  const type = attribute(OID.contentType);
  demand(
    type instanceof ObjectIdentifier &&
      type.getValue() === OID.tstInfo &&
      isDigest(attribute(OID.messageDigest), digest, content),
    "its signature is of another timestamp",
  );
  const second = attribute(OID.signingCertificateV2);
  const [first, next] = partsOf(partsOf(partsOf(second ?? attribute(OID.signingCertificate))[0])[0]);
  const [naming, hash] =
    first instanceof OctetString
      ? [second ? "sha256" : "sha1", first]
      : [digestOf((partsOf(first)[0] as ObjectIdentifier).getValue()), next];
  const certificate = offered.find(({ raw }) => isDigest(hash, naming, raw));
  demand(certificate, "it does not hold its signer's certificate");
  // What is signed is the attributes as a SET, and not under the tag that they carry here.
  const signed = Buffer.from(signer.signedAttrs!.encodedValue).fill(0x31, 0, 1);
  const padding = signer.signatureAlgorithm.algorithmId === OID.rsaPss ? constants.RSA_PKCS1_PSS_PADDING : undefined;
  const key = certificate.publicKey;
  const signature = signer.signature.valueBlock.valueHexView;
  const valid = verify(key.asymmetricKeyType === "ed25519" ? null : digest, signed, { key, padding }, signature);
  demand(valid, "its signature is invalid");
  return certificate;
}

/** Every certificate up to the root was valid at that time, and allowed to issue the one below it. */
function chains(leaf: X509Certificate, root: X509Certificate, offered: X509Certificate[], at: Date): boolean {
  const validThen = ({ validFrom, validTo }: X509Certificate): boolean =>
    new Date(validFrom) <= at && at <= new Date(validTo);
  let level = [leaf].filter(validThen);
  for (let between = 0; between <= offered.length; between++) {
    if (level.some(({ raw }) => raw.equals(root.raw))) return true;
    const below = level;
    level = [root, ...offered].filter(
      (issuer) =>
        validThen(issuer) &&
        mayIssue(issuer, between) &&
        below.some((one) => one.checkIssued(issuer) && one.verify(issuer.publicKey)),
    );
  }
  return false;
}

const mayIssue = (issuer: X509Certificate, between: number): boolean =>
  issuer.ca &&
  // Node calls the extended key usage `keyUsage`.
  (issuer.keyUsage?.includes(OID.timeStamping) ?? true) &&
  between <= (extensionOf(issuer, OID.basicConstraints)?.parsedValue?.pathLenConstraint ?? Infinity);

const extensionOf = ({ raw }: X509Certificate, id: string): NonNullable<Certificate["extensions"]>[0] | undefined =>
  Certificate.fromBER(new Uint8Array(raw)).extensions?.find(({ extnID }) => extnID === id);

const partsOf = (sequence: unknown): unknown[] => (sequence as Sequence).valueBlock.value;

const isDigest = (value: unknown, algorithm: string, data: Uint8Array): boolean =>
  value instanceof OctetString && createHash(algorithm).update(data).digest().equals(value.valueBlock.valueHexView);

function digestOf(id: string): string {
  demand(DIGESTS[id], "it uses a hash other than SHA-256, SHA-384 or SHA-512");
  return DIGESTS[id];
}
