// From what was given, and what the verifiers found of it, to what the page says: of each file, and of them all.

import type { DelegationTree } from "../src/review/delegation/tree.ts";
import { isWrongKey, WRONG_KEY_WORDS } from "../src/verify/receipts/findings.ts";
import type { ReceiptsResult } from "../src/verify/receipts/verify.ts";
import type { ProofResult } from "../src/verify/result.ts";
import type { StatementResult } from "../src/verify/statement.ts";
import { describeOmissions } from "../src/verify/verify.ts";
import { type Given, itemsOf, trustOf } from "./given.ts";

type Tone = "good" | "warn" | "bad";

export interface Look {
  /** As the command line's exit status: 1, 2, 3 and 0. It is `undecided` when something that was given cannot be used. */
  verdict: "failed" | "undecided" | "unproven" | "verified";
  tone: Tone;
  title: string;
}

export type FileResult =
  | { kind: "proof"; result: ProofResult }
  | { kind: "statement"; result: StatementResult }
  /** There is no result until the receipts and their key are both given. */
  | { kind: "receipts"; result?: ReceiptsResult }
  | { kind: "unreadable"; reason: string };

export interface Judged {
  /** By name. A close record has none of its own, unless it is there without its receipts. */
  results: Map<string, FileResult>;
  /** The proofs again, each under those that relied on it. */
  trees: DelegationTree[];
}

/** Worst first. */
export const LOOKS = {
  failed: { verdict: "failed", tone: "bad", title: "Failed" },
  tampered: { verdict: "failed", tone: "bad", title: "Receipts tampered with" },
  receiptsFailed: { verdict: "failed", tone: "bad", title: "Receipts failed" },
  undecided: { verdict: "undecided", tone: "warn", title: "No verdict" },
  wrongKey: { verdict: "undecided", tone: "warn", title: WRONG_KEY_WORDS.title },
  keyless: { verdict: "undecided", tone: "warn", title: "Receipts need their key" },
  unproven: { verdict: "unproven", tone: "warn", title: "Unproven" },
  unclosed: { verdict: "unproven", tone: "warn", title: "Receipts not closed" },
  anySigner: { verdict: "verified", tone: "warn", title: "Signer not checked" },
  incomplete: { verdict: "verified", tone: "warn", title: "Verified, but incomplete" },
  verified: { verdict: "verified", tone: "good", title: "Verified" },
  receipts: { verdict: "verified", tone: "good", title: "Receipts verified" },
} as const satisfies Record<string, Look>;

const rank = (look: Look): number => Object.values<Look>(LOOKS).indexOf(look);

export const worstFirst = (a: Look, b: Look): number => rank(a) - rank(b);

/** Whether something that was given cannot be used. */
export const isHeld = (given: Given): boolean =>
  itemsOf(given, "refused").length > 0 || trustOf(given).problem !== undefined;

/** While the page is `held`, a failure stands, but nothing passes. */
export function lookOf(file: FileResult, held: boolean): Look {
  const look = ownLookOf(file);
  return held && rank(look) > rank(LOOKS.keyless) ? LOOKS.undecided : look;
}

/** Green is only for a whole run and a confirmed signer. What the reader waives passes, but stays amber. */
function ownLookOf(file: FileResult): Look {
  if (file.kind === "unreadable") return LOOKS.undecided;
  if (file.kind === "receipts") return lookOfReceipts(file.result);
  const { verdict, signer } = file.result;
  if (verdict !== "verified") return LOOKS[verdict];
  if (signer?.trust !== "trusted") return LOOKS.anySigner;
  const isPartial = file.kind === "proof" && describeOmissions(file.result.proof!).length > 0;
  return isPartial ? LOOKS.incomplete : LOOKS.verified;
}

function lookOfReceipts(result: ReceiptsResult | undefined): Look {
  if (!result) return LOOKS.keyless;
  const { verdict, errors, warnings } = result;
  if (isWrongKey(errors)) return LOOKS.wrongKey;
  if (verdict === "OK") return warnings.some(({ code }) => code !== "NOT_LIVE") ? LOOKS.incomplete : LOOKS.receipts;
  return { "OK-UNCLOSED": LOOKS.unclosed, FAILED: LOOKS.receiptsFailed, TAMPERED: LOOKS.tampered }[verdict];
}

/** The worst of them all. */
export const overallOf = (given: Given, { results }: Judged): Look =>
  [...results.values()].map((file) => lookOf(file, isHeld(given))).sort(worstFirst)[0] ?? LOOKS.undecided;
