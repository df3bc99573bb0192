// What a run has read of files. A write of a whole file is credited only with the lines that it had not seen there.
import { type Key, keyOf, linesIn, newIn } from "./lines.ts";

const FILES_KEPT = 64;
/** A long file is read in parts. */
const READS_KEPT = 6;
const LINE_NUMBER = /^\s*\d+(→|\t|\| |: )/;
const NUMBERED = /^\s*\d+(→|\t|\| |: ).*\n\s*\d+\1/m;

export class SeenFiles {
  readonly #reads = new Map<string, string[]>();

  add(path: string, output: string): void {
    const reads = [...(this.#reads.get(path) ?? []), output].slice(-READS_KEPT);
    this.forget(path);
    this.#reads.set(path, reads);
    if (this.#reads.size > FILES_KEPT) this.forget(this.#reads.keys().next().value!);
  }

  forget(path: string): void {
    this.#reads.delete(path);
  }

  /** Which of these lines no read of the file showed. */
  newIn(path: string, keys: Key[]): boolean[] {
    const each = (this.#reads.get(path) ?? []).map((output) => {
      const isNumbered = LINE_NUMBER.test(output) || NUMBERED.test(output);
      return newIn(
        keys,
        linesIn(output).map((line) => keyOf(isNumbered ? line.replace(LINE_NUMBER, "") : line)),
      );
    });
    return keys.map((_, at) => each.every((isNew) => isNew[at]));
  }
}
