// Each line of a file with the call that wrote it: git finds the commit, and attribution credits that commit's line.
import type { Trace, TracedLine } from "../git/blame.ts";
import { type CommitFacts, commitsIn, isCutOff } from "../git/history.ts";
import { attribute, type CreditedFile, type CreditedLine } from "../review/attribution/attribute.ts";
import { type Credit, type Origin, UNRECORDED } from "../review/attribution/evidence.ts";
import { keyOf } from "../review/attribution/lines.ts";
import type { Known } from "./evidence.ts";

export interface BlamedLine {
  line: number;
  text: string;
  /** Null for a line that is not committed. */
  commit: string | null;
  /** `unknown` is for a line whose commit's change git cannot show, as in a shallow clone. */
  class: Credit["class"] | "unknown";
  agent?: string;
  model?: string;
  runId?: string;
  event?: number;
  /** Whether this machine has the run's proof. Only that has the prompt. */
  proofAtHand?: boolean;
  prompt?: string;
}

/** How far two machines' clocks may differ. */
const SKEW_MS = 86_400_000;
/** So many ids fit on a command line. */
const LISTED_AT_ONCE = 500;

export async function blame(trace: Trace, known: Known): Promise<BlamedLine[]> {
  const { clone, draft, lines } = trace;
  const ids = [...new Set(lines.map(({ commit }) => commit))];
  const commits: CommitFacts[] = [];
  for (let at = 0; at < ids.length; at += LISTED_AT_ONCE) {
    for (const commit of await commitsIn(clone, ids.slice(at, at + LISTED_AT_ONCE), ["--no-walk"]))
      if (!(await isCutOff(clone, commit))) commits.push(commit);
  }
  const files = await creditedFiles(commits, trace, known);
  const described = new Map<Origin | undefined, Partial<BlamedLine>>();
  return lines.map((traced) => {
    const { line, text, commit, source } = traced;
    const place = { line, text, commit: commit === draft ? null : commit };
    if (!files.has(commit)) return { ...place, class: "unknown" };
    const { class: kind, origin } = files.get(commit)!.get(source.path)?.creditOf(traced) ?? UNRECORDED;
    if (origin && !described.has(origin)) described.set(origin, describe(origin, known));
    return { ...place, class: kind, ...described.get(origin) };
  });
}

function describe(origin: Origin, { recorded }: Known): Partial<BlamedLine> {
  const { run, model, event } = origin;
  const proofAtHand = recorded.sessions.sessionOf(run.runId) !== undefined;
  return { agent: run.agent, model, runId: run.runId, event, proofAtHand, prompt: recorded.promptBefore(origin)?.text };
}

/** By commit, then by path. Only a commit that a statement of this file may be about is read whole. */
async function creditedFiles(
  commits: CommitFacts[],
  { clone, paths, draft }: Trace,
  { evidence, published }: Known,
): Promise<Map<string, Map<string, AddedLines>>> {
  const sessions = (await published.statements("path", ...paths)).flatMap(({ statement }) => statement.sessions);
  const since = sessions.reduce((least, { runs }) => Math.min(least, Date.parse(runs[0]!.started_at)), Infinity);
  const mayBeStated = ({ id, committedAt }: CommitFacts): boolean => id !== draft && committedAt > since - SKEW_MS;
  const files = new Map<string, Map<string, AddedLines>>();
  await Promise.all(
    [true, false].map(async (readsWhole) => {
      const some = commits.filter((commit) => mayBeStated(commit) === readsWhole);
      for await (const credited of attribute(clone, some, evidence, paths, { readsWhole, keepGoing: true }))
        if (!credited.unreadable)
          files.set(credited.commit.id, new Map(credited.files.map((file) => [file.diff.path, new AddedLines(file)])));
    }),
  );
  return files;
}

/** The lines that one commit added to one file, by their numbers there. */
export class AddedLines {
  readonly #lines = new Map<number, CreditedLine>();
  #numbers: Map<string, number[]> | undefined;

  constructor({ diff, lines }: CreditedFile) {
    for (const line of lines) if (line.sign === "+") this.#lines.set(diff.hunks[line.hunk]!.start + line.index, line);
  }

  /** Of equal lines, such as two closing braces, git's blame and its diff may each take another for the new one. */
  creditOf({ text, source }: TracedLine): Credit | undefined {
    if (this.#lines.has(source.line)) return this.#lines.get(source.line);
    const distance = (number: number): number => Math.abs(number - source.line);
    const equal = this.#numbersOf(keyOf(text));
    return this.#lines.get(equal.reduce((a, b) => (distance(b) < distance(a) ? b : a), Infinity));
  }

  #numbersOf(key: string): number[] {
    if (!this.#numbers) {
      this.#numbers = new Map();
      for (const [number, { text }] of this.#lines)
        if (!this.#numbers.get(keyOf(text))?.push(number)) this.#numbers.set(keyOf(text), [number]);
    }
    return this.#numbers.get(key) ?? [];
  }
}
