// The timeline as a table (RFC 4180), for a spreadsheet.

import { counted } from "../../lib/counted.ts";
import type { Spool } from "../../lib/files/spool.ts";
import { encode } from "../../lib/json/bytes.ts";
import { inspect } from "../../lib/json/canonical.ts";
import { printableLines } from "../../lib/printable.ts";
import { readable } from "../../model/text.ts";
import type { TimelineEntry } from "../timeline/entry.ts";
import { Timeline } from "../timeline/timeline.ts";
import { type Exporter, factsOf } from "./exporter.ts";

const COLUMNS = [
  ...["event", "time", "log_time", "type", "name", "parent_event", "text", "detail"],
  ...["status", "exit_code", "result_event", "output", "notes"],
] as const;
type CsvRow = Partial<Record<(typeof COLUMNS)[number], string | number>>;

/** Excel holds 32,767 characters in a cell. This leaves room for the mark. */
const CELL_LENGTH = 32_700;
/**
 * Where a formula could start. Excel, when it expects semicolons, does not see our quotes, and starts a cell at each
 * semicolon and line. A spreadsheet may trim a cell first, and in some languages reads the full-width signs too.
 */
const FORMULA = /(?<=^|[;\n])(?=(?:[^\S\n]|")*[=+\-@＝＋－＠])|^(?=\t)/g;
const PLAIN = /^\w[\w ./:-]*$/;
/** Without it, Excel reads the file in a legacy encoding. */
const BYTE_ORDER_MARK = "\ufeff";

function cellOf(value: string | number | undefined): string {
  if (typeof value !== "string") return value === undefined ? "" : String(value);
  if (value === "" || (value.length < 100 && PLAIN.test(value))) return value;
  let text = printableLines(value.slice(0, CELL_LENGTH + 1));
  if (text.length > CELL_LENGTH || value.length > CELL_LENGTH) {
    text = `${text.slice(0, CELL_LENGTH).toWellFormed()}… [cut: ${counted(value.length, "character")} in all]`;
  }
  return `"${text.replace(FORMULA, "'").replaceAll('"', '""')}"`;
}

const lineOf = (row: CsvRow): string => `${COLUMNS.map((column) => cellOf(row[column])).join(",")}\r\n`;

function rowOf(entry: TimelineEntry): CsvRow {
  const { outcome, result, answers, masked, withheld } = entry;
  const notes = [
    withheld && "content withheld",
    masked > 0 && `${counted(masked, "secret")} masked`,
    answers !== undefined && `answers event ${answers}`,
  ];
  return {
    event: entry.seq,
    time: entry.timestamp,
    log_time: entry.logTime,
    type: entry.type,
    name: entry.label,
    parent_event: entry.parent,
    text: entry.text,
    detail: entry.detail,
    status:
      outcome?.status ?? (result && { later: "see below", never: "no result", "not logged": "not logged" }[result]),
    exit_code: outcome?.exitCode,
    result_event: outcome?.seq,
    output: outcome?.output,
    notes: notes.filter(Boolean).join("; "),
  };
}

export function csvExporter(spool: Spool): Exporter {
  const timeline = new Timeline((entry) => spool.write(lineOf(rowOf(entry))));
  return {
    view: timeline.view,
    async *publish(result) {
      timeline.end();
      const facts = factsOf(result).map(([name, text]) => lineOf({ type: "proof", name, text }));
      yield encode(`${BYTE_ORDER_MARK}${COLUMNS.join(",")}\r\n${facts.join("")}`);
      yield* spool.read();
      const text = readable(inspect(result.proof.outputs));
      if (text) yield encode(lineOf({ type: "proof", name: "Outputs", text }));
    },
  };
}
