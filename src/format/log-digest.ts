import { createSha256 } from "#platform";
import { chunksOf, type Input } from "../lib/json/input.ts";
import type { Json } from "../lib/json/json.ts";
import type { LogDigest } from "./events.ts";

/** Why a log is not one of those that were recorded, byte for byte; undefined if it is. */
export async function compareLog(log: Input, recorded: readonly LogDigest[]): Promise<string | undefined> {
  const prefixes = recorded.map((source) => ({ source, hash: createSha256() }));
  let length = 0;
  for await (const chunk of chunksOf(log)) {
    for (const { source, hash } of prefixes) hash.update(chunk.subarray(0, Math.max(0, source.bytes - length)));
    length += chunk.length;
  }
  const lengths = prefixes.filter(({ source, hash }) => hash.hex() === source.sha256).map(({ source }) => source.bytes);
  if (lengths.includes(length)) return undefined;
  if (lengths.length > 0) return `the log goes on for ${length - Math.max(...lengths)} bytes past what was recorded`;
  return "the log does not match what was recorded: it was changed or cut, or was not read from its start";
}

export function logDigestOf(json: Json): LogDigest | undefined {
  const format = json.get("format").string();
  const bytes = json.get("bytes").number();
  const sha256 = json.get("sha256").string();
  return format === undefined || bytes === undefined || sha256 === undefined ? undefined : { format, bytes, sha256 };
}
