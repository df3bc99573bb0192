// Masks a check's output as it is shown, since that terminal is often a CI log.
import { readCommand } from "./asks.ts";
import type { Masker } from "./masker.ts";
import type { Source } from "./source.ts";

/** A line that never ends is shown up to its last space, so that no secret is cut in two. */
const MAX_HELD_BYTES = 64 * 1024;

/** Passes on whole lines. Without a masker it passes on each chunk as it comes. */
export class ShownOutput {
  readonly #masker: Masker | undefined;
  readonly #source: Source;
  readonly #show: (text: Uint8Array | string) => void;
  #held = Buffer.alloc(0);

  constructor(command: string, masker: Masker | undefined, show: (text: Uint8Array | string) => void) {
    this.#masker = masker;
    this.#source = readCommand(command);
    this.#show = show;
  }

  add(chunk: Buffer): void {
    const bytes = Buffer.concat([this.#held, chunk]);
    let end = this.#masker ? Math.max(bytes.lastIndexOf("\n"), bytes.lastIndexOf("\r")) + 1 : bytes.length;
    if (bytes.length - end > MAX_HELD_BYTES)
      end = Math.max(bytes.lastIndexOf(" ") + 1, bytes.length - MAX_HELD_BYTES / 2);
    this.#held = bytes.subarray(end);
    this.#pass(bytes.subarray(0, end));
  }

  end(): void {
    this.#pass(this.#held);
  }

  #pass(bytes: Buffer): void {
    if (bytes.length === 0) return;
    const masked = this.#masker?.maskTextAndLearn(bytes.toString(), this.#source);
    this.#show(masked?.count ? masked.text : bytes);
  }
}
