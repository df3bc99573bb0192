// A report is the verifier page followed by inert blocks, each a piece of text or of a proof, gzipped and in base64.
import { fromBase64 } from "#platform";
import { concat, decode } from "../lib/json/bytes.ts";
import { chunksOf, type Input } from "../lib/json/input.ts";
import { Lines, trim } from "../lib/json/lines.ts";
import { JsonError } from "../lib/json/scan.ts";

/** `name` is the proof's file name. Only `runproof view` adds `local`, which is `LocalSettings` as JSON. */
export type BlockKind = "proof" | "name" | "local";

/** What the reader chose on their own machine. */
export interface LocalSettings {
  /** The page's own path. Anywhere else it has another reader, who has chosen none of this. */
  place: string;
  /** A trust file's text. */
  trust: string;
  options: { allowRunning?: boolean; allowWithheld?: boolean; anySigner?: boolean };
}

const TYPE = "application/x-runproof";

/** Finds a part's blocks in the page's own document. Give their texts, in order, to `unpack`. */
export const selectorOf = (part: BlockKind): string => `script[type="${TYPE}"][data-part="${part}"]`;

export const blockOf = (part: BlockKind, base64: string): string =>
  `\x3cscript type="${TYPE}" data-part="${part}">${base64}\x3c/script>\n`;

const PROOF_BLOCK = new RegExp(`\x3cscript type="${TYPE}" data-part="proof">([\\w+/=]*)\x3c/script>`, "g");

/** The bytes that the blocks hold. Throws `JsonError` if one is damaged. */
export async function* unpack(blocks: Iterable<string>): AsyncGenerator<Uint8Array> {
  for (const block of blocks) {
    try {
      const packed = new Blob([fromBase64(block) as Uint8Array<ArrayBuffer>]).stream();
      const reader = packed.pipeThrough(new DecompressionStream("gzip")).getReader();
      for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
    } catch {
      throw new JsonError("the proof in the report is damaged");
    }
  }
}

const SNIFFED_BYTES = 16;

/** A proof's own bytes, whether the input is a proof or a report. Nothing else in a report is read. */
export async function* proofBytes(input: Input, onReport?: () => void): AsyncGenerator<Uint8Array> {
  const chunks = chunksOf(input);
  try {
    const head: Uint8Array[] = [];
    for (let length = 0; length < SNIFFED_BYTES; ) {
      const { done, value } = await chunks.next();
      if (done) break;
      head.push(value);
      length += value.length;
    }
    const isReport = trim(concat(head.map((chunk) => chunk.subarray(0, SNIFFED_BYTES))))[0] === 0x3c;
    if (isReport) onReport?.();
    yield* isReport ? fromReport(head, chunks) : head;
    yield* chunks;
  } finally {
    await chunks.return(undefined);
  }
}

async function* fromReport(...parts: (Iterable<Uint8Array> | AsyncIterable<Uint8Array>)[]): AsyncGenerator<Uint8Array> {
  const blocks: string[] = [];
  let found = false;
  const lines = new Lines({
    line(line) {
      for (const block of blocksIn(line)) found = blocks.push(block) > 0;
    },
    oversized() {},
  });
  for (const part of parts) {
    for await (const chunk of part) {
      lines.push(chunk);
      yield* unpack(blocks.splice(0));
    }
  }
  lines.end();
  if (!found) throw new JsonError("the file is a web page, but not a report with a proof in it");
  yield* unpack(blocks);
}

const blocksIn = (line: Uint8Array): string[] => [...decode(line).matchAll(PROOF_BLOCK)].map(([, base64]) => base64!);
