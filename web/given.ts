// All that the reader has given the page. Every part of it is on the screen, and the verdict depends on nothing else.

import { reasonOf } from "../src/lib/errors.ts";
import { checkPublicKey, parseTrustLine, type TrustEntry } from "../src/verify/trust.ts";
import type { VerifyOptions } from "../src/verify/verify.ts";

export const PROOF_OPTIONS = {
  allowRunning: "Accept a run that had not ended",
  allowWithheld: "Accept withheld content",
  anySigner: "Do not check the signer",
  requireAnchor: "Require a trusted ledger's anchor or timestamp",
};

export const RECEIPT_OPTIONS = {
  requireClose: "Require a close record",
  strict: "Require each receipt to name the one before",
  allowGaps: "Accept receipts missing from the start or the middle",
  allowEmpty: "Accept a run that made no calls",
};

export type OptionName = keyof typeof PROOF_OPTIONS | keyof typeof RECEIPT_OPTIONS;

export interface Evidence {
  kind: "proof" | "statement" | "receipts" | "close";
  name: string;
  /** A file, or its blocks in a report. */
  content: Blob | string[];
  /** Absent if the reader gave it. */
  origin?: "this report" | "sample";
  /** It is in the report of a change, where each file is verified by itself. */
  apart?: boolean;
}

export type TrustFile = { kind: "trust"; name: string; entries: TrustEntry[] };

/** What could not be used. Nothing passes until it is removed, or a verdict might seem to take it into account. */
export type Refused = { kind: "refused"; name: string; reason: string; asTrust?: boolean };

export type NewItem = Evidence | TrustFile | Refused;

/** A name is unique among the items. An id is never used again. */
export type Item<Of extends NewItem = NewItem> = Of & { id: number };

export interface Given {
  items: Item[];
  /** The text of the key field. */
  keys: string;
  /** The receipts' key, once it is entered. */
  secret: string;
  options: Partial<Record<OptionName, boolean>>;
}

export const NOTHING: Given = { items: [], keys: "", secret: "", options: {} };

export const itemsOf = <Kind extends NewItem["kind"]>(
  { items }: Pick<Given, "items">,
  ...kinds: Kind[]
): Item<Kind extends "trust" ? TrustFile : Kind extends "refused" ? Refused : Evidence>[] =>
  items.filter(({ kind }) => kinds.includes(kind as Kind)) as never;

export const evidenceOf = (given: Given): Item<Evidence>[] => itemsOf(given, "proof", "statement", "receipts", "close");

/** Whether anything was given that the signer's form has to show. */
export const concernsSigner = ({ keys, items }: Given): boolean =>
  keys !== "" || items.some((item) => (item.kind === "refused" ? item.asTrust : !/^(receipts|close)$/.test(item.kind)));

let lastId = 0;

/** Nothing that is there is replaced. */
export function withItems(given: Given, added: NewItem[]): Given {
  const items = [...given.items];
  const names = new Set(items.map(({ name }) => name));
  for (const item of added) {
    // As if from another folder, since a delegation knows its child by the last part of the name.
    let { name } = item;
    for (let copy = 2; names.has(name); copy++) name = `${copy}/${item.name}`;
    names.add(name);
    const rival = (item.kind === "receipts" || item.kind === "close") && items.find(({ kind }) => kind === item.kind);
    const reason = rival && `the page checks one run's receipts at a time. Remove ${rival.name}, and give this again`;
    items.push({ ...(reason ? { kind: "refused", reason } : item), name, id: ++lastId });
  }
  return { ...given, items };
}

export const without = (given: Given, id: number): Given => ({
  ...given,
  items: given.items.filter((item) => item.id !== id),
});

export const withOption =
  (name: OptionName, ticked: boolean) =>
  (given: Given): Given => ({ ...given, options: { ...given.options, [name]: ticked } });

/** Each line is as in a trust file, or is several keys. Throws if any part of it is neither. */
function parseKeys(text: string): TrustEntry[] {
  return text.split(/[\r\n]+/).flatMap((line) => {
    const words = line.match(/[^\s,]+/g) ?? [];
    if (words.every((word) => /^ed25519:/i.test(word)))
      return words.map((word): TrustEntry => ({ role: "signer", key: checkPublicKey(word), name: "" }));
    const entry = parseTrustLine(line);
    if (/ed25519:/i.test(entry?.name ?? "")) throw new Error("put each named key on a line of its own");
    return entry ?? [];
  });
}

/** The verifier's options, and what is wrong with the key field, if anything is. */
export function trustOf(given: Given): { options: VerifyOptions; problem?: string } {
  const { allowRunning, allowWithheld, anySigner, requireAnchor } = given.options;
  const trust = itemsOf(given, "trust").flatMap(({ entries }) => entries);
  const options: VerifyOptions = {
    allowRunning,
    allowWithheld,
    requireAnchor,
    trust,
    signers: anySigner ? "any" : undefined,
  };
  try {
    const entered = parseKeys(given.keys);
    if (entered.length === 0 && given.keys.trim()) return { options, problem: "there is no key in this" };
    const signers = entered.filter(({ role }) => role === "signer" || role === "retired").map(({ key }) => key);
    trust.push(...entered);
    if (signers.length === 0) return { options };
    const problem = anySigner ? `either give a key, or tick “${PROOF_OPTIONS.anySigner}”, but not both` : undefined;
    return { options: { ...options, signers }, problem };
  } catch (error) {
    return { options, problem: reasonOf(error) };
  }
}
