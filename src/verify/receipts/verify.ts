import { compareLog } from "../../format/log-digest.ts";
import { BadSignature, ReceiptKey } from "../../format/signed-line.ts";
import { decode, encode } from "../../lib/json/bytes.ts";
import type { Input } from "../../lib/json/input.ts";
import { type Json, parseStrictly } from "../../lib/json/json.ts";
import { Lines, trim } from "../../lib/json/lines.ts";
import { peek } from "../../lib/json/peek.ts";
import { JsonError } from "../../lib/json/scan.ts";
import { describeMistake, kindOf, TELLING_BYTES, TOO_FEW_TO_TELL } from "../file-kind.ts";
import { type ChainOptions, ReceiptChain } from "./chain.ts";
import { type Finding, Findings } from "./findings.ts";
import { type CloseRecord, linkOf, readClose } from "./read.ts";

export interface VerifyReceiptsOptions extends ChainOptions {
  key: string;
  /** The close record's content. Without one, a cut tail cannot show. */
  close?: string | Uint8Array;
  /** Accept a run with no receipts. */
  allowEmpty?: boolean;
  /** Fail, rather than say `OK-UNCLOSED`, when there is no close record. */
  requireClose?: boolean;
  /** Fail unless the receipts are of this run. */
  runId?: string;
  /** Fail unless this is, byte for byte, the log that was read. */
  log?: Input;
}

export interface ReceiptsResult {
  verdict: "OK" | "OK-UNCLOSED" | "FAILED" | "TAMPERED";
  /** True only for `OK`. */
  valid: boolean;
  /** The receipts that are signed with this key. */
  count: number;
  runId: string | undefined;
  close: CloseRecord | undefined;
  /** Tampering first. At most ten of each kind; `omitted` counts the rest. */
  errors: Finding[];
  omitted: number;
  warnings: Finding[];
}

/**
 * Checks a receipts file as it streams by. Bad receipts never throw; a missing key or a failed read does.
 * `onReceipt` is given each signed receipt, which counts for nothing until the verdict is known.
 */
export async function verifyReceipts(
  receipts: Input,
  options: VerifyReceiptsOptions,
  onReceipt?: (receipt: Json) => void,
): Promise<ReceiptsResult> {
  const key = new ReceiptKey(options.key);
  const findings = new Findings();
  let badSignatures = 0;
  const refuse = (error: unknown, code: "BAD_CLOSE" | "NOT_A_RECEIPT", what: string, line?: number): undefined => {
    if (!(error instanceof JsonError)) throw error;
    if (error instanceof BadSignature) badSignatures++;
    findings.add("tampered", code, `${what}${error.message}`, line);
  };

  let close: CloseRecord | undefined;
  try {
    const bytes = typeof options.close === "string" ? encode(options.close) : options.close;
    close = bytes && readClose(key, trim(bytes));
  } catch (error) {
    refuse(error, "BAD_CLOSE", "close record: ");
  }

  const chain = new ReceiptChain(findings, close, options);
  let count = 0;
  const refuseLine = (error: unknown): void => {
    refuse(error, "NOT_A_RECEIPT", "", lines.count);
    chain.skipRefusedLine();
  };
  const lines: Lines = new Lines({
    line(raw) {
      const line = trim(raw);
      if (line.length === 0) return;
      try {
        if (line.length === 1 && line[0] === 0x7b) throw new JsonError("a receipt must stay on one line");
        const signed = key.open(line);
        chain.add(linkOf(signed), lines.count);
        count++;
        onReceipt?.(parseStrictly(signed.bytes));
      } catch (error) {
        refuseLine(error);
      }
    },
    oversized: () => refuseLine(new JsonError("it is longer than 128 MiB")),
  });
  const [head, chunks] = await peek(receipts, TELLING_BYTES);
  for await (const chunk of chunks) {
    lines.push(chunk);
    if (lines.overflowing) break;
  }
  lines.end();
  chain.end();

  const mistake = count === 0 && mistakeIn(head, close);
  if (mistake) {
    findings.clear();
    findings.add("failed", "WRONG_FILE", mistake);
  } else if (count === 0 && !close && badSignatures > 0) {
    findings.clear();
    findings.add("tampered", "WRONG_KEY", "nothing here is signed with this key, so it is probably the wrong key", 1);
  } else await checkExpectations(findings, { count, close, runId: chain.runId }, options);

  const tampered = findings.of("tampered");
  const errors = [...tampered, ...findings.of("failed")];
  const verdict = tampered.length > 0 ? "TAMPERED" : errors.length > 0 ? "FAILED" : close ? "OK" : "OK-UNCLOSED";
  const { omitted } = findings;
  return {
    verdict,
    valid: verdict === "OK",
    count,
    runId: chain.runId,
    close,
    errors,
    omitted,
    warnings: findings.of("warning"),
  };
}

/** Why a file in which no line is a receipt was never one of receipts, unless it may be what is left of them. */
function mistakeIn(head: Uint8Array, close: CloseRecord | undefined): string | undefined {
  const kind = kindOf(decode(head));
  const mayBeRemains = trim(head).length < TOO_FEW_TO_TELL || kind === "json" || (kind === "other" && close);
  return kind === "receipts" || mayBeRemains ? undefined : describeMistake(kind, "receipts");
}

/** What the caller asked of the run, beyond its being unchanged. */
async function checkExpectations(
  findings: Findings,
  { count, close, runId }: Pick<ReceiptsResult, "count" | "close" | "runId">,
  options: VerifyReceiptsOptions,
): Promise<void> {
  if (findings.of("tampered").length > 0) return;
  if (count === 0 && !options.allowEmpty) {
    findings.add("failed", "EMPTY", "there are no receipts (--allow-empty accepts a run that made no calls)");
  }
  if (!close && options.requireClose) {
    findings.add("failed", "NOT_CLOSED", "there is no close record, so the end may be missing");
  }
  if (options.runId !== undefined && options.runId !== runId) {
    findings.add("failed", "RUN_ID_DIFFERS", `the receipts are of ${runId ?? "no run"}, not ${options.runId}`);
  }
  if (options.log !== undefined) {
    const difference = close?.source
      ? await compareLog(options.log, [close.source])
      : "the log cannot be checked without a close record";
    if (difference) findings.add("failed", "LOG_DIFFERS", difference);
  }
  if (close?.live === false) {
    const message = "the log was not read live, so the receipts show only that it has not changed since it was read";
    findings.add("warning", "NOT_LIVE", message);
  }
}
