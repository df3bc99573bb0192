// What `log`, `blame` and `show COMMIT` share: their evidence, and how a commit reads in a terminal.
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, posix, relative } from "node:path";
import type { LineCounts } from "../format/statement.ts";
import type { Clone } from "../git/clone.ts";
import { counted } from "../lib/counted.ts";
import { UsageError } from "../lib/errors.ts";
import { printable, printableJson } from "../lib/printable.ts";
import { joined } from "../model/text.ts";
import { storeAt } from "../store/store.ts";
import type { Known } from "../team/evidence.ts";
import type { LogEntry, RunShare } from "../team/log.ts";
import { fit, terminalWidth } from "./columns.ts";
import { warn } from "./terminal.ts";
import { colours } from "./verdict.ts";

const { bold, cyan, dim, green, red, yellow } = colours;

export const WIDTH = terminalWidth ?? 160;
export const MARGIN = " ".repeat(10);

export const CLASS_COLOURS = { agent: green, possible: yellow, unrecorded: dim, unknown: red };

export async function warnOfGaps(known: Known): Promise<void> {
  for (const { what, more = "" } of await known.gaps()) warn(what + more);
}

/** One item to a line. */
export async function* jsonList(items: AsyncIterable<unknown> | Iterable<unknown>): AsyncGenerator<string> {
  let lead = "[";
  for await (const item of items) {
    yield `${lead}\n  ${printableJson(item)}`;
    lead = ",";
  }
  yield lead === "[" ? "[]\n" : "\n]\n";
}

/** A path as the user gave it, from the top of the repository. The top itself is a dot. */
export function pathFromTop({ top, prefix }: Clone, given: string): string {
  const real = (path: string): string =>
    existsSync(dirname(path)) ? posix.join(realpathSync(dirname(path)), basename(path)) : path;
  const path = top && isAbsolute(given) ? relative(top, real(given)) : prefix + given;
  const normal = posix.normalize(path).replace(/\/$/, "");
  if (/^\.\.(\/|$)/.test(normal)) throw new UsageError(`${given} is outside this repository`);
  return normal;
}

/** Enough of it for `show`. An id of another form is given whole. */
export const shortRun = (runId: string): string => (/^run_\w+$/.test(runId) ? runId.slice(0, 12) : fit(runId, 100));

/** What `show` and `view` take for a run. There is nothing for one that is elsewhere, or is still being recorded. */
export function nameOfProof({ recorded }: Known, runId: string): string | undefined {
  const head = recorded.sessions.heads.find((one) => one.runId === runId);
  if (head && head.file === storeAt().pathOf(basename(head.file))) return shortRun(runId);
  return head && recorded.stated(head).ended_at ? printable(head.file) : undefined;
}

export const quotedPrompt = (prompt: string, width: number): string =>
  `"${fit(prompt.replace(/\s+/g, " "), Math.max(width - 2, 10))}"`;

/** Its subject, its lines by class, and what is signed about it. */
export function* commitLines(entry: LogEntry): Generator<string> {
  const { commit, subject, author, authoredAt, statement, waivers } = entry;
  const by = fit(joined(", ", author, authoredAt?.slice(0, 10)), 32);
  yield `${yellow(commit.slice(0, 8))}  ${bold(fit(subject, WIDTH - 12 - by.length))}  ${dim(by)}`;
  const counts = joined("  ", describeCounts("+", entry.classes), describeCounts("-", entry.removedClasses));
  const unknown = entry.cutOff ? "this shallow clone lacks its parent" : entry.unreadable && fit(entry.unreadable, 70);
  const change = unknown ? red(`unknown: ${unknown}`) : counts || dim("no lines");
  const signed = statement ? `statement by ${fit(statement.signer, 30)}` : waivers.length === 0 && "no statement";
  const unread = statement?.unreadLogs ? yellow(`(${counted(statement.unreadLogs, "log")} unread)`) : "";
  yield MARGIN + joined("  ", change, signed && dim(signed), unread);
  for (const { signer, reason } of waivers) yield MARGIN + yellow(fit(`waived by ${signer}: ${reason}`, WIDTH - 10));
}

function describeCounts(sign: string, counts: LineCounts): string {
  const kinds = (["agent", "possible", "unrecorded"] as const).filter((kind) => counts[kind] > 0);
  return kinds.map((kind) => CLASS_COLOURS[kind](`${sign}${counts[kind]} ${kind}`)).join(" ");
}

/** Which run, which agent, and how many lines. */
export function shareLine({ runId, agent, models, added, removed, possible }: RunShare): string {
  const lines = joined(" ", added > 0 && `+${added}`, removed > 0 && `-${removed}`);
  const part = joined(", ", lines, possible > 0 && `${possible} possible`) || "possible";
  return `${cyan(shortRun(runId))}  ${fit(joined(", ", agent, ...models), WIDTH - 28 - part.length)}  ${part}`;
}
