// What a file is, by its content, so that a wrong file is not mistaken for a changed one. This passes nothing.
import { BUNDLE_MEMBERS } from "../format/bundle-start.ts";

/** So much of a file is enough to tell by. */
export const TELLING_BYTES = 2 ** 16;
export const TOO_FEW_TO_TELL = 16;

const DESCRIPTIONS = {
  proof: "a proof",
  report: "a web page",
  statement: "a statement or a waiver",
  receipts: "a file of receipts",
  close: "the close record of receipts",
  trust: "a list of keys",
  log: "a log",
  json: "some other JSON",
  image: "an image",
  archive: "a packed file",
  utf16: "text in UTF-16",
  other: "some other file",
};

export type FileKind = keyof typeof DESCRIPTIONS;

const PROOF_START = '{"schema_version":"runproof/';
/** Inside a string, as when a log quotes a proof, the quotation marks are escaped and do not match. */
const PROOF_MEMBER = /"schema_version":\s*"runproof\/|"(entry_hash|event_root|proof_hash)":\s*"(sha256:)?[0-9a-f]{64}"/;
/** A proof that was saved again may start with any of its members, and may hold a receipt as a tool's output. */
const PROOF_NAME = /^\{"(anchors|commitments|context|header|identity|outputs|trace)":/;
const RECEIPT_MEMBER = /"schema":\s*"receipt\/1"|^\{"call_id":[^{]*"called_at"/;
const CLOSE_MEMBER = /"schema":\s*"close\/1"|^\{"closed_at":/;
/** A heading or a fence, with which no line of evidence starts. Such a text only quotes what it seems to be. */
const MARKDOWN = /^(#+ |```)/m;
const JSON_LINES = /^(\{[^\n]*\})\s*\n\s*\{/;
/** Signatures of PNG, JPEG, GIF, WebP, HEIF and SVG; then of ZIP, gzip and Zstandard. Bytes that are not UTF-8 are U+FFFD. */
const IMAGE = /^(\ufffdPNG|\ufffd{3}|GIF8|RIFF.{1,4}WEBP|.{4}ftyp|(<\?xml[^>]*>\s*)?<svg)/s;
const ARCHIVE = /^(PK\p{Cc}{2}|\p{Cc}\ufffd\p{Cc}|\(\ufffd\/\ufffd)/u;
const KEY = /ed25519:|x509:|\+[0-9a-f]{8}\+/i;

/** `text` is the file's start, leniently decoded. What is left of a proof that was damaged or cut short is still a proof. */
export function kindOf(text: string): FileKind {
  const head = text.trimStart();
  if (/^\ufffd{0,2}\0?([^\0]\0){4}/.test(head)) return "utf16";
  if (IMAGE.test(head)) return "image";
  if (ARCHIVE.test(head)) return "archive";
  const start = head.slice(0, 200).replace(/\s/g, "");
  if (start.startsWith(PROOF_START) || PROOF_START.startsWith(start)) return "proof";
  if (head.startsWith("<") && !PROOF_MEMBER.test(start)) return "report";
  const name = /^\{("(?:\w|\\u00[\da-fA-F]{2})+")/.exec(start)?.[1];
  if (name && BUNDLE_MEMBERS.includes(JSON.parse(name))) return "statement";
  if (PROOF_NAME.test(start) && !JSON_LINES.test(head)) return PROOF_MEMBER.test(head) ? "proof" : "json";
  if (!head.startsWith("{") && MARKDOWN.test(head)) return kindOfText(head);
  if (RECEIPT_MEMBER.test(head)) return "receipts";
  if (CLOSE_MEMBER.test(head)) return "close";
  const firstLine = JSON_LINES.exec(head)?.[1];
  if (PROOF_MEMBER.test(firstLine ?? head)) return "proof";
  if (firstLine) return "log";
  return /^[{[]/.test(head) ? "json" : kindOfText(head);
}

/** A README may quote a key, but it is not made of them. */
function kindOfText(head: string): FileKind {
  const lines = head.split(/[\r\n]+/).filter((line) => /^\s*[^\s#]/.test(line));
  return lines.length > 0 && 2 * lines.filter((line) => KEY.test(line)).length > lines.length - 1 ? "trust" : "other";
}

const ASK = {
  "a proof": "Ask its sender for the run's .runproof.json file, or for a report that `runproof report` wrote",
  receipts: "Ask its sender for receipts.jsonl and receipts.close",
};

const ADVICE: Partial<Record<FileKind, string>> = {
  proof: "`runproof verify` checks it",
  statement: "`runproof verify` verifies it and shows what it says",
  receipts: "`din-receipt-verify` checks them",
  close: "`din-receipt-verify` checks it with them",
  trust: "`--trust` takes it",
  log: "`runproof import` seals it",
  json: "If it is an agent's log, `runproof import` seals it",
  archive: "Unpack it first",
  utf16: "Save it as UTF-8, or ask its sender for the original",
};

/** What to tell someone who gave a file of this kind for another. */
export function describeMistake(kind: FileKind, wanted: keyof typeof ASK = "a proof"): string {
  const expected = kind === "report" && wanted === "a proof" ? "a report with a proof in it" : wanted;
  return `this is ${kind === "other" ? "" : `${DESCRIPTIONS[kind]}, `}not ${expected}. ${ADVICE[kind] ?? ASK[wanted]}`;
}
