// Statements as evidence for attribution.
import { type Block, readBlocks, type Statement } from "../../format/statement.ts";
import type { Edit, Evidence, Origin } from "../attribution/evidence.ts";
import type { Passage } from "../attribution/lines.ts";
import { SECOND } from "../attribution/matching/file-history.ts";
import type { Published } from "./published.ts";
import { sampleFinder } from "./sample.ts";

const NO_LINES: Passage = { keys: [], changed: [] };

export function statedEvidence(published: Published): Evidence {
  return {
    unspelled: () => ({ touches: [], commitTimes: [] }),
    filesStartingWith: (start) => published.filesStartingWith(start),

    async editsOf(path) {
      /** A commit that was rebased and pushed again is stated twice, and is still one edit. */
      const edits = new Map<string, Edit>();
      for (const { statement } of await published.statements("path", path)) {
        const repeats = new Map<string, number>();
        for (const { names, origin, at, blocks } of filesOf(statement).get(path)?.written ?? []) {
          for (const block of readBlocks(blocks)) {
            const same = `${origin.run.runId} ${block.event}${block.sign}${block.prints.join("")}`;
            const count = (repeats.get(`${names[0]} ${same}`) ?? 0) + 1;
            repeats.set(`${names[0]} ${same}`, count);
            const key = `${same} ${count}`;
            if (!edits.has(key)) edits.set(key, editIn(block, origin, at));
            edits.get(key)!.statedFor!.push(...names);
          }
        }
      }
      return [...edits.values()];
    },

    async statedTouch(path, { names, committedAt, blob, lines }, inner = false) {
      const hasMostOf = sampleFinder(lines);
      const fitting = (await published.statements("path", path))
        .flatMap(({ statement }) => filesOf(statement).get(path)?.touched ?? [])
        .filter((touch) => touch.inner === inner)
        .filter(
          ({ content, sample, at, ...stated }) =>
            (content !== undefined && blob?.startsWith(content)) ||
            stated.names.some((name) => names().includes(name)) ||
            (sample !== undefined && at < committedAt + SECOND && hasMostOf(sample)),
        );
      // A squash may join several sessions' changes of the file. A clean one must not hide the others.
      return (fitting.findLast(({ hasFindings }) => hasFindings) ?? fitting.at(-1))?.origin;
    },
  };
}

/** What a statement says of one path. `names` are a commit's id and the fingerprint of its change. */
interface StatedFile {
  written: { names: string[]; origin: Omit<Origin, "event">; at: number; blocks: string }[];
  touched: {
    names: string[];
    origin: Origin;
    at: number;
    hasFindings: boolean;
    inner: boolean;
    content?: string;
    sample?: string;
  }[];
}

/** A statement is gone through once, however many of its paths are asked for. */
const known = new WeakMap<Statement, Map<string, StatedFile>>();

function filesOf(statement: Statement): Map<string, StatedFile> {
  if (known.has(statement)) return known.get(statement)!;
  const runs = new Map<string, { run: Origin["run"]; at: number; hasFindings: boolean; inner: boolean }>();
  for (const session of statement.sessions) {
    const hasFindings = session.findings.length > 0;
    for (const { run_id: runId, agent, started_at, inner = false } of session.runs)
      runs.set(runId, {
        run: { runId, agent, session: session.runs[0]!.run_id },
        at: Date.parse(started_at) || 0,
        hasFindings,
        inner,
      });
  }
  const byPath = new Map<string, StatedFile>();
  const fileAt = (path: string): StatedFile =>
    byPath.get(path) ?? byPath.set(path, { written: [], touched: [] }).get(path)!;
  for (const { id, change = id, agent, possible } of statement.commits) {
    const names = [id, change];
    for (const { run_id, model, files } of agent) {
      const { run, at, inner } = runs.get(run_id)!;
      if (inner) continue;
      for (const { path, blocks } of files) fileAt(path).written.push({ names, origin: { run, model }, at, blocks });
    }
    for (const { run_id, event, files } of possible) {
      const { run, ...session } = runs.get(run_id)!;
      for (const { path, ...file } of files)
        fileAt(path).touched.push({ names, origin: { run, event }, ...session, ...file });
    }
  }
  known.set(statement, byPath);
  return byPath;
}

function editIn({ event, sign, prints }: Block, origin: Omit<Origin, "event">, at: number): Edit {
  const lines = { keys: prints, changed: prints.map(() => true) };
  const [before, after] = sign === "+" ? [NO_LINES, lines] : [lines, NO_LINES];
  return { origin: { ...origin, event }, at, before, after, kind: "prints", statedFor: [] };
}
