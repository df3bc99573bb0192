// A receipt or a close record: a canonical JSON object with `sig`, the HMAC of the rest, added as its last member.
import { createHmac } from "#platform";
import { UsageError } from "../lib/errors.ts";
import { ByteWriter, concat, encode } from "../lib/json/bytes.ts";
import { canonicalText, canonicalViewWithout, type Members, writeCanonical } from "../lib/json/canonical.ts";
import { parseStrictly } from "../lib/json/json.ts";
import { CLOSE_OBJECT, JsonError } from "../lib/json/scan.ts";

const SIG_OPENING = ',"sig":"';
/** The length of `,"sig":"…"}`. */
export const SIG_BYTES = SIG_OPENING.length + 64 + 2;

export type SignedLine = { bytes: Uint8Array; sig: string };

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

  /**
   * The line as it was written, if this key signed it; else this throws `JsonError` with the reason. A line that a
   * tool has laid out anew is first put back in canonical form.
   */
  open(line: Uint8Array): SignedLine {
    const signed = this.check(line) ?? this.check(asWritten(line));
    if (!signed) throw new BadSignature("the signature does not match");
    return signed;
  }

  /** Undefined unless the line ends with this key's signature of its very bytes. */
  check(line: Uint8Array): SignedLine | undefined {
    const end = line.length - SIG_BYTES;
    if (end <= 0 || differenceAt(line, end, SIG_OPENING) || differenceAt(line, line.length - 2, '"}')) return undefined;
    this.#scratch.length = 0;
    this.#scratch.copy(line, 0, end);
    this.#scratch.byte(CLOSE_OBJECT);
    const sig = this.#hmac(this.#scratch.view());
    return differenceAt(line, end + SIG_OPENING.length, sig) ? undefined : { bytes: line, sig };
  }
}

function asWritten(line: Uint8Array): Uint8Array {
  const object = parseStrictly(line);
  if (object.kind !== "object") throw new JsonError("not a JSON object");
  const [sig] = object.pick(["sig"]);
  if (sig.kind !== "string") throw new JsonError("it has no signature");
  const ending = encode(`,"sig":${canonicalText(sig)}}`);
  return concat([canonicalViewWithout(object, [sig]).subarray(0, -1), ending]);
}

/** Zero if the text is there. It takes the same time wherever they differ, in case a service verifies for strangers. */
function differenceAt(bytes: Uint8Array, start: number, ascii: string): number {
  let difference = 0;
  for (let i = 0; i < ascii.length; i++) difference |= bytes[start + i]! ^ ascii.charCodeAt(i);
  return difference;
}
