// How a timeline reads in a terminal. Untrusted text is always indented, so it cannot pass for a line of ours.

import { counted } from "../lib/counted.ts";
import { describeImage } from "../model/images.ts";
import { type Summary, type SummaryRow, setbacksOf } from "../model/summary.ts";
import { joined, withoutColours } from "../model/text.ts";
import { CHANGE_WORDS } from "../model/wording.ts";
import type { TimelineEntry } from "../review/timeline/entry.ts";
import { fit, terminalWidth, wrap } from "./columns.ts";
import { colours, paintDiff } from "./verdict.ts";

const { bold, cyan, dim, green, red, yellow } = colours;

const WIDTH = terminalWidth ?? 120;
const LABEL_WIDTH = 9;
const MAX_INDENT = 4;
/** Lines shown without `--full`. */
const SHOWN = { message: 6, command: 3, failure: 5, list: 20 };

/** A long tool name, such as Codex's `CommandExecution`, is replaced by its kind of call. */
export const labelOf = ({ label, action }: Pick<TimelineEntry, "label" | "action">): string =>
  label.length <= LABEL_WIDTH || !action || action === "unknown" || action === "fileless"
    ? label
    : action === "agent"
      ? "sub-agent"
      : action;

type Ending = { status?: string; exitCode?: number; refused?: boolean; cutOff?: boolean };

/** Of a command, only an exit code says that it passed. */
export function markOf({ status, exitCode, refused, cutOff }: Ending, action?: string): string {
  if (refused) return yellow("⊘");
  if (status === "error" && !cutOff) return red("✗");
  return status === "ok" && (action !== "command" || exitCode !== undefined) ? green("✓") : yellow("?");
}

const linesOf = (text: string): string[] => text.replaceAll("\t", "  ").trimEnd().split(/\r?\n/);

function* wrapAll(lines: string[], width: number): Generator<string> {
  for (const line of lines) yield* wrap(line, width);
}

/** The start of a text, and how much more there is. */
function opening(text: string, width: number, most: number): string[] {
  const lines = linesOf(text).filter((line) => line.trim());
  if (most === 1) return [fit(`${lines[0] ?? ""}${lines.length > 1 ? " …" : ""}`, width)];
  const starts = lines.slice(0, most + 1).map((line) => line.slice(0, 2 * width * (most + 1)));
  const shown: string[] = [];
  for (const line of wrapAll(starts, width)) {
    if (shown.length === most) return [...shown, dim("…")];
    shown.push(line);
  }
  return shown;
}

/** The end of an output, where errors mostly are. */
function ending(text: string, width: number, most: number): string[] {
  const lines = linesOf(withoutColours(text)).filter((line) => line.trim());
  const skipped = lines.length > most ? [dim(`… ${counted(lines.length - most, "line")} above`)] : [];
  return [...skipped, ...lines.slice(-most).map((line) => fit(line, width))];
}

function notesOf({ type, action, outcome, result, answers, masked, withheld }: TimelineEntry): string {
  const notes = [
    answers !== undefined && `result of #${answers}`,
    type === "tool_result" && answers === undefined && "result with no call",
    outcome?.refused ? "refused" : Boolean(outcome?.exitCode) && `exit ${outcome?.exitCode}`,
    action === "command" && outcome?.status === "ok" && outcome.exitCode === undefined && "no exit code",
    outcome?.cutOff && "cut off",
    outcome?.status === "interrupted" && "interrupted",
    result && { never: "no result", later: "no result yet", "not logged": "result not logged" }[result],
    masked > 0 && `${masked} masked`,
    withheld && "withheld",
  ].filter(Boolean);
  return notes.length > 0 ? `[${notes.join(", ")}]` : "";
}

/** The lines that tell one entry. `previous` is the entry that was told before it. */
export function* entryLines(entry: TimelineEntry, full: boolean, previous?: TimelineEntry): Generator<string> {
  const { seq, type, depth, parent, outcome, result } = entry;
  const levels = Math.min(depth, MAX_INDENT);
  const indent = dim("│ ".repeat(levels));
  if (previous && type === "message" && entry.label === "user" && depth === 0) yield "";
  if (parent !== undefined && parent !== previous?.seq && parent !== previous?.parent) {
    yield `${" ".repeat(7)}${indent}${dim(`within #${parent}`)}`;
  }

  const label = fit(labelOf(entry), Math.floor(WIDTH / 3)).padEnd(LABEL_WIDTH);
  const width = Math.max(WIDTH - 10 - 2 * levels - LABEL_WIDTH, 20);
  const firstWidth = Math.max(width - (label.length - LABEL_WIDTH), 10);
  const [first = "", ...rest] = textLines(entry, firstWidth, full);
  const alarming = type === "unreadable" || type === "log_changed" || type === "kernel_gap";
  const mark = outcome || result ? markOf(outcome ?? {}, entry.action) : alarming ? yellow("!") : " ";
  const paint = type === "message" ? bold : entry.tool === undefined ? String : cyan;
  const notes = notesOf(entry);
  const beside = first.length + notes.length + 2 <= firstWidth;
  const head = joined("  ", first, beside && notes && yellow(notes));
  yield `${dim(String(seq).padStart(5))}  ${indent}${mark} ${paint(label)} ${head}`.trimEnd();

  const margin = `${" ".repeat(7)}${indent}${" ".repeat(LABEL_WIDTH + 3)}`;
  for (const line of beside || !notes ? rest : [...rest, yellow(notes)]) yield margin + line;
  for (const line of below(entry, width - 2, full)) yield margin + line;
}

