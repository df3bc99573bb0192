// What an AlgorithmIdentifier means (RFC 4055, RFC 5754, RFC 5758, RFC 8410).
import { type Element, integerOf, marked, oidOf, partsOf, tagged } from "../../lib/ber.ts";
import type { HashName, Scheme } from "../../lib/pki/scheme.ts";

const RSA_PSS = "1.2.840.113549.1.1.10";
const DEFAULT_SALT_LENGTH = 20;

const HASHES: Record<string, HashName> = {
  "2.16.840.1.101.3.4.2.1": "SHA-256",
  "2.16.840.1.101.3.4.2.2": "SHA-384",
  "2.16.840.1.101.3.4.2.3": "SHA-512",
};

/** RSA with each hash, then ECDSA with each, then Ed25519. */
const SIGNED_WITH: Record<string, HashName> = {
  "1.2.840.113549.1.1.5": "SHA-1",
  "1.2.840.113549.1.1.11": "SHA-256",
  "1.2.840.113549.1.1.12": "SHA-384",
  "1.2.840.113549.1.1.13": "SHA-512",
  "1.2.840.10045.4.1": "SHA-1",
  "1.2.840.10045.4.3.2": "SHA-256",
  "1.2.840.10045.4.3.3": "SHA-384",
  "1.2.840.10045.4.3.4": "SHA-512",
  "1.3.101.112": "SHA-512",
};

export const hashNamed = (algorithm: Element | undefined): HashName | undefined => HASHES[oidOf(partsOf(algorithm)[0])];

/** Undefined for one that is not known. */
export function schemeNamed(algorithm: Element | undefined): Scheme | undefined {
  const [id, parameters] = partsOf(algorithm);
  if (oidOf(id) !== RSA_PSS) {
    const hash = SIGNED_WITH[oidOf(id)];
    return hash && { hash };
  }
  const [named, salt] = [0, 2].map((number) => tagged(partsOf(parameters), marked(number))?.parts[0]);
  const hash = named ? hashNamed(named) : "SHA-1";
  return hash && { hash, saltLength: salt ? Number(integerOf(salt)) : DEFAULT_SALT_LENGTH };
}
