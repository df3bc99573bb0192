// Scanning a chunk's lines in advance, so that another thread can do it. `scan` gives the same answers either way.
import { END, OPEN_OBJECT, type Scanned, type ScannedAhead, SPAN, scanNow } from "./scan.ts";

/** For each line that opens with a whole object: where it starts, where its tape starts, its depth, and 1 if vetted. */
const FIELDS = 4;

export interface ScannedChunk {
  bytes: Uint8Array;
  lines: Int32Array;
  tape: Int32Array;
}

export function scanChunk(bytes: Uint8Array, vet?: (line: Scanned) => boolean): ScannedChunk {
  const lines: number[] = [];
  const scanned: Int32Array[] = [];
  let length = 0;
  for (let start = 0, end = bytes.indexOf(0x0a); end >= 0; start = end + 1, end = bytes.indexOf(0x0a, start)) {
    if (bytes[start] !== OPEN_OBJECT) continue;
    try {
      const line = scanNow(bytes.subarray(start, end));
      const { tape, root, depth } = line;
      lines.push(start, length, depth, vet?.(line) ? 1 : 0);
      scanned.push(tape.subarray(root, root + tape[root + SPAN]!));
      length += tape[root + SPAN]!;
    } catch {
      // Whoever reads the line finds the same fault, and knows what to do about it.
    }
  }
  const tape = new Int32Array(length);
  for (const [index, part] of scanned.entries()) tape.set(part, lines[index * FIELDS + 1]);
  return { bytes, lines: Int32Array.from(lines), tape };
}

/** Answers for the lines of one chunk, as long as they are asked for in order. */
export function answersFor({ bytes: { buffer, byteOffset }, lines, tape }: ScannedChunk): ScannedAhead {
  let next = 0;
  return (bytes, maxDepth) => {
    if (bytes.buffer !== buffer) return undefined;
    const start = bytes.byteOffset - byteOffset;
    while (next < lines.length && lines[next]! < start) next += FIELDS;
    if (next >= lines.length || lines[next] !== start) return undefined;
    const root = lines[next + 1]!;
    const depth = lines[next + 2]!;
    if (tape[root + END]! > bytes.length || depth > (maxDepth ?? depth)) return undefined;
    return { bytes, tape, root, depth, strict: maxDepth !== undefined, vetted: lines[next + 3] === 1 };
  };
}
