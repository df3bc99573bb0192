// A proof file has one event on a line. The trace comes first, since the rest is known only when the run has ended.
import { ByteWriter } from "../lib/json/bytes.ts";
import { writeCanonical } from "../lib/json/canonical.ts";
import type { ProofDocument } from "./document.ts";
import { SCHEMA_VERSION } from "./schema.ts";

export const BETWEEN_EVENTS = ",\n";

export const beforeEvent = (index: number): string =>
  index > 0 ? BETWEEN_EVENTS : `{\n"schema_version":"${SCHEMA_VERSION}",\n"trace":[\n`;

/** All that follows the last event. */
export function proofEnd({ header, identity, context, outputs, commitments, anchors }: ProofDocument): Uint8Array {
  const out = new ByteWriter();
  out.ascii("\n]");
  for (const [name, value] of Object.entries({ header, identity, context, outputs, commitments, anchors })) {
    if (value === undefined) continue;
    out.ascii(`,\n"${name}":`);
    writeCanonical(out, value);
  }
  out.ascii("\n}\n");
  return out.view();
}
