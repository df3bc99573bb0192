import { beforeEvent, proofEnd } from "../../src/format/layout.ts";
import { ByteWriter } from "../../src/lib/json/bytes.ts";
import type { ByteStore } from "../../src/review/redact/held.ts";
import { type Redaction, Redactor } from "../../src/review/redact/redactor.ts";
import type { Selection } from "../../src/review/redact/selection.ts";
import { accepted } from "../../src/verify/accepted.ts";
import { verifyProof } from "../../src/verify/verify.ts";
import { partsOf } from "./events.ts";

const PART_BYTES = 4 * 2 ** 20;

/** A browser keeps blobs outside the page's memory. */
class BlobStore implements ByteStore {
  readonly #parts: Blob[] = [];
  readonly #pending = new ByteWriter();

  /** Where to write next. */
  next(): ByteWriter {
    if (this.#pending.length >= PART_BYTES) this.#flush();
    return this.#pending;
  }

  write(bytes: Uint8Array): void {
    this.next().copy(bytes);
  }

  blob(): Blob {
    this.#flush();
    return new Blob(this.#parts, { type: "application/json" });
  }

  read(): AsyncIterable<Uint8Array> {
    return partsOf(this.blob(), () => {});
  }

  #flush(): void {
    this.#parts.push(new Blob([this.#pending.view() as Uint8Array<ArrayBuffer>]));
    this.#pending.length = 0;
  }
}

/** The copy is made of events that are verified again as it is written. */
export async function redactFile(file: Blob, selection: Selection): Promise<{ redaction: Redaction; copy: Blob }> {
  const copy = new BlobStore();
  let events = 0;
  const redactor = new Redactor(selection, new BlobStore(), {
    nextEvent() {
      copy.next().ascii(beforeEvent(events++));
      return copy.next();
    },
    finish: async (document) => copy.write(proofEnd(document)),
  });
  const chunks = partsOf(file, () => {});
  const { proof } = accepted(await verifyProof(chunks, {}, redactor.listen));
  return { redaction: await redactor.finish(proof), copy: copy.blob() };
}
