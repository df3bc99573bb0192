// What `verify` finds in a file, before anything is printed.
import { decode } from "../lib/json/bytes.ts";
import type { Input } from "../lib/json/input.ts";
import { peek } from "../lib/json/peek.ts";
import { Summarizer, type Summary } from "../model/summary.ts";
import type { EventListener } from "../verify/event.ts";
import { kindOf } from "../verify/file-kind.ts";
import type { ProofResult } from "../verify/result.ts";
import type { VerifyOptions } from "../verify/verify.ts";
import { verifyWith } from "./verifying.ts";

const SNIFFED_BYTES = 1024;

/** A proof that fails has only a result. */
export type Examined = { result: ProofResult; summary?: Summary };

/** Of a statement it gives the bytes: those are examined last, when all the proofs are known. */
export async function examine(
  file: string,
  options: VerifyOptions,
  onEvent?: EventListener,
): Promise<Examined | Uint8Array> {
  const summarizer = new Summarizer({ brief: true });
  const listen: EventListener = (event) => {
    summarizer.listen(event);
    onEvent?.(event);
  };
  let statement: Uint8Array | undefined;
  const result = await verifyWith(options, file, listen, (input) =>
    divertingStatement(input, (bytes) => (statement = bytes)),
  );
  return (
    statement ?? (result.verdict === "failed" ? { result } : { result, summary: summarizer.summary(result.proof!) })
  );
}

/** A proof's chunks pass as they are. A statement's go to `keep` instead. */
async function* divertingStatement(input: Input, keep: (bytes: Uint8Array) => void): AsyncGenerator<Uint8Array> {
  const [head, chunks] = await peek(input, SNIFFED_BYTES);
  if (kindOf(decode(head)) !== "statement") yield* chunks;
  else keep(await (await import("../verify/statement.ts")).bytesOf(chunks));
}
