import type { Findings, Severity } from "./findings.ts";
import type { CloseRecord, ReceiptLink } from "./read.ts";

export interface ChainOptions {
  /** Demand `prev_sig` in every receipt. */
  strict?: boolean;
  /** Missing receipts and broken links are only warnings. With a close record, the end must still be there. */
  allowGaps?: boolean;
}

/** Checks that receipts, each already known to be signed, are one run, whole and in order. */
export class ReceiptChain {
  /** The close record's run or, without one, the first receipt's. */
  runId: string | undefined;
  readonly #findings: Findings;
  readonly #close: CloseRecord | undefined;
  readonly #strict: boolean;
  readonly #gap: Severity;
  readonly #disorder: Severity;
  readonly #brokenLink: Severity;
  #last = { seq: 0, sig: null as string | null, line: 0 };
  /** Refused lines since the last receipt. They are reported already, so the hole that they leave is not. */
  #refused = 0;
  readonly #otherRuns = new Set<string>();

  constructor(findings: Findings, close: CloseRecord | undefined, { strict = false, allowGaps }: ChainOptions) {
    this.runId = close?.runId;
    this.#findings = findings;
    this.#close = close;
    this.#strict = strict;
    this.#brokenLink = allowGaps ? "warning" : "failed";
    this.#disorder = close ? "tampered" : this.#brokenLink;
    this.#gap = allowGaps ? "warning" : this.#disorder;
  }

  skipRefusedLine(): void {
    this.#refused++;
  }

  add({ runId, seq, prevSig, sig }: ReceiptLink, line: number): void {
    const findings = this.#findings;
    const expected = this.#last.seq + 1;
    if (this.#strict && prevSig === undefined) findings.add("failed", "NO_PREV_SIG", "it has no prev_sig", line);
    this.runId ??= runId;
    if (runId !== this.runId) {
      findings.add(this.#disorder, "ANOTHER_RUN", `it is from another run (${runId}, not ${this.runId})`, line);
      if (this.#otherRuns.size < 2) this.#otherRuns.add(runId);
      this.#refused++;
      return;
    }
    if (seq < expected) {
      const message = `receipt ${seq} comes after receipt ${this.#last.seq}: it is duplicated or out of order`;
      findings.add(this.#disorder, "OUT_OF_ORDER", message, line);
      return;
    }
    if (seq > expected + this.#refused) {
      findings.add(this.#gap, "MISSING", `${range(expected, seq - 1)} missing before it`, line);
    } else if (seq === expected && prevSig !== undefined && prevSig !== this.#last.sig) {
      findings.add(this.#brokenLink, "CHAIN_BROKEN", "its prev_sig is not the signature of the receipt before", line);
    }
    if (this.#close && seq > this.#close.count) {
      findings.add("tampered", "APPENDED", `it was added after the run was closed at ${this.#close.count}`, line);
    }
    this.#last = { seq, sig, line };
    this.#refused = 0;
  }

  /** Holds the end of the file against the close record. */
  end(): void {
    const close = this.#close;
    const { seq, sig, line } = this.#last;
    if (!close) return;
    if (seq === 0 && this.#otherRuns.size === 1) {
      const [run] = this.#otherRuns;
      const message = `the close record is of another run (${close.runId}; the receipts are of ${run})`;
      this.#findings.clear();
      this.#findings.add("tampered", "CLOSE_OF_ANOTHER_RUN", message);
    } else if (seq + this.#refused < close.count) {
      const message = `the end is cut off: ${range(seq + 1, close.count)} missing, by the close record`;
      this.#findings.add("tampered", "TAIL_CUT", message, line + 1);
    } else if (seq === close.count && sig !== close.lastSig) {
      this.#findings.add("tampered", "TAIL_CUT", "it is not the last receipt that the close record names", line);
    }
  }
}

const range = (first: number, last: number): string =>
  first === last ? `receipt ${first} is` : `receipts ${first} to ${last} are`;
