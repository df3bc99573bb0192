import { UsageError } from "../../lib/errors.ts";
import { Spool } from "../../lib/files/spool.ts";
import type { Input } from "../../lib/json/input.ts";
import { readRun } from "../../model/reader.ts";
import { type VerifyRunProofOptions, verifyRunProof } from "../../store/verify.ts";
import { accepted, type Verification } from "../../verify/accepted.ts";
import { csvExporter } from "./csv.ts";
import type { Exporter } from "./exporter.ts";
import { markdownExporter } from "./markdown.ts";
import { OtlpExporter } from "./otlp.ts";

export type ExportFormat = "csv" | "markdown" | "otlp";

export const EXPORTERS: Record<ExportFormat, (spool: Spool) => Exporter> = {
  csv: csvExporter,
  markdown: markdownExporter,
  otlp: (spool) => new OtlpExporter(spool),
};

/** A proof in another format, as UTF-8. Nothing comes before the verdict, and it throws for a proof that fails. */
export const exportRunProof = (
  proof: Input | object,
  format: ExportFormat,
  options?: VerifyRunProofOptions,
): AsyncGenerator<Uint8Array> => exported((listener) => verifyRunProof(proof, options, listener), format);

export async function* exported(verify: Verification, format: ExportFormat): AsyncGenerator<Uint8Array> {
  if (!Object.hasOwn(EXPORTERS, format)) throw new UsageError(`the formats are ${Object.keys(EXPORTERS).join(", ")}`);
  const spool = new Spool();
  try {
    const exporter = EXPORTERS[format](spool);
    yield* exporter.publish(accepted(await verify(readRun(exporter.view))));
  } finally {
    spool.close();
  }
}
