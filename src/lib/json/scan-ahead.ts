// Scanning a chunk's lines in one thread, for a reader in another.
import { isUtf8 } from "#platform";
import type { Ahead } from "./input.ts";
import { Json } from "./json.ts";
import { JsonError, OPEN_OBJECT, SPAN, scan } from "./scan.ts";

/** For each line that opens with a whole object: where it starts, where its tape starts, and its depth. */
const FIELDS = 3;

/** Flat, since that is cheap to send. `notes` has one for each line. */
export interface ScannedLines {
  bytes: Uint8Array;
  lines: Int32Array;
  tape: Int32Array;
  notes: (string | undefined)[];
  strict: boolean;
}

let tapes = new Int32Array(0);

/** Puts a line's tape after the others, and returns where it ends. */
function gather(tape: Int32Array, at: number): number {
  if (at + tape.length > tapes.length) {
    const grown = new Int32Array(2 * (at + tape.length));
    grown.set(tapes);
    tapes = grown;
  }
  tapes.set(tape, at);
  return at + tape.length;
}

/**
 * Scans each line as `scan` would with that `maxDepth`, and takes a note of it. None is scanned unless all is UTF-8.
 * The tape is valid until the next call.
 */
export function scanLines(
  bytes: Uint8Array,
  maxDepth?: number,
  noteOf?: (line: Json) => string | undefined,
): ScannedLines {
  const [lines, notes]: [number[], (string | undefined)[]] = [[], []];
  let length = 0;
  const first = isUtf8(bytes) ? bytes.indexOf(0x0a) : -1;
  for (let start = 0, end = first; end >= 0; start = end + 1, end = bytes.indexOf(0x0a, start)) {
    if (bytes[start] !== OPEN_OBJECT) continue;
    try {
      const line = scan(bytes.subarray(start, end), maxDepth);
      const { tape, root, depth } = line;
      notes.push(noteOf?.(new Json(line)));
      lines.push(start, length, depth);
      length = gather(tape.subarray(root, root + tape[root + SPAN]!), length);
    } catch (error) {
      // The line is left out. Its reader then meets the same fault, and knows what to do about it.
      if (!(error instanceof JsonError)) throw error;
    }
  }
  const tape = tapes.subarray(0, length);
  return { bytes, lines: Int32Array.from(lines), tape, notes, strict: maxDepth !== undefined };
}

/** Answers for those lines, as long as they are asked for in order. */
export function findIn({ bytes: { buffer, byteOffset }, lines, tape, notes, strict }: ScannedLines): Ahead["scanOf"] {
  let next = 0;
  return (bytes) => {
    if (bytes.buffer !== buffer) return undefined;
    const start = bytes.byteOffset - byteOffset;
    while (next < lines.length && lines[next]! < start) next += FIELDS;
    if (next >= lines.length || lines[next] !== start) return undefined;
    const text = { bytes, tape, root: lines[next + 1]!, depth: lines[next + 2]!, strict };
    return { text, note: notes[next / FIELDS] };
  };
}
