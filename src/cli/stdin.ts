import { createReadStream, fstatSync } from "node:fs";
import type { Readable } from "node:stream";
import { CHUNK_BYTES } from "../files/read.ts";

/** Standard input. A redirected file is read in larger chunks than `process.stdin` would use. */
export const standardInput = (): Readable =>
  fstatSync(0).isFile() ? createReadStream("", { fd: 0, highWaterMark: CHUNK_BYTES }) : process.stdin;