function textLines({ type, label, action, text }: TimelineEntry, width: number, full: boolean): Iterable<string> {
  if (full) return wrapAll(linesOf(text), width);
  const spoken = type === "message" && label !== "system";
  return opening(text, width, spoken ? SHOWN.message : action === "command" ? SHOWN.command : 1);
}

function* below(entry: TimelineEntry, width: number, full: boolean): Generator<string> {
  const { type, action, detail, outcome, images = [] } = entry;
  if (full && entry.arguments) for (const line of wrapAll(linesOf(entry.arguments), width)) yield `${dim("·")} ${line}`;
  for (const image of images) yield yellow(`▣ ${describeImage(image)}`);
  if (detail && (full || type === "run_started" || type === "kernel_mismatch")) {
    const lines = full ? wrapAll(linesOf(detail), width) : opening(detail, width, SHOWN.message);
    for (const line of lines) yield `${dim("┆")} ${action === "edit" ? paintDiff(line) : line}`;
  }
  const failed = outcome?.status === "error";
  if (!outcome?.output || !(full || failed)) return;
  const lines = full ? wrapAll(linesOf(outcome.output), width) : ending(outcome.output, width, SHOWN.failure);
  for (const line of lines) yield `${(failed && !outcome.refused && !outcome.cutOff ? red : dim)("│")} ${line}`;
}

/** Files changed, commands run, checks, failures and refusals. */
export function describeLists(summary: Summary, full: boolean): string {
  const { lists, counts, filesIncomplete, kernel } = summary;
  if (!lists) return "";
  const { failed, refused } = setbacksOf(summary);
  const section = (title: string, total: number, rows: string[], end: "first" | "last"): string => {
    const shown = full ? rows : end === "first" ? rows.slice(0, SHOWN.list) : rows.slice(-SHOWN.list);
    const part = shown.length < total ? ` (the ${end} ${shown.length} of ${total})` : "";
    return total === 0 ? "" : `${bold(title)}${dim(part)}\n${shown.map((row) => `${row}\n`).join("")}\n`;
  };
  const files = lists.files.map(({ path, change, edits }) => {
    const note = edits === 0 ? "  (seen by git)" : edits > 1 ? `  (${edits} times)` : "";
    const verb = edits === 0 && change === "edit" ? "changed" : CHANGE_WORDS[change];
    return `       ${verb.padEnd(12)}${fit(path, WIDTH - 20 - note.length)}${dim(note)}`;
  });
  return [
    section(filesIncomplete ? "Files changed (there may be more)" : "Files changed", files.length, files, "first"),
    section("Commands run", counts.commands, lists.commands.map(describeStep), "last"),
    section("Checks by the recorder", counts.checks, lists.checks.map(describeStep), "last"),
    section("Failures", failed.count, failed.rows.map(describeStep), "last"),
    section("Refused", refused.count, refused.rows.map(describeStep), "last"),
    section(
      "The kernel contradicts the log",
      kernel?.mismatches ?? 0,
      kernel?.findings.map(describeFinding) ?? [],
      "first",
    ),
  ].join("");
}

const describeFinding = ({ seq, text }: SummaryRow): string =>
  `${dim(String(seq).padStart(5))}  ${markOf({ status: "error" })} ${opening(text, WIDTH - 9, 1)[0]}`;

function describeStep(row: SummaryRow): string {
  const { seq, text, status, exitCode, refused, cutOff, by, notLogged } = row;
  const unanswered = notLogged ? "not logged" : "no result";
  const outcome =
    exitCode !== undefined ? `exit ${exitCode}` : status === "error" ? "failed" : status ? "no code" : unanswered;
  const mark = markOf(row, "command");
  const [line] = opening(by ? `(${by}) ${text}` : text, WIDTH - (notLogged ? 21 : 20), 1);
  return `${dim(String(seq).padStart(5))}  ${mark} ${(refused ? "refused" : cutOff ? "cut off" : outcome).padEnd(9)} ${line}`;
}
