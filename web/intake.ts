// Makes items of whatever the reader drops, chooses or pastes. Each file gives at least one, if only a refusal.

import {
  BLOCK_SELECTOR,
  type Block,
  blocksOfReport,
  type Enclosed,
  enclosedIn,
  type LocalSettings,
  textOfBlock,
} from "../src/format/embedded.ts";
import { reasonOf } from "../src/lib/errors.ts";
import { JsonError } from "../src/lib/json/scan.ts";
import { describeMistake, type FileKind, kindOf, TELLING_BYTES, TOO_FEW_TO_TELL } from "../src/verify/file-kind.ts";
import { parseTrust } from "../src/verify/trust.ts";
import { type Evidence, type Given, type NewItem, NOTHING, type Refused, withItems } from "./given.ts";
import { partsOf } from "./worker/events.ts";

const MAX_TRUST_BYTES = 2 ** 24;
const MAX_CLOSE_BYTES = 2 ** 20;
const RECEIPT_END = /"sig":\s*"[0-9a-f]{64}"\s*\}\s*$/;
const NAMED_AS_EVIDENCE = /\.(jsonl?|html?|close)$/i;

/** `asTrust` says that the reader was asked for a trust file. */
export const itemsIn = async (files: File[], asTrust = false): Promise<NewItem[]> =>
  withoutSmuggledTrust((await Promise.all(files.map((file) => itemsInFile(file, asTrust)))).flat());

/** Otherwise, whoever sent a folder of proofs could get them trusted by adding a trust file to it. */
function withoutSmuggledTrust(items: NewItem[]): NewItem[] {
  if (items.every((item) => item.kind === "trust" || (item.kind === "refused" && item.asTrust))) return items;
  const reason = "this is a trust file, and came with other files. If you vouch for its keys, give it by itself";
  return items.map((item) => (item.kind === "trust" ? { kind: "refused", name: item.name, reason } : item));
}

async function itemsInFile(file: File, asTrust: boolean): Promise<NewItem[]> {
  const { name, size } = file;
  const refuse = (reason: string, byButton = asTrust): Refused[] => [
    { kind: "refused", name, reason, asTrust: byButton },
  ];
  try {
    const kind = await kindOfFile(file);
    if (kind === "close" && size > MAX_CLOSE_BYTES) return refuse("this is too large for a close record");
    if (kind === "proof" && size === 0 && asTrust) return refuse("this is empty");
    if (kind === "proof" || kind === "statement" || kind === "receipts" || kind === "close")
      return [{ kind, name, content: file }];
    // A proof that was saved again can begin with anything, so only the verifier can tell that this is none.
    if (kind === "json" && !asTrust) return [{ kind: "proof", name, content: file }];
    if (kind === "report") {
      const enclosed = await enclosedIn(blocksOfReport(partsOf(file, () => {})));
      if (enclosed.length === 0) return refuse(describeMistake(kind));
      return evidenceIn(enclosed).map((one) => ({ ...one, name: `${name}/${one.name}` }));
    }
    if (kind !== "trust" && !asTrust) return refuse(describeMistake(kind));
    // Or a sender could pass a key off as one more proof.
    if (NAMED_AS_EVIDENCE.test(name) && !asTrust)
      return refuse("this is a list of keys that is named as evidence. If you vouch for them, use “Trust file…”");
    if ((kind !== "trust" && kind !== "utf16" && kind !== "other") || size > MAX_TRUST_BYTES)
      return refuse("this is not a trust file, which has a public key on each line", true);
    const text = await file.text();
    try {
      return [{ kind: "trust", name, entries: parseTrust(text, "this cannot be used as a trust file") }];
    } catch (error) {
      return refuse(reasonOf(error), true);
    }
  } catch (error) {
    if (error instanceof JsonError) return refuse(error.message);
    return refuse("this cannot be read. If it is a folder, choose the files in it");
  }
}

function evidenceIn(enclosed: Enclosed[]): Evidence[] {
  const apart = enclosed.some(({ kind }) => kind === "statement");
  return enclosed.map(({ kind, name, blocks }) => ({ kind, name, content: blocks, apart }));
}

async function kindOfFile(file: File): Promise<FileKind> {
  const kind = kindOf(await file.slice(0, TELLING_BYTES).text());
  // What tells a receipt comes last, after an input and an output of any length.
  if (kind === "json" && RECEIPT_END.test(await file.slice(-200).text())) return "receipts";
  // What has too little left in it to tell by is what its name says, as on the command line.
  const isVague = file.size < TOO_FEW_TO_TELL || kind === "json" || kind === "other";
  if (/\.close$/i.test(file.name) && (isVague || kind === "receipts")) return "close";
  const receiptsName = file.size < TOO_FEW_TO_TELL ? /\.jsonl$/i : /receipts.*\.jsonl$/i;
  return isVague && receiptsName.test(file.name) ? "receipts" : kind;
}

/** What was pasted, without the Markdown fences that a ticket or a chat puts around it. Nothing outside one is lost. */
export function pastedTexts(text: string): string[] {
  const parts = text.split(/^[ \t]*(?:`{3,}|~{3,})[\w-]*[ \t]*\r?$/m).filter((part) => part.trim());
  return parts.map((part) => part.trim());
}

/** The tampered sample makes a command that failed look as if it had passed. */
export function sample(tampered: boolean): Evidence {
  // The bundler puts the whole sample wherever it is named, so it is named once.
  const text = SAMPLE.replace('"exit_code":1', `"exit_code":${tampered ? 0 : 1}`);
  const name = `${tampered ? "tampered" : "sample"}.runproof.json`;
  return { kind: "proof", name, content: new Blob([text]), origin: "sample" };
}

/** What this page carries, if it is a report. */
export async function embedded(): Promise<Given> {
  const blocks = [...document.querySelectorAll<HTMLElement>(BLOCK_SELECTOR)].map(
    ({ dataset, textContent }) => ({ kind: dataset.part, base64: textContent }) as Block,
  );
  try {
    const items = evidenceIn(await enclosedIn(blocks)).map((one): NewItem => ({ ...one, origin: "this report" }));
    const settings = blocks.find(({ kind }) => kind === "local");
    const local: LocalSettings | undefined = settings && JSON.parse(await textOfBlock(settings));
    if (!local || !decodeURIComponent(location.pathname).endsWith(local.place)) return withItems(NOTHING, items);
    const entries = parseTrust(local.trust);
    if (entries.length > 0) items.push({ kind: "trust", name: "the trust store that came with this page", entries });
    return withItems({ ...NOTHING, options: local.options }, items);
  } catch (error) {
    return withItems(NOTHING, [{ kind: "refused", name: "this report", reason: reasonOf(error) }]);
  }
}
