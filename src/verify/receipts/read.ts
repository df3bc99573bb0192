// Reads a receipt or a close record. Each throws `JsonError` with the reason if it is not one.
import type { LogDigest } from "../../format/events.ts";
import { logDigestOf } from "../../format/log-digest.ts";
import { type ReceiptKey, SIG_BYTES, type SignedLine } from "../../format/signed-line.ts";
import { decode, encode } from "../../lib/json/bytes.ts";
import { canonicalText } from "../../lib/json/canonical.ts";
import { parseStrictly } from "../../lib/json/json.ts";
import { JsonError } from "../../lib/json/scan.ts";

/** What places a receipt in its run. */
export interface ReceiptLink {
  runId: string;
  seq: number;
  /** Undefined where the receipt has no such member. */
  prevSig: string | null | undefined;
  sig: string;
}

export interface CloseRecord {
  runId: string;
  count: number;
  lastSig: string | null;
  closedAt: string | undefined;
  source: LogDigest | undefined;
  live: boolean | undefined;
}

const STRING = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"`;

/**
 * In canonical order, the members that place a receipt follow its long input and output, which so need no parsing.
 * This reaches up to `sig` with no brace outside a string, so it can match only the outermost members.
 */
const LAST_MEMBERS = new RegExp(
  `(?:^{|[{,]"prev_sig":(null|${STRING}),)(?:"returned_at":(?:null|${STRING}),)?` +
    `"run_id":(${STRING}),"schema":"receipt/1","seq":([1-9]\\d{0,14})` +
    `(?:,"status":${STRING},"tool":(?:null|${STRING}))?$`,
);
const LAST_MEMBERS_BYTES = 320;

export function linkOf({ bytes, sig }: SignedLine): ReceiptLink {
  const end = bytes.length - SIG_BYTES;
  const tail = decode(bytes, Math.max(0, end - LAST_MEMBERS_BYTES), end);
  const found = LAST_MEMBERS.exec(tail) ?? LAST_MEMBERS.exec(linkMembersOf(bytes));
  if (!found) throw new JsonError("it is signed, but is not a receipt/1");
  const [, previous, run, seq] = found;
  const prevSig = previous === "null" ? null : previous && unquoted(previous);
  return { runId: unquoted(run!), seq: Number(seq), prevSig, sig };
}

const unquoted = (text: string): string =>
  text.includes("\\") ? parseStrictly(encode(text)).string()! : text.slice(1, -1);

/** For a receipt that has further members among those, or long ones: the same ending, with nothing else in it. */
function linkMembersOf(line: Uint8Array): string {
  const { prev_sig, run_id, schema, seq } = parseStrictly(line).without();
  return canonicalText({ prev_sig, run_id, schema, seq }).slice(0, -1);
}

export function readClose(key: ReceiptKey, bytes: Uint8Array): CloseRecord {
  if (bytes.length === 0) throw new JsonError("it is empty");
  const close = parseStrictly(key.open(bytes).bytes);
  const runId = close.get("run_id").string();
  const count = close.get("count").number();
  if (!close.get("schema").is("close/1") || runId === undefined || !isCount(count)) {
    throw new JsonError("it is signed, but is not a close/1");
  }
  const live = close.get("live");
  return {
    runId,
    count,
    lastSig: close.get("last_sig").string() ?? null,
    closedAt: close.get("closed_at").string(),
    source: logDigestOf(close.get("source")),
    live: live.present ? live.is(true) : undefined,
  };
}

const isCount = (value: number | undefined): value is number => Number.isSafeInteger(value) && value! >= 0;
