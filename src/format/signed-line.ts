// A receipt or a close record: a canonical JSON object with `sig`, the HMAC of the rest, added as its last member.
import { createHmac } from "#platform";
import { UsageError } from "../lib/errors.ts";
import { ByteWriter, encode } from "../lib/json/bytes.ts";
import { type Members, sortedNames, writeCanonical, writeScannedMembers } from "../lib/json/canonical.ts";
import { Json, parseStrictly } from "../lib/json/json.ts";
import { CLOSE_OBJECT, JsonError } from "../lib/json/scan.ts";

const SIG_OPENING = ',"sig":"';
/** The length of `,"sig":"…"}`. */
export const SIG_BYTES = SIG_OPENING.length + 64 + 2;

/** A line that was not signed with this key, though it has the right form. */
export class BadSignature extends JsonError {}

export class ReceiptKey {
  readonly #hmac: (message: Uint8Array) => string;
  readonly #scratch = new ByteWriter();

  constructor(key: string) {
    if (!key) throw new UsageError("there is no key: set RECEIPT_HMAC_KEY to a secret of at least 16 bytes");
    this.#hmac = createHmac(encode(key));
  }

  /** Writes the members as a signed line, and returns the signature. */
  sign(out: ByteWriter, members: Members): string {
    const start = out.length;
    writeCanonical(out, members);
    const sig = this.#hmac(out.view(start));
    out.length--;
    out.ascii(SIG_OPENING);
    out.ascii(sig);
    out.ascii('"}\n');
    return sig;
  }

  /** Reads a signed object in any layout. Throws `JsonError` with the reason if it is not one signed with this key. */
  open(bytes: Uint8Array): Json {
    const object = parseStrictly(bytes);
    if (object.kind !== "object") throw new JsonError("not a JSON object");
    const { text, entry } = object;
    const signed = sortedNames(text, entry).filter((name) => !new Json(text, name).is("sig"));
    this.#scratch.length = 0;
    writeScannedMembers(this.#scratch, text, signed);
    const sig = object.get("sig").string();
    if (sig === undefined) throw new JsonError("it has no signature");
    const expected = this.#hmac(this.#scratch.view());
    if (sig.length !== expected.length || differenceAt(encode(sig), 0, expected))
      throw new BadSignature("the signature does not match");
    return object;
  }

  /** The fast path: the signature, if the line is still byte for byte what was signed. Otherwise ask `open`. */
  signatureOfUntouched(line: Uint8Array): string | undefined {
    const end = line.length - SIG_BYTES;
    if (end <= 0) return undefined;
    this.#scratch.length = 0;
    this.#scratch.copy(line, 0, end);
    this.#scratch.byte(CLOSE_OBJECT);
    const sig = this.#hmac(this.#scratch.view());
    const sigStart = end + SIG_OPENING.length;
    const differs =
      differenceAt(line, end, SIG_OPENING) |
      differenceAt(line, sigStart, sig) |
      differenceAt(line, sigStart + sig.length, '"}');
    return differs ? undefined : sig;
  }
}

/** Zero if the text is there. It takes the same time wherever they differ, in case a service verifies for strangers. */
function differenceAt(bytes: Uint8Array, start: number, ascii: string): number {
  let difference = 0;
  for (let i = 0; i < ascii.length; i++) difference |= bytes[start + i]! ^ ascii.charCodeAt(i);
  return difference;
}
