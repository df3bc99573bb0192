// What `verify` does with the report of a change. Each file in it is verified by itself, as the page does.
import { blocksOfReport, type Enclosed, enclosedIn, unpack } from "../format/embedded.ts";
import { JsonError } from "../lib/json/scan.ts";
import { storeOf } from "../store/store.ts";
import type { ProofResult } from "../verify/result.ts";
import { bytesOf } from "../verify/statement.ts";
import { factsOf } from "../verify/statement-wording.ts";
import { failed, resultOf, verifyProof } from "../verify/verify.ts";
import { type ExaminedStatement, statementExaminer } from "./statement-verdict.ts";
import { write } from "./terminal.ts";
import { printFact, printSigner, printVerdict } from "./verdict.ts";
import { type VerifyFlags, verifyOptionsOf } from "./verifying.ts";

type Verdict = Pick<ProofResult, "verdict" | "valid" | "errors" | "signer">;
type FileResult = Verdict & Pick<Enclosed, "kind" | "name"> & Pick<ExaminedStatement, "diff">;

export type ReportResult = Verdict & { files: FileResult[] };

/** Undefined for the report of one proof, and for a file that is no report. */
export async function examineReport(file: string, flags: VerifyFlags): Promise<ReportResult | undefined> {
  const enclosed = await enclosedIn(blocksOfReport(storeOf({ file }).read(file))).catch(orDamaged(String));
  if (typeof enclosed === "string") return resultOf({ errors: [failed("SCHEMA", enclosed)], files: [] });
  if (enclosed.length < 2 && enclosed[0]?.kind !== "statement") return undefined;
  const [options, examineStatement] = [await verifyOptionsOf(flags), await statementExaminer(flags, undefined)];
  const files: FileResult[] = [];
  for (const { kind, name, blocks } of enclosed) {
    const examining: Promise<Verdict & Pick<FileResult, "diff">> =
      kind === "proof" ? verifyProof(unpack(blocks), options) : bytesOf(unpack(blocks)).then(examineStatement);
    const { verdict, valid, errors, signer, diff } = await examining.catch(
      orDamaged((message): Awaited<typeof examining> => resultOf({ errors: [failed("SCHEMA", message)] })),
    );
    files.push({ kind, name, verdict, valid, errors, signer, diff });
  }
  const named = files.flatMap(({ name, errors }) =>
    errors.map((error) => ({ ...error, message: `${name}: ${error.message}` })),
  );
  return resultOf({ errors: named, files });
}

const orDamaged =
  <T>(instead: (message: string) => T) =>
  (error: unknown): T => {
    if (error instanceof JsonError) return instead(error.message);
    throw error;
  };

export function printReportResult({ verdict, errors, files }: ReportResult): void {
  for (const { diff, signer } of verdict === "failed" ? [] : files) {
    if (!diff) continue;
    printSigner(signer!);
    for (const fact of factsOf({ verdict, diff })) printFact(...fact);
  }
  for (const [at, { name, verdict, signer }] of files.entries())
    printFact(
      at === 0 ? "Files" : "",
      `${verdict.padEnd(8)}  ${name}${signer ? `, by ${signer.name || signer.fingerprint}` : ""}`,
    );
  printFact("Report", "only the files in it were checked; `runproof view` makes your own page of a range");
  write("\n");
  // One reason of each kind says it for all the files, which are listed above.
  const reasons = errors.filter(
    (error, at) => error.verdict === "failed" || errors.findIndex(({ code }) => code === error.code) === at,
  );
  printVerdict({ verdict, errors: reasons, signer: files[0]?.signer });
}
