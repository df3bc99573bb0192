import { closeSync, openSync, unlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ByteWriter } from "../json/bytes.ts";
import { readOpenFile } from "./read.ts";
import { PRIVATE, temporaryBeside, writeError } from "./write.ts";

const IN_MEMORY_BYTES = 2 ** 20;

/** Holds output back until a verdict is known: in memory, and past a megabyte in a private temporary file. */
export class Spool {
  readonly #held = new ByteWriter();
  #file: number | undefined;

  write(data: string | Uint8Array): void {
    if (typeof data === "string") this.#held.text(data);
    else this.#held.copy(data);
    if (this.#held.length < IN_MEMORY_BYTES) return;
    try {
      this.#file ??= openNameless();
      writeFileSync(this.#file, this.#held.view());
    } catch (error) {
      throw writeError(`a temporary file in ${tmpdir()}`, error);
    }
    this.#held.length = 0;
  }

  /** Everything that was written. Write no more after this. */
  async *read(): AsyncGenerator<Uint8Array> {
    if (this.#file !== undefined) yield* readOpenFile(this.#file, 0);
    yield this.#held.view();
  }

  close(): void {
    if (this.#file !== undefined) closeSync(this.#file);
    this.#file = undefined;
  }
}

/** With no name, the file cannot outlive the process, however that ends. */
function openNameless(): number {
  const path = temporaryBeside(join(tmpdir(), "runproof"));
  const file = openSync(path, "wx+", PRIVATE);
  unlinkSync(path);
  return file;
}
