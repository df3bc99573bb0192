// The timeline as a table (RFC 4180), for a spreadsheet.

import { counted } from "../../lib/counted.ts";
import { BYTE_ORDER_MARK, csvLine } from "../../lib/csv.ts";
import type { Spool } from "../../lib/files/spool.ts";
import { encode } from "../../lib/json/bytes.ts";
import { inspect } from "../../lib/json/canonical.ts";
import { readable } from "../../model/text.ts";
import { entryWithDiffOf, type TimelineEntry } from "../timeline/entry.ts";
import { Timeline } from "../timeline/timeline.ts";
import { type Exporter, factsOf } from "./exporter.ts";

const COLUMNS = [
  ...["event", "time", "log_time", "type", "name", "parent_event", "text", "detail"],
  ...["status", "exit_code", "result_event", "output", "notes"],
] as const;
type CsvRow = Partial<Record<(typeof COLUMNS)[number], string | number>>;

const lineOf = (row: CsvRow): string => csvLine(COLUMNS.map((column) => row[column]));

function rowOf(entry: TimelineEntry): CsvRow {
  const { outcome, result, answers, masked, withheld } = entry;
  const notes = [
    outcome?.refused && "refused",
    outcome?.cutOff && "cut off",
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
  const timeline = new Timeline((entry) => spool.write(lineOf(rowOf(entry))), { entryOf: entryWithDiffOf });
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
