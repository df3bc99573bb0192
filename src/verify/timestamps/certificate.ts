// X.509 certificates (RFC 5280), as far as it takes to lead from a root to a timestamp authority.
import { isSignedBy } from "#pki";
import {
  bitsOf,
  type Element,
  integerOf,
  isTrue,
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
import { decode } from "../../lib/json/bytes.ts";
import type { Scheme } from "../../lib/pki/scheme.ts";
import { toHex } from "../../lib/platform/encodings.ts";
import { schemeNamed } from "./algorithms.ts";

const KEY_USAGE = "2.5.29.15";
const BASIC_CONSTRAINTS = "2.5.29.19";
const EXTENDED_KEY_USAGE = "2.5.29.37";
const TIME_STAMPING = "1.3.6.1.5.5.7.3.8";
const SIGNS_CERTIFICATES = 0x04;

export interface Certificate {
  bytes: Uint8Array;
  issuer: string;
  subject: string;
  /** Its SubjectPublicKeyInfo. */
  key: Uint8Array;
  isValidAt(time: number): boolean;
  /** How many certificates, the authority's included, may follow it in a chain for timestamps. */
  room: number;
  isForTimestampsAlone: boolean;
  /** What its issuer signed, and how. A scheme that is not known is absent. */
  signed: Uint8Array;
  scheme: Scheme | undefined;
  signature: Uint8Array;
}

export function certificateOf(element: Element): Certificate {
  const [signed, , signature] = partsOf(element);
  const members = partsOf(signed).filter(({ tag }) => tag !== marked(0));
  // The algorithm is named twice, and this is the naming that is signed.
  const [, algorithm, issuer, validity, subject, key] = members;
  const [from, until] = partsOf(validity).map(timeOf);
  const extensions = extensionsIn(members);
  const [constraints, usage, extended] = [BASIC_CONSTRAINTS, KEY_USAGE, EXTENDED_KEY_USAGE].map((id) => {
    const value = extensions.get(id)?.value;
    return value && readBer(value);
  });
  const [isAuthority, pathLength] = constraints ? partsOf(constraints) : [];
  const purposes = extended && partsOf(extended).map(oidOf);
  const mayIssue =
    isTrue(isAuthority) &&
    (!usage || (bitsOf(usage)[0]! & SIGNS_CERTIFICATES) !== 0) &&
    (!purposes || purposes.includes(TIME_STAMPING));
  return {
    bytes: element.bytes,
    issuer: nameOf(issuer),
    subject: nameOf(subject),
    key: required(key, TAG.sequence).bytes,
    isValidAt: (time) => from! <= time && time <= until!,
    room: !mayIssue ? 0 : pathLength ? Number(integerOf(pathLength)) + 1 : Number.POSITIVE_INFINITY,
    isForTimestampsAlone: purposes?.join() === TIME_STAMPING && extensions.get(EXTENDED_KEY_USAGE)!.critical,
    signed: signed!.bytes,
    scheme: schemeNamed(algorithm),
    signature: bitsOf(signature),
  };
}

function extensionsIn(members: Element[]): Map<string, { critical: boolean; value: Uint8Array }> {
  const list = tagged(members, marked(3));
  const all = list ? partsOf(list.parts[0]).map((extension) => partsOf(extension)) : [];
  const byId = new Map(
    all.map((parts) => [oidOf(parts[0]), { critical: isTrue(parts[1]), value: octetsOf(parts.at(-1)) }]),
  );
  if (byId.size < all.length) throw new Error("a certificate has an extension twice");
  return byId;
}

/** Names are equal whatever their case, their spacing and their type of string (§7.1). The wide types pad with zeros. */
function nameOf(name: Element | undefined): string {
  const attributes = partsOf(name).map((set) => partsOf(set, TAG.set).map((attribute) => partsOf(attribute)));
  const folded = ({ content }: Element): string =>
    decode(content).replaceAll("\0", "").toLowerCase().trim().replace(/\s+/g, " ");
  return JSON.stringify(attributes.map((set) => set.map(([type, value]) => [oidOf(type), folded(value!)])));
}

/**
 * Whether the authority's certificate is the root, or was issued under it, by certificates that were all valid at that
 * time. It goes down from the root, so the only keys that are used are those that the root vouches for.
 */
export async function leadsTo(
  root: Certificate,
  authority: Certificate,
  offered: Certificate[],
  time: number,
): Promise<boolean> {
  if (!root.isValidAt(time)) return false;
  if (toHex(root.bytes) === toHex(authority.bytes)) return true;
  const valid = offered.filter((one) => one.isValidAt(time));
  /** The most room that any chain to a certificate leaves. One that is reached again with more is looked at again. */
  const reached = new Map([[root, root.room]]);
  for (const [issuer, room] of reached) {
    for (const one of room > 0 ? valid : []) {
      const left = Math.min(room - 1, one.room);
      if (one.issuer !== issuer.subject || !one.scheme || (reached.get(one) ?? -1) >= left) continue;
      if (!(await isSignedBy(issuer.key, one.scheme, one.signed, one.signature))) continue;
      if (one === authority) return true;
      reached.delete(one);
      reached.set(one, left);
    }
  }
  return false;
}
