// A report is the verifier page followed by inert blocks, each a piece of text or of a file, gzipped and in base64.
import { fromBase64, gunzip } from "#platform";
import { concat, decode } from "../lib/json/bytes.ts";
import { chunksOf, type Input } from "../lib/json/input.ts";
import { Lines, trim } from "../lib/json/lines.ts";
import { peek } from "../lib/json/peek.ts";
import { JsonError } from "../lib/json/scan.ts";

/**
 * A `name` starts each file, and the `proof` or `statement` blocks after it are that file's pieces. Only `runproof view`
 * adds `local`, which is `LocalSettings` as JSON. A proof shows by itself that it is whole, but a set of files does not,
 * so the report of a change has a `count` of its files after them.
 */
export type BlockKind = Enclosed["kind"] | "name" | "count" | "local";

export type Block = { kind: BlockKind; base64: string };

/** A file in a report. That of a change has several. Its diff is one of them: a statement whose result has `diff`. */
export type Enclosed = { kind: "proof" | "statement"; name: string; blocks: string[] };

/** What the reader chose on their own machine. */
export interface LocalSettings {
  /** The page's own path. Anywhere else it has another reader, who has chosen none of this. */
  place: string;
  /** A trust file's text. */
  trust: string;
  options: { allowRunning?: boolean; allowWithheld?: boolean; anySigner?: boolean };
}

const TYPE = "application/x-runproof";

/** Finds the blocks in the page's own document. Each has its kind as `data-part`, and its base64 as its text. */
export const BLOCK_SELECTOR: string = `script[type="${TYPE}"]`;

export const blockOf = (kind: BlockKind, base64: string): string =>
  `\x3cscript type="${TYPE}" data-part="${kind}">${base64}\x3c/script>\n`;

const BLOCK = new RegExp(
  `\x3cscript type="${TYPE}" data-part="(proof|statement|name|count|local)">([\\w+/=]*)\x3c/script>`,
  "g",
);

/** The bytes that the blocks hold. Throws `JsonError` if one is damaged. */
export async function* unpack(blocks: Iterable<string>): AsyncGenerator<Uint8Array> {
  for (const block of blocks) {
    try {
      yield* gunzip(fromBase64(block));
    } catch {
      throw new JsonError("a file in the report is damaged");
    }
  }
}

export async function textOfBlock({ base64 }: Block): Promise<string> {
  const chunks: Uint8Array[] = [];
  for await (const chunk of unpack([base64])) chunks.push(chunk);
  return decode(concat(chunks));
}

export async function* blocksOfReport(input: Input): AsyncGenerator<Block> {
  const blocks: Block[] = [];
  const lines = new Lines({
    line(line) {
      for (const [, kind, base64] of decode(line).matchAll(BLOCK)) blocks.push({ kind, base64 } as Block);
    },
    oversized() {},
  });
  for await (const chunk of chunksOf(input)) {
    lines.push(chunk);
    yield* blocks.splice(0);
  }
  lines.end();
  yield* blocks;
}

/** The files that a report's blocks hold. Give a file's `blocks` to `unpack`. Throws `JsonError` if one is lost. */
export async function enclosedIn(blocks: Iterable<Block> | AsyncIterable<Block>): Promise<Enclosed[]> {
  const files: Enclosed[] = [];
  let name: string | undefined;
  let count: number | undefined;
  for await (const block of blocks) {
    const { kind, base64 } = block;
    if (kind === "name") name = await textOfBlock(block);
    if (kind === "count") count = Number(await textOfBlock(block));
    if (kind !== "proof" && kind !== "statement") continue;
    if (name !== undefined || files.at(-1)?.kind !== kind)
      files.push({ kind, name: name || `${kind}.json`, blocks: [] });
    files.at(-1)!.blocks.push(base64);
    name = undefined;
  }
  const isOfChange = count !== undefined || files.some(({ kind }) => kind === "statement");
  if (isOfChange && count !== files.length)
    throw new JsonError("the report is cut short, or has lost a file. Ask its sender for it again");
  return files;
}

const SNIFFED_BYTES = 16;

/** A proof's own bytes, whether the input is a proof or a report. Nothing else in a web page is read, so there may be none. */
export async function* proofBytes(input: Input, onReport?: () => void): AsyncGenerator<Uint8Array> {
  const [head, chunks] = await peek(input, SNIFFED_BYTES);
  const isReport = trim(head)[0] === 0x3c;
  if (isReport) onReport?.();
  yield* isReport ? onlyProofIn(chunks) : chunks;
}

async function* onlyProofIn(report: Input): AsyncGenerator<Uint8Array> {
  let found = false;
  for await (const { kind, base64 } of blocksOfReport(report)) {
    if (kind === "statement" || (found && kind === "name"))
      throw new JsonError(
        "the report holds several files, not one proof. Open it in a browser, or give its path to `runproof verify`",
      );
    if (kind !== "proof") continue;
    found = true;
    yield* unpack([base64]);
  }
}
