// Commits, each with its lines' classes, the runs behind them, and what is signed about it.
import type { LineCounts } from "../format/statement.ts";
import type { Clone } from "../git/clone.ts";
import { type CommitFacts, commitsIn, isCutOff } from "../git/history.ts";
import { attribute, type CreditedCommit, type CreditedFile } from "../review/attribution/attribute.ts";
import type { Origin, RunLabel } from "../review/attribution/evidence.ts";
import { nameOfSigner } from "../review/gate/commit-record.ts";
import type { Published } from "../review/statements/published.ts";
import { countsOf } from "../review/statements/stated-commit.ts";
import type { Known } from "./evidence.ts";
import { Tallies } from "./tallies.ts";

/** A run's part in a commit. `added` and `removed` count its `agent` lines. */
export interface RunShare extends RunLabel {
  models: string[];
  added: number;
  removed: number;
  /** The lines, added or removed, that its commands may have changed. */
  possible: number;
  /** The calls that the lines are credited to. */
  events: number[];
  /** What was asked before those calls. Only a proof has that. */
  prompts: string[];
}

export interface LogEntry {
  commit: string;
  subject: string;
  author: string;
  authoredAt: string;
  added: number;
  removed: number;
  /** Of the added lines, and of the removed. */
  classes: LineCounts;
  removedClasses: LineCounts;
  runs: RunShare[];
  /** The latest that is trusted. */
  statement?: { signer: string; signedAt: string; unreadLogs: number };
  waivers: { signer: string; reason: string }[];
  /** A shallow clone lacks its parent, so its change is unknown. */
  cutOff?: true;
  /** Why git cannot show its change. */
  unreadable?: string;
}

export interface LogRequest {
  revisions: string[];
  /** Files and folders, from the top. Only their lines are counted. */
  paths: string[];
  limit?: number;
}

/** A long history is listed in growing pages, so that its first commits come at once. */
const FIRST_PAGE = 4000;

/** Newest first. The evidence may still be on its way. */
export async function* logOf(clone: Clone, request: LogRequest, opening: Promise<Known>): AsyncGenerator<LogEntry> {
  const { revisions, paths, limit = Infinity } = request;
  let tallies: Tallies<Tally> | undefined;
  for (let done = 0; done < limit; ) {
    const size = Math.min(limit - done, FIRST_PAGE + 3 * done);
    const page = [`--skip=${done}`, `--max-count=${size}`];
    const [commits, known] = await Promise.all([commitsIn(clone, revisions, page, paths), opening]);
    tallies ??= await Tallies.of(clone, known);
    // With paths named only some lines are counted, and that is not worth keeping.
    const kept = commits.map((commit) => (paths.length === 0 ? tallies!.get(commit) : undefined));
    const due = commits.filter((_, at) => !kept[at]);
    const fresh = attribute(clone, due, known.evidence, [], { keepGoing: true });
    try {
      for (const [at, commit] of commits.entries()) {
        const tally = kept[at] ?? (await tallyOf(clone, (await fresh.next()).value, paths, known));
        const { fingerprint, ...counts } = tally;
        if (!kept[at] && paths.length === 0 && !tally.cutOff && !tally.unreadable) tallies.set(commit, tally);
        yield { ...describeCommit(commit), ...counts, ...(await signedOf([commit.id, fingerprint], known.published)) };
      }
    } finally {
      await fresh.return(undefined);
    }
    done = commits.length < size ? Infinity : done + size;
  }
}

/** What attribution says of a commit. */
type Tally = Omit<LogEntry, keyof ReturnType<typeof describeCommit> | "statement" | "waivers"> & {
  fingerprint: string;
};

async function tallyOf(clone: Clone, whole: CreditedCommit, paths: string[], known: Known): Promise<Tally> {
  const { commit } = whole;
  const cutOff = (await isCutOff(clone, commit)) || undefined;
  const isNamed = ({ diff }: CreditedFile): boolean =>
    paths.some((path) => [diff.path, diff.from].some((one) => path === "." || `${one}/`.startsWith(`${path}/`)));
  const files = cutOff ? [] : paths.length > 0 ? whole.files.filter(isNamed) : whole.files;
  const [classes, removedClasses] = [countsOf({ files }, "+"), countsOf({ files }, "-")];
  return {
    fingerprint: whole.fingerprint,
    added: sumOf(classes),
    removed: sumOf(removedClasses),
    classes,
    removedClasses,
    runs: sharesIn(files, known),
    cutOff,
    unreadable: whole.unreadable,
  };
}

const describeCommit = ({ id, subject, author, authoredAt }: CommitFacts) => ({
  commit: id,
  subject,
  author,
  authoredAt: new Date(authoredAt).toJSON(),
});

const sumOf = ({ agent, possible, unrecorded }: LineCounts): number => agent + possible + unrecorded;

/** The run that added most comes first. */
function sharesIn(files: CreditedFile[], { recorded }: Known): RunShare[] {
  const shares = new Map<string, RunShare>();
  const origins = new Set<Origin>();
  const shareOf = (origin: Origin): RunShare => {
    const { run } = origin;
    origins.add(origin);
    if (!shares.has(run.runId))
      shares.set(run.runId, { ...run, models: [], added: 0, removed: 0, possible: 0, events: [], prompts: [] });
    return shares.get(run.runId)!;
  };
  for (const { lines, rest, alsoPossible = [] } of files) {
    for (const origin of alsoPossible)
      shareOf(origin).possible += lines.filter((line) => line.class === "possible").length;
    if (rest?.origin) shareOf(rest.origin);
    for (const { class: kind, origin, sign } of lines)
      if (origin) shareOf(origin)[kind === "possible" ? "possible" : sign === "+" ? "added" : "removed"]++;
  }
  for (const origin of [...origins].sort((a, b) => a.event - b.event)) {
    const { models, events, prompts } = shares.get(origin.run.runId)!;
    addNew(models, origin.model);
    addNew(prompts, recorded.promptBefore(origin)?.text);
    if (events.at(-1) !== origin.event) events.push(origin.event);
  }
  return [...shares.values()].sort((a, b) => b.added - a.added || b.possible - a.possible);
}

function addNew(texts: string[], text: string | undefined): void {
  if (text !== undefined && !texts.includes(text)) texts.push(text);
}

async function signedOf(names: string[], published: Published): Promise<Pick<LogEntry, "statement" | "waivers">> {
  const latest = (await published.statements("commit", ...names)).at(-1);
  const waivers = await published.waivers(...names);
  return {
    statement: latest && {
      signer: nameOfSigner(latest.signer),
      signedAt: latest.statement.signed_at,
      unreadLogs: latest.statement.unread_logs,
    },
    waivers: waivers.map(({ signer, waiver }) => ({ signer: nameOfSigner(signer), reason: waiver.reason })),
  };
}
