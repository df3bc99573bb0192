import { existsSync } from "node:fs";
import { readChunks, readSmallFile } from "../lib/files/read.ts";
import type { Json } from "../lib/json/json.ts";
import { type ReceiptsResult, type VerifyReceiptsOptions, verifyReceipts } from "../verify/receipts/verify.ts";
import { closePathFor } from "./receipt-paths.ts";

export const MAX_CLOSE_BYTES = 2 ** 20;

export interface VerifyReceiptsFileOptions extends Omit<VerifyReceiptsOptions, "close" | "log"> {
  /** The close record's path: by default `receipts.close` beside the receipts, if it is there. */
  close?: string;
  /** The path of the log that the receipts must have been made from. */
  log?: string;
}

/** `verifyReceipts` for files. Throws `UsageError` for one that cannot be read. */
export async function verifyReceiptsFile(
  path: string,
  { close, log, ...options }: VerifyReceiptsFileOptions,
  onReceipt?: (receipt: Json) => void,
): Promise<ReceiptsResult> {
  const closePath = close ?? [closePathFor(path)].find(existsSync);
  const contents = {
    close: closePath === undefined ? undefined : await readSmallFile(closePath, MAX_CLOSE_BYTES),
    log: log === undefined ? undefined : readChunks(log),
  };
  return verifyReceipts(readChunks(path), { ...options, ...contents }, onReceipt);
}
