import type { ByteWriter } from "../lib/json/bytes.ts";
import { writeCanonical } from "../lib/json/canonical.ts";
import type { ProofDocument } from "./document.ts";
import { SCHEMA_VERSION } from "./schema.ts";

export const BETWEEN_EVENTS = ",\n";
export const PROOF_END = "\n}\n";

/** A proof file, one event on a line. The trace comes first, since the rest is known only when the run has ended. */
export class ProofLayout {
  #started = false;

  /** Call before writing each event. */
  beforeEvent(out: ByteWriter): void {
    out.ascii(this.#started ? BETWEEN_EVENTS : `{\n"schema_version":"${SCHEMA_VERSION}",\n"trace":[\n`);
    this.#started = true;
  }

  end(out: ByteWriter, { header, identity, context, outputs, commitments, anchors }: ProofDocument): void {
    out.ascii("\n]");
    for (const [name, value] of Object.entries({ header, identity, context, outputs, commitments, anchors })) {
      if (value === undefined) continue;
      out.ascii(`,\n"${name}":`);
      writeCanonical(out, value);
    }
    out.ascii(PROOF_END);
  }
}
