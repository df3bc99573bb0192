// A range of commits: who wrote how much of it, its runs and commits, and its marked diff.
import type { VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import { countFiles, type Mark, type MarkedDiff, type MarkedFile, totalOf } from "../../../src/format/marked-diff.ts";
import type { LineCounts } from "../../../src/format/statement.ts";
import { counted } from "../../../src/lib/counted.ts";
import type { WorkerClient } from "../../client.ts";
import type { Judged } from "../../outcome.ts";
import { useAnswer, useListener } from "../hooks.ts";
import { grouped, Text } from "../text.tsx";
import { CLASSES, creditedRuns, linesOf, sizeOf, sumOf } from "./counts.ts";
import { CommitFacts, RunFacts } from "./facts.tsx";
import { FileView } from "./file.tsx";
import { Dot, MARK_NAMES } from "./marks.tsx";

/** A file starts folded if it has more lines than this, or those above it have. */
const OPEN_LINES = { each: 500, all: 3000 };
const LISTED = 3;

export interface Change {
  diff: MarkedDiff;
  client: WorkerClient;
  /** By the id of each run whose very proof is on the page and has not failed: that file's name. */
  proofs: Map<string, string>;
  select(name: string): void;
}

interface ChangePanelProps extends Omit<Change, "proofs"> {
  judged: Judged;
  proven: boolean;
  /** It is kept while the reader looks at one of its runs, so that they come back to their place. */
  hidden: boolean;
}

export function ChangePanel({ judged, proven, hidden, ...given }: ChangePanelProps): VNode {
  const { diff, client } = given;
  const { range, base, head, commits, runs, files, marks, gaps } = diff;
  const [found] = useAnswer(
    () =>
      client.ask(
        "proofsOf",
        runs.map(({ facts }) => facts),
        [...judged.results].flatMap(([name, file]) =>
          file.kind === "proof" && file.result.verdict !== "failed" ? name : [],
        ),
      ),
    [judged],
  );
  const change: Change = { ...given, proofs: found ?? new Map() };
  const [only, setOnly] = useState<keyof LineCounts>();
  const [printing, setPrinting] = useState(false);
  useListener("beforeprint", () => setPrinting(!hidden));
  useListener("afterprint", () => setPrinting(false));

  const total = useMemo(() => ({ added: totalOf(files, "added"), removed: totalOf(files, "removed") }), [files]);
  const [size, credited] = useMemo(() => [sizeOf(files), creditedRuns(diff)] as const, [diff]);
  const kept = { added: size.added - sumOf(total.added), removed: size.removed - sumOf(total.removed) };
  const has = (file: MarkedFile, kind: keyof LineCounts): boolean =>
    linesOf(file, kind) > 0 || marks[file.mark ?? -1]?.class === kind;
  const listed = only ? files.filter((file) => has(file, only)) : files;
  const broken = new Set(runs.flatMap(({ findings = [] }) => findings.map(({ rule }) => rule)));
  const unstated = runs.filter(({ findings }) => !findings).length;
  let room = OPEN_LINES.all;
  const startsOpen = ({ hunks = [] }: MarkedFile): boolean => {
    const lines = hunks.reduce((sum, hunk) => sum + hunk.lines.length, 0);
    if (lines > Math.min(OPEN_LINES.each, room)) return false;
    room -= lines;
    return true;
  };

  return (
    <section class="card change" aria-labelledby="change" hidden={hidden}>
      <div class="run">
        <div class="heading">
          <h2 id="change">
            <Text of={range} />
          </h2>
          {!proven && <span class="badge warn">As this unproven file tells it</span>}
        </div>
        <p class="about quiet">
          <Text of={`${base.slice(0, 8)} to ${head.slice(0, 8)}`} />
          <Text of={counted(countFiles(files), "file")} />
          <Text of={`${counted(size.added, "line")} added, ${grouped(size.removed)} removed`} />
        </p>
        <dl class="figures">
          {CLASSES.map((kind) => (
            <Figure key={kind} of={kind} added={total.added[kind]} removed={total.removed[kind]} />
          ))}
          {kept.added + kept.removed > 0 && <Figure of="kept" {...kept} />}
        </dl>
        {broken.size > 0 && (
          <p class="notice warn">
            The sessions behind this change broke these rules of the policy, or left them undecided:{" "}
            <Text of={[...broken].join(", ")} />.
          </p>
        )}
        {unstated > 0 && (
          <p class="quiet">No statement says whether {counted(unstated, "run")} here kept to the policy.</p>
        )}
        {gaps.map((gap) => (
          <p key={gap} class="notice warn">
            Lines may seem unrecorded that are not: <Text of={gap} />.
          </p>
        ))}
        <div class="lists">
          <Accounts
            noun="run"
            items={credited.map((run) => (
              <RunFacts key={run.facts.run_id} change={change} run={run} lines={run.lines} />
            ))}
          />
          <Accounts noun="commit" items={commits.map((commit) => <CommitFacts key={commit.id} {...commit} />)} />
        </div>
        <div class="chips screen-only">
          <button type="button" aria-pressed={!only} onClick={() => setOnly(undefined)}>
            All files <span>{grouped(countFiles(files))}</span>
          </button>
          {CLASSES.map((kind) => {
            const count = countFiles(files.filter((file) => has(file, kind)));
            return (
              count > 0 && (
                <button key={kind} type="button" aria-pressed={only === kind} onClick={() => setOnly(kind)}>
                  {MARK_NAMES[kind]} <span>{grouped(count)}</span>
                </button>
              )
            );
          })}
          <p class="quiet">Choose a line to see where it came from.</p>
        </div>
      </div>
      {only && <p class="print-only">Not the whole change. Only files with this mark: {MARK_NAMES[only]}.</p>}
      {listed.map((file) => (
        <FileView key={`${file.path}\0${file.notes}`} {...{ change, file, printing }} startsOpen={startsOpen(file)} />
      ))}
    </section>
  );
}

const Figure = ({ of, added, removed }: { of: Mark["class"]; added: number; removed: number }): VNode => (
  <div>
    <dt>
      <Dot of={of} /> {MARK_NAMES[of]}
    </dt>
    <dd>
      +{grouped(added)} −{grouped(removed)}
    </dd>
  </div>
);

const Accounts = ({ noun, items }: { noun: string; items: VNode[] }): VNode => (
  <div>
    <h3>{counted(items.length, noun)}</h3>
    {items.slice(0, LISTED)}
    {items.length > LISTED && (
      <details>
        <summary>{grouped(items.length - LISTED)} more</summary>
        {items.slice(LISTED)}
      </details>
    )}
  </div>
);
