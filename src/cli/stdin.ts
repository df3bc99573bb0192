import { fstatSync } from "node:fs";
import { UsageError } from "../lib/errors.ts";
import { type InputDigest, readJsonChunks } from "../lib/files/read-json.ts";
import type { Input } from "../lib/json/input.ts";

/** Runs a job on standard input. A redirected file is read in larger chunks than `process.stdin` would use. */
export async function withStandardInput<T>(job: (input: Input) => Promise<T>, digest?: InputDigest): Promise<T> {
  if (fstatSync(0).isFile()) return job(readJsonChunks(0, { digest }));
  if (process.stdin.isTTY) throw new UsageError("standard input is a terminal: pipe a log in, or see --help");
  return job(process.stdin).finally(() => process.stdin.destroy());
}
