// A summary in the words that every view shares.

import type { UnreadCounts } from "../format/events.ts";
import { counted } from "../lib/counted.ts";
import { type Summary, setbacksOf } from "./summary.ts";
import { joined } from "./text.ts";

export const CHANGE_WORDS = { write: "written", edit: "edited", delete: "deleted" };

/** What each kind of unseen file is. A list of paths follows. */
export const UNSEEN_WORDS = {
  ignored: "a check can use files that were written during the run, but that git ignores",
  links: "a check can follow links that were made during the run, and that lead out of the tree",
  filtered: "a filter of git's stands between the tree and files that were written during the run",
};

export function describeDuration(ms: number): string {
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (ms < 1000) return `${ms} ms`;
  if (seconds < 60) return `${(ms / 1000).toFixed(1)} s`;
  if (minutes < 60) return `${minutes} min ${seconds % 60} s`;
  return hours < 48 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

export const some = (count: number, one: string, many?: string): string | false =>
  count > 0 && counted(count, one, many);

const listed = (...parts: (string | false)[]): string => joined(", ", ...parts);

/** What the run did. It never says "0 files changed", since a command may have changed a file unseen. */
export function describeWork(summary: Summary): string {
  const { counts, filesIncomplete } = summary;
  const { failed, refused } = setbacksOf(summary);
  const files = some(counts.filesChanged, "file changed", "files changed");
  return listed(
    (counts.calls > 0 || counts.checks === 0) && counted(counts.calls, "call"),
    some(counts.nodes, "node"),
    some(counts.commands, "command"),
    files && `${filesIncomplete ? "at least " : ""}${files}`,
    some(counts.subAgents, "sub-agent"),
    some(counts.delegations, "delegation"),
    some(failed.count, "failure"),
    some(refused.count, "call refused", "calls refused"),
    some(counts.checks - counts.failedChecks, "check passed", "checks passed"),
    some(counts.failedChecks, "check FAILED", "checks FAILED"),
  );
}

export const describeUnread = ({ unreadable, notUnderstood, tooLong, sideFiles, missing }: UnreadCounts): string =>
  listed(
    some(unreadable - notUnderstood - tooLong - sideFiles - missing, "unreadable line"),
    some(tooLong, "unreadable line (too long)", "unreadable lines (too long)"),
    some(notUnderstood, "record not understood", "records not understood"),
    some(sideFiles, "large output kept only in part", "large outputs kept only in part"),
    missing > 0 && "events that may be missing",
  );

/** What is missing from the record. Empty if nothing is. */
export const describeGaps = ({ counts }: Summary): string =>
  listed(
    some(counts.unfinished, "call with no result", "calls with no result"),
    some(counts.cutOff, "call that was cut off", "calls that were cut off"),
    some(counts.nameless, "call with no name", "calls with no name"),
    some(counts.withoutArguments, "call with no arguments recorded", "calls with no arguments recorded"),
    some(counts.orphans, "result with no call", "results with no call"),
    some(counts.notLogged, "result not logged", "results not logged"),
    describeUnread(counts),
    some(counts.logChanges, "change to a log under the recorder", "changes to a log under the recorder"),
  );

/** What tracing found. Empty for a run that was not traced. */
export function describeKernel({ kernel }: Summary): string {
  if (!kernel) return "";
  const { whole, programs, gaps, mismatches } = kernel;
  return listed(
    mismatches > 0 && `the kernel CONTRADICTS the log ${mismatches === 1 ? "once" : `${mismatches} times`}`,
    whole ? "whole" : `NOT whole (${gaps.join("; ")})`,
    some(programs, "program"),
  );
}

/** Time, tokens and models. Empty if the proof tells none of them. */
export function describeCost({ durationMs, tokens, models }: Summary): string {
  const cached = tokens.cache_read_tokens + tokens.cache_write_tokens;
  const all = tokens.input_tokens + tokens.output_tokens + cached;
  return listed(
    durationMs !== undefined && describeDuration(durationMs),
    all > 0 &&
      `${counted(all, "token")} (${listed(counted(tokens.output_tokens, "out", "out"), some(cached, "cached", "cached"))})`,
    ...models.slice(0, 3),
    some(models.length - 3, "more model"),
  );
}

export function describeCiJob({ ci }: Summary): string {
  if (!ci) return "";
  const { service, workflow, job, actor, url } = ci;
  const parts = [service, workflow && `workflow ${workflow}`, job && `job ${job}`, actor && `started by ${actor}`, url];
  return `on the signer's word: ${parts.filter(Boolean).join(", ")}`;
}
