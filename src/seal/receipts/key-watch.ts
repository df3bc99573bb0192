/** Notices the signing key in a log, as it is or as JSON spells it, even across two chunks. */
export class KeyWatch {
  readonly #spellings: Buffer[];
  readonly #overlap: number;
  #tail: Buffer = Buffer.alloc(0);

  constructor(key: string) {
    const escaped = JSON.stringify(key).slice(1, -1);
    this.#spellings = [...new Set([key, escaped])].map((spelling) => Buffer.from(spelling));
    this.#overlap = Buffer.byteLength(escaped);
  }

  /** True the first time that the key is seen. */
  sees(chunk: Uint8Array): boolean {
    const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    const seam = Buffer.concat([this.#tail, bytes.subarray(0, this.#overlap)]);
    this.#tail = (bytes.length > this.#overlap ? bytes : seam).subarray(-this.#overlap);
    const seen = this.#spellings.some((spelling) => seam.includes(spelling) || bytes.includes(spelling));
    if (seen) this.#spellings.length = 0;
    return seen;
  }
}

export const KEY_IN_LOG =
  "the key itself is in the log, so the agent has seen it, and whoever reads the log or the receipts can forge " +
  "receipts. Use a new key, and keep it out of the agent's environment";

export const keyWarning = (key: string): string | undefined =>
  Buffer.byteLength(key) < 16
    ? "the key is under 16 bytes and may be guessed; `openssl rand -hex 32` makes one"
    : undefined;
