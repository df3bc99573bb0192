import type { Command } from "commander";
import { startBlame } from "../../git/blame.ts";
import { Clone } from "../../git/clone.ts";
import { counted } from "../../lib/counted.ts";
import { printable } from "../../lib/printable.ts";
import { joined } from "../../model/text.ts";
import type { BlamedLine } from "../../team/blame.ts";
import type { FetchChoice, Known } from "../../team/evidence.ts";
import { fit, terminalWidth } from "../columns.ts";
import { addFetchFlags } from "../fetch-flags.ts";
import {
  CLASS_COLOURS,
  jsonList,
  nameOfProof,
  pathFromTop,
  quotedPrompt,
  shortRun,
  WIDTH,
  warnOfGaps,
} from "../history.ts";
import { collect } from "../option-values.ts";
import { publish, warn, write } from "../terminal.ts";
import { colours } from "../verdict.ts";

const { cyan, dim } = colours;

/** A terminal has room for the agent, and then the model, beside each line only from these widths. */
const WIDE_ENOUGH = { agent: 110, model: 160 };

type BlameFlags = FetchChoice & { lines?: string[]; json?: true };

export function define(command: Command): void {
  command
    .description("show which run wrote each line of a file, and what it was asked")
    .usage("[options] [revision] <file>")
    .argument("<file>", "by default as it is on the disk")
    .argument("[revision]", "the commit to take it from, before or after the file")
    .option("-L, --lines <range>", "only these lines, as git takes them: 10,20 or 10,+5 or :name (repeatable)", collect)
    .option("--json", "print the lines as JSON");
  addFetchFlags(command).action(blameFile);
}

async function blameFile(first: string, second: string | undefined, flags: BlameFlags): Promise<void> {
  const clone = await Clone.open();
  const isSwapped = second === undefined || (!(await clone.find(first)) && (await clone.find(second)));
  const [file, revision] = isSwapped ? [first, second] : [second!, first];
  const { trace } = await startBlame(clone, { path: pathFromTop(clone, file), revision, ranges: flags.lines ?? [] });
  // The rest loads while git works.
  const [{ openEvidence }, { blame }] = await Promise.all([
    import("../../team/evidence.ts"),
    import("../../team/blame.ts"),
  ]);
  const known = await openEvidence(clone, flags, warn);
  const lines = await blame(await trace, known);
  if (flags.json) await publish(jsonList(lines));
  else if (lines.length > 0) write(`${[...rowsOf(lines), ...legendOf(lines), ...hintsOf(lines, known)].join("\n")}\n`);
  const unknown = lines.filter((line) => line.class === "unknown").length;
  const advice = clone.isShallow ? "Run: git fetch --unshallow" : "`runproof show COMMIT` says why";
  if (unknown > 0) warn(`git cannot show the change behind ${counted(unknown, "line")}. ${advice}`);
  await warnOfGaps(known);
}

function cellsOf({ class: kind, commit, agent = "", model = "", runId, event }: BlamedLine): string[] {
  return [
    commit?.slice(0, 8) ?? "(new)",
    kind,
    WIDTH >= WIDE_ENOUGH.agent ? fit(agent, 20) : "",
    WIDTH >= WIDE_ENOUGH.model ? fit(model, 32) : "",
    runId ? `${shortRun(runId)} #${event}` : "",
  ];
}

function* rowsOf(lines: BlamedLine[]): Generator<string> {
  const table = lines.map(cellsOf);
  const widths = table[0]!.map((_, at) => table.reduce((most, cells) => Math.max(most, cells[at]!.length), 0));
  const digits = String(lines.at(-1)!.line).length;
  for (const [row, { class: kind, line, text }] of lines.entries()) {
    const cells = table[row]!.flatMap((cell, at) => (widths[at] ? cell.padEnd(widths[at]) : [])).join(" ");
    // In a terminal, each stretch of lines is labelled once.
    const repeats = terminalWidth && lines[row - 1]?.line === line - 1 && table[row - 1]!.join() === table[row]!.join();
    const label = repeats ? " ".repeat(cells.length) : CLASS_COLOURS[kind](cells);
    const code = text.replaceAll("\t", "    ");
    const shown = terminalWidth ? fit(code, Math.max(terminalWidth - cells.length - digits - 4, 8)) : printable(code);
    yield `${label} ${dim(String(line).padStart(digits))} ${CLASS_COLOURS[kind]("│")} ${shown}`.trimEnd();
  }
}

function groupBy<Key>(lines: BlamedLine[], keyOf: (line: BlamedLine) => Key): Map<Key, BlamedLine[]> {
  const groups = new Map<Key, BlamedLine[]>();
  for (const line of lines) if (!groups.get(keyOf(line))?.push(line)) groups.set(keyOf(line), [line]);
  return groups;
}

/** Each run with what it was asked, then the totals. */
function* legendOf(lines: BlamedLine[]): Generator<string> {
  const credited = lines.filter(({ runId }) => runId !== undefined);
  if (credited.length > 0) yield "";
  for (const [runId, own] of groupBy(credited, (line) => line.runId!)) {
    const { agent, proofAtHand } = own[0]!;
    const who = joined(", ", agent, ...new Set(own.map(({ model }) => model)));
    const elsewhere = !proofAtHand && dim("(from a statement: the proof is elsewhere)");
    yield joined("  ", cyan(shortRun(runId)), fit(who, WIDTH - 28), counted(own.length, "line"), elsewhere);
    own.sort((a, b) => a.event! - b.event!);
    for (const [prompt, asked] of groupBy(own, (line) => line.prompt)) {
      const events = `#${joined("-", ...new Set([asked[0]!, asked.at(-1)!].map(({ event }) => String(event))))}`;
      if (prompt) yield `  ${dim(events)} ${quotedPrompt(prompt, WIDTH - 3 - events.length)}`;
    }
  }
  const totals = Object.entries(CLASS_COLOURS).map(([kind, paint]) => {
    const { length } = lines.filter((line) => line.class === kind);
    return length > 0 && paint(`${length} ${kind}`);
  });
  yield `\n${counted(lines.length, "line")}: ${joined(", ", ...totals)}`;
}

function* hintsOf(lines: BlamedLine[], known: Known): Generator<string> {
  const step = lines.find(({ proofAtHand }) => proofAtHand);
  const name = step && (nameOfProof(known, step.runId!) ?? step.commit?.slice(0, 8));
  const commit = lines.find((line) => line.runId && line.commit)?.commit;
  if (name) yield dim(`To see a step: runproof show ${name} --events ${step.event} --full`);
  if (commit) yield dim(`To see the runs behind a commit: runproof show ${commit.slice(0, 8)}`);
}
