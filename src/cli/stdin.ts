import { fstatSync } from "node:fs";
import { UsageError } from "../lib/errors.ts";
import { readOpenFile } from "../lib/files/read.ts";
import type { ReadAhead } from "../lib/files/read-ahead.ts";
import type { Input } from "../lib/json/input.ts";

/** Runs a job on standard input. A redirected file is read in larger chunks than `process.stdin` would use. */
export async function withStandardInput<T>(job: (input: Input) => Promise<T>, ahead?: ReadAhead): Promise<T> {
  if (fstatSync(0).isFile()) return job(ahead?.read(0) ?? readOpenFile(0));
  if (process.stdin.isTTY) throw new UsageError("standard input is a terminal: pipe a log in, or see --help");
  return job(process.stdin).finally(() => process.stdin.destroy());
}
