// What the reader has given the page, and how more files change that.

import { BLOCK_SELECTOR, type Block, enclosedIn, type LocalSettings, textOfBlock } from "../src/format/embedded.ts";
import { parseTrust, type TrustEntry } from "../src/verify/trust.ts";
import type { GivenProof } from "./worker/opened-evidence.ts";

export interface GivenFiles {
  proofs?: { sources: GivenProof[]; origin: "reader" | "report" | "sample"; options?: LocalSettings["options"] };
  receipts?: File;
  close?: File;
  trust?: { name: string; entries: TrustEntry[] };
}

type FileKind = "proof" | "report" | "receipts" | "close" | "trust";

const SNIFFED_BYTES = 4096;
const MAX_TRUST_BYTES = 2 ** 24;
/** A signer's key, a comment, or a ledger's `name+id+key`, before any JSON. */
const KEY_OR_COMMENT = /^[^{]*((^|\s|\ufffd)(ed25519:|#)|\+[0-9a-f]{8}\+)/i;
export const PASTED = "pasted.json";

async function kindOf(file: File): Promise<FileKind> {
  const text = await file
    .slice(0, SNIFFED_BYTES)
    .text()
    .catch(() => {
      throw new Error(`${file.name} cannot be read. If it is a folder, choose the files in it.`);
    });
  const head = text.replaceAll("\0", "").trimStart();
  if (head.startsWith("<")) return "report";
  if (/^\{\s*"schema_version"/.test(head)) return "proof";
  if (/\.close$/i.test(file.name)) return "close";
  if (/\.jsonl$/i.test(file.name) || /^\{"call_id"|"schema":\s*"receipt\/1"/.test(head)) return "receipts";
  if (/"schema":\s*"close\/1"/.test(head)) return "close";
  // A file that is named as evidence never brings trust, or a sender could slip a key in among their proofs.
  const mayBeTrust = !/\.(json|html?)$/i.test(file.name) && file.size <= MAX_TRUST_BYTES;
  return mayBeTrust && KEY_OR_COMMENT.test(head) ? "trust" : "proof";
}

/** New evidence replaces the old. A trust file or a close record joins what is there. */
export async function take(given: GivenFiles, files: File[]): Promise<GivenFiles> {
  const kinds = await Promise.all(files.map(kindOf));
  const of = (...wanted: FileKind[]): File[] => files.filter((_, index) => wanted.includes(kinds[index]!));
  const [proofs, receipts, closes, trustFiles] = [of("proof", "report"), of("receipts"), of("close"), of("trust")];
  if (receipts.length > 1 || closes.length > 1 || (proofs.length > 0 && receipts.length + closes.length > 0)) {
    throw new Error("Open either proofs, or one receipts file with its close record.");
  }
  // Otherwise, whoever sent a folder of proofs could get them trusted by adding a trust file to it.
  if (trustFiles.length > 0 && proofs.length > 0) {
    throw new Error(
      `${trustFiles[0]!.name} is a trust file. Open the proofs without it; then, if you vouch for its keys, open it by itself.`,
    );
  }

  let { trust } = given;
  if (trustFiles.length > 0) {
    const entries = await Promise.all(trustFiles.map(async (file) => parseTrust(await file.text(), file.name)));
    trust = { name: trustFiles.map(({ name }) => name).join(", "), entries: entries.flat() };
  }
  if (proofs.length > 0) {
    const sources = proofs.map((file, index): GivenProof => {
      const repeated = proofs.findIndex(({ name }) => name === file.name) < index;
      const name = repeated ? `${index + 1}/${file.name}` : file.name;
      return of("report").includes(file) ? { name, report: file } : { name, proof: file };
    });
    return { trust, proofs: { sources, origin: "reader" } };
  }
  if (receipts[0])
    return { trust, receipts: receipts[0], close: closes[0] ?? (given.receipts ? undefined : given.close) };
  return closes[0] ? { trust, receipts: given.receipts, close: closes[0] } : { ...given, trust };
}

/** The tampered sample makes a command that failed look as if it had passed. */
export function sample(tampered: boolean): GivenFiles["proofs"] {
  const text = tampered ? SAMPLE.replace('"exit_code":1', '"exit_code":0') : SAMPLE;
  const name = `${tampered ? "tampered" : "sample"}.runproof.json`;
  return { sources: [{ name, proof: new Blob([text]) }], origin: "sample" };
}

/** What this page carries, if it is a report. */
export async function embedded(): Promise<GivenFiles> {
  const blocks = [...document.querySelectorAll<HTMLElement>(BLOCK_SELECTOR)].map(
    ({ dataset, textContent }) => ({ kind: dataset.part, base64: textContent }) as Block,
  );
  const sources = await enclosedIn(blocks);
  if (sources.length === 0) return {};
  const proofs: GivenFiles["proofs"] = { sources, origin: "report" };
  const settings = blocks.find(({ kind }) => kind === "local");
  const local: LocalSettings | undefined = settings && JSON.parse(await textOfBlock(settings));
  if (!local || !decodeURIComponent(location.pathname).endsWith(local.place)) return { proofs };
  const entries = parseTrust(local.trust);
  const trust = entries.length > 0 ? { name: "the trust store that came with this page", entries } : undefined;
  return { proofs: { ...proofs, options: local.options }, trust };
}
