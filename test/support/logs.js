import { dirname, join } from "node:path";
import { readTable } from "./cli.js";
import { outside } from "./needs.js";

/** The rows of a table of logs with their right counts, each with its log's `path`. */
export const logsIn = (table) => readTable(table).map((row) => ({ ...row, path: join(dirname(table), row.file) }));

/** The table counts a patch that Codex rejected as a success, since its log flags no error. */
const CORRECTED = { "codex/0.47.0-session.jsonl": { ok: "17", error: "1" } };

export const outsideLogs = () =>
  ["sessions/public", "sessions/captured", "cases"]
    .flatMap((folder) => logsIn(join(outside, folder, "EXPECTED.tsv")))
    .map((row) => ({ ...row, ...CORRECTED[row.file] }));

/** Counts as those tables give them, of things that each have a `status` and a `tool`. */
export function countsOf(outcomes) {
  const withStatus = (...statuses) => outcomes.filter(({ status }) => statuses.includes(status));
  const calls = withStatus("ok", "error", "unfinished");
  const tools = [...new Set(calls.map(({ tool }) => tool))].sort();
  return {
    calls: String(calls.length),
    ok: String(withStatus("ok").length),
    error: String(withStatus("error").length),
    unfinished: String(withStatus("unfinished").length),
    orphan_results: String(withStatus("orphan").length),
    unreadable: String(withStatus("unreadable").length),
    tools: tools.map((name) => `${name}:${calls.filter(({ tool }) => tool === name).length}`).join(","),
  };
}
