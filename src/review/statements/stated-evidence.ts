// Statements as evidence for attribution.
import { PRINT_LENGTH, type Statement } from "../../format/statement.ts";
import type { Edit, Evidence, RunLabel } from "../attribution/evidence.ts";
import type { Passage } from "../attribution/lines.ts";
import type { Published } from "./published.ts";

const NO_LINES: Passage = { keys: [], changed: [] };
const PRINT = new RegExp(`.{${PRINT_LENGTH}}`, "g");

export function statedEvidence(published: Published): Evidence {
  return {
    touches: [],
    commitTimes: [],
    filesStartingWith: (start) => published.filesStartingWith(start),

    async editsOf(path) {
      /** A commit that was rebased and pushed again is stated twice, and is still one edit. */
      const edits = new Map<string, Edit>();
      for (const { statement } of await published.statements("path", path)) {
        for (const { id, change, agent } of statement.commits) {
          const repeats = new Map<string, number>();
          for (const { run_id, model, files } of agent) {
            for (const block of files.find((file) => file.path === path)?.blocks ?? []) {
              const key = `${run_id} ${block} ${repeats.set(block, (repeats.get(block) ?? 0) + 1).get(block)}`;
              if (!edits.has(key)) edits.set(key, editIn(block, runsOf(statement).get(run_id)!, model));
              edits.get(key)!.statedFor!.push(id, change ?? id);
            }
          }
        }
      }
      return [...edits.values()];
    },

    async statedTouch(path, names, blob) {
      for (const { statement } of (await published.statements("path", path)).reverse()) {
        for (const { id, change = id, possible } of statement.commits) {
          for (const { run_id, event, files } of possible) {
            const file = files.find((one) => one.path === path);
            const isSame = file?.content !== undefined && blob?.startsWith(file.content);
            if (isSame || (file && (names().includes(id) || names().includes(change))))
              return { run: runsOf(statement).get(run_id)!.run, event };
          }
        }
      }
      return undefined;
    },
  };
}

type KnownRun = { run: RunLabel; at: number };

const known = new WeakMap<Statement, Map<string, KnownRun>>();

function runsOf(statement: Statement): Map<string, KnownRun> {
  if (known.has(statement)) return known.get(statement)!;
  const runs = new Map<string, KnownRun>();
  for (const session of statement.sessions) {
    for (const { run_id: runId, agent, started_at } of session.runs)
      runs.set(runId, { run: { runId, agent, session: session.runs[0]!.run_id }, at: Date.parse(started_at) || 0 });
  }
  known.set(statement, runs);
  return runs;
}

function editIn(block: string, { run, at }: KnownRun, model: string | undefined): Edit {
  const sign = block.search(/[+-]/);
  const keys = block.slice(sign + 1).match(PRINT) ?? [];
  const lines = { keys, changed: keys.map(() => true) };
  const [before, after] = block[sign] === "+" ? [NO_LINES, lines] : [lines, NO_LINES];
  return {
    origin: { run, model, event: Number(block.slice(0, sign)) },
    at,
    before,
    after,
    kind: "prints",
    statedFor: [],
  };
}
