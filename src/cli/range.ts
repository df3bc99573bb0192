// A range of commits, as `report` and `view` take it in place of a proof.
import { existsSync } from "node:fs";
import type { Command } from "commander";
import { addFetchFlags } from "./fetch-flags.ts";

/** `base` and `head` are revisions. */
export type NamedRange = { range: string; base: string; head: string };

export const OR_RANGE = "Or a range of commits, such as main..HEAD";

export const addRangeFlags = (command: Command): Command =>
  addFetchFlags(command.option("--no-proofs", "for a range, leave out the proofs, which hold the transcripts"));

/** Undefined for anything else, such as a path that goes up a folder. */
export function rangeNamed(named = ""): NamedRange | undefined {
  const [range, base, head] = /^(.*?)\.\.\.?(.*)$/s.exec(named) ?? [];
  if (range === undefined || /(^|[/\\])\.\.([/\\]|$)|^s3:/.test(range) || existsSync(range)) return undefined;
  return { range, base: base || "HEAD", head: head || "HEAD" };
}
