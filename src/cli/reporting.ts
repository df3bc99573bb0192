// What `report` and `view` share: the verifier page with evidence inside.
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import type { LocalSettings } from "../format/embedded.ts";
import { UsageError } from "../lib/errors.ts";
import { readSmallFile } from "../lib/files/read.ts";
import { writeAtomically } from "../lib/files/write.ts";
import type { FoundProof } from "../store/find-proof.ts";
import { checkPublicKey, formatTrustLine, type TrustEntry } from "../verify/trust.ts";
import type { NamedRange } from "./range.ts";
import { type Filled, Report, type ReportFlags } from "./report-contents.ts";
import { print, printJson } from "./terminal.ts";
import { verifyOptionsOf } from "./verifying.ts";

const MAX_PAGE_BYTES = 2 ** 22;

/** Prints the report's path. With `place`, the page applies this machine's trust for as long as it lies there. */
export async function writeReport(
  subject: FoundProof | NamedRange,
  flags: ReportFlags,
  path: string,
  place?: string,
): Promise<void> {
  const page = await readSmallFile(fileURLToPath(new URL("verifier.html", import.meta.url)), MAX_PAGE_BYTES);
  const report = new Report(page);
  try {
    const { verdict, trust } =
      "range" in subject
        ? await (await import("./range-report.ts")).fillWithRange(report, subject, flags, place === undefined)
        : await fillWithProof(report, subject, flags);
    if (place !== undefined) await report.add("local", JSON.stringify(localSettings(place, trust, flags)));
    await writeAtomically(path, report.read());
    if (flags.json) printJson({ path, verdict });
    else print(path);
  } finally {
    report.close();
  }
}

async function fillWithProof(report: Report, { file, runId }: FoundProof, flags: ReportFlags): Promise<Filled> {
  if (!flags.proofs) throw new UsageError("--no-proofs is for a range of commits, such as main..HEAD");
  const options = await verifyOptionsOf({ runId, ...flags });
  const { verdict } = await report.addProof(file, file.endsWith(".json") ? basename(file) : "runproof.json", options);
  return { verdict, trust: options.trust! };
}

function localSettings(place: string, trust: readonly TrustEntry[], flags: ReportFlags): LocalSettings {
  const { signer = [], allowRunning, allowWithheld, anySigner } = flags;
  const required = signer.map((key) => ({ role: "signer" as const, key: checkPublicKey(key), name: "" }));
  const lines = new Set([...trust, ...required].map(formatTrustLine));
  return { place, trust: [...lines].join("\n"), options: { allowRunning, allowWithheld, anySigner } };
}
