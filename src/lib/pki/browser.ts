// WebCrypto, which has fewer curves than Node, and which a page has only if it came from disk or by HTTPS.
import { integerOf, oidOf, partsOf, readBer } from "../ber.ts";
import { fromHex } from "../platform/encodings.ts";
import { CannotCheck, type HashName, type Scheme } from "./scheme.ts";

type Bytes = Uint8Array<ArrayBuffer>;

const RSA = "1.2.840.113549.1.1.1";
const ED25519 = "1.3.101.112";
const CURVES: Record<string, { namedCurve: string; width: number }> = {
  "1.2.840.10045.3.1.7": { namedCurve: "P-256", width: 32 },
  "1.3.132.0.34": { namedCurve: "P-384", width: 48 },
  "1.3.132.0.35": { namedCurve: "P-521", width: 66 },
};

export async function digest(hash: HashName, data: Uint8Array): Promise<Uint8Array> {
  if (!crypto.subtle) throw new CannotCheck("a browser checks one only in a page from disk or from an https address");
  return new Uint8Array(await crypto.subtle.digest(hash, data as Bytes));
}

export async function isSignedBy(
  key: Uint8Array,
  scheme: Scheme,
  message: Uint8Array,
  signature: Uint8Array,
): Promise<boolean> {
  const { algorithm, publicKey } = await importKey(key, scheme).catch(() => {
    throw new CannotCheck("this browser does not know its kind of key");
  });
  try {
    const given = "width" in algorithm ? sideBySide(signature, algorithm.width) : signature;
    return await crypto.subtle.verify(algorithm, publicKey, given as Bytes, message as Bytes);
  } catch {
    return false;
  }
}

async function importKey(key: Uint8Array, scheme: Scheme) {
  const [kind, curve] = partsOf(partsOf(readBer(key))[0]);
  const algorithm =
    oidOf(kind) === RSA
      ? { ...scheme, name: scheme.saltLength === undefined ? "RSASSA-PKCS1-v1_5" : "RSA-PSS" }
      : oidOf(kind) === ED25519
        ? { name: "Ed25519" }
        : { ...scheme, name: "ECDSA", ...CURVES[oidOf(curve)]! };
  return { algorithm, publicKey: await crypto.subtle.importKey("spki", key as Bytes, algorithm, false, ["verify"]) };
}

/** An ECDSA signature is a sequence of two integers, which WebCrypto wants bare. */
function sideBySide(signature: Uint8Array, width: number): Uint8Array {
  const halves = partsOf(readBer(signature)).map((half) => integerOf(half).toString(16));
  return fromHex(halves.map((half) => half.padStart(2 * width, "0")).join(""));
}
