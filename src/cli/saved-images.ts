// The images of a run, held back until its verdict and then written to a folder.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Spool } from "../lib/files/spool.ts";
import { PRIVATE, refuseExisting, writeError } from "../lib/files/write.ts";
import type { TimelineEntry } from "../review/timeline/entry.ts";

export class SavedImages {
  readonly #folder: string;
  readonly #spool = new Spool();
  readonly #files: { path: string; length: number }[] = [];

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Nothing in a file's name comes from the proof but the event's number. */
  add({ seq, images = [] }: TimelineEntry): void {
    for (const [index, { type, base64 }] of images.entries()) {
      const bytes = Buffer.from(base64, "base64");
      this.#spool.write(bytes);
      this.#files.push({ path: join(this.#folder, `event-${seq}-${index + 1}.${type}`), length: bytes.length });
    }
  }

  async save(): Promise<void> {
    for (const { path } of this.#files) refuseExisting(path, "Name another folder for --save-images.");
    let [held, next] = [Buffer.alloc(0), 0];
    for await (const chunk of this.#spool.read()) {
      held = Buffer.concat([held, chunk]);
      for (let file = this.#files[next]; file && file.length <= held.length; file = this.#files[++next]) {
        this.#write(file.path, held.subarray(0, file.length));
        held = held.subarray(file.length);
      }
    }
  }

  close(): void {
    this.#spool.close();
  }

  #write(path: string, bytes: Uint8Array): void {
    try {
      mkdirSync(this.#folder, { recursive: true });
      writeFileSync(path, bytes, { mode: PRIVATE });
    } catch (error) {
      throw writeError(path, error);
    }
  }
}
