// What a statement, or another kind in its envelope, says: in the words that the terminal and the page share.
import { countFiles, type MarkedDiff, totalOf } from "../format/marked-diff.ts";
import type { LineCounts, StatedFinding, StatedRun, Statement } from "../format/statement.ts";
import { counted } from "../lib/counted.ts";
import type { Problem } from "./result.ts";
import type { StatementResult } from "./statement.ts";
import { failed, unproven, type VerifyOptions } from "./verify.ts";

type Fact = [label: string, text: string];

export const ONLY_A_MANIFEST: Problem = unproven(
  "NOT_RECOMPUTED",
  "this is only a bundle's manifest. Name its folder to `runproof verify`, to verify the bundle",
);

/** For a statement with no proofs beside it, since these options are otherwise for the proofs. */
export function* unmetOptions(
  { statement }: StatementResult,
  { requireAnchor, runId, log }: Pick<VerifyOptions, "requireAnchor" | "runId" | "log">,
): Iterable<Problem> {
  const runs = statement ? [...statement.sessions.flatMap((session) => session.runs), ...statement.checked] : [];
  if (requireAnchor) yield failed("ANCHOR_MISSING", "only a proof can have an anchor");
  if (log !== undefined) yield failed("LOG_DIFFERS", "only a proof shows a log's digest");
  if (runId !== undefined && !runs.some(({ run_id }) => run_id === runId))
    yield failed("RUN_ID_DIFFERS", `it names no run ${runId}`);
}

const MOST_SHOWN = 20;

function* each<T>(label: string, items: T[], describe: (item: T) => string): Iterable<Fact> {
  for (const item of items.slice(0, MOST_SHOWN)) yield [label, describe(item)];
  if (items.length > MOST_SHOWN) yield ["", `and ${items.length - MOST_SHOWN} more, which verify --json lists`];
}

export const describeFinding = ({ rule, run_id, event }: StatedFinding): string =>
  `${rule}${event > 0 ? `, at event ${event}` : ""}${run_id ? ` of ${run_id}` : ""}`;

const describeLines = (counts: LineCounts): string =>
  (["agent", "possible", "unrecorded"] as const)
    .flatMap((kind) => (counts[kind] > 0 ? `${counts[kind]} ${kind}` : []))
    .join(", ") || "none";

export function describeRunTime({ started_at, ended_at, grade }: StatedRun): string {
  const [start, end] = [started_at, ended_at].map((time) => time?.slice(0, 16).replace("T", " "));
  return `${start} UTC, ${end ? `until ${end}` : "and had not ended"}; ${grade}`;
}

export function describeRunWork({ counts, checks }: StatedRun): string {
  const passed = checks.filter(({ exit_code }) => exit_code === 0).length;
  return [
    counted(counts.calls, "call"),
    counts.commands > 0 && counted(counts.commands, "command"),
    counts.failures > 0 && counted(counts.failures, "failure or refusal", "failures or refusals"),
    counts.unreadable > 0 && counted(counts.unreadable, "unreadable record"),
    checks.length > 0 && `${passed} of ${counted(checks.length, "check")} passed`,
  ]
    .filter(Boolean)
    .join(", ");
}

type FactSource = Pick<StatementResult, "verdict" | "statement" | "waiver" | "explanation" | "diff">;

/** What fails is not repeated, or a reader might take it for fact. */
export function* factsOf({ verdict, statement, waiver, explanation, diff }: FactSource): Iterable<Fact> {
  if (verdict === "failed") return;
  if (waiver) {
    yield ["Waiver", `of ${counted(waiver.commits.length, "commit")}, signed ${waiver.signed_at}`];
    yield ["Reason", waiver.reason];
    yield* each("Commit", waiver.commits, ({ id }) => id.slice(0, 12));
    yield* each("Accepts", waiver.findings, describeFinding);
  }
  if (explanation) {
    yield ["Explains", `why ${explanation.run_id} has no proof, signed ${explanation.signed_at}`];
    yield ["Reason", explanation.reason];
  }
  if (statement) yield* factsOfStatement(statement);
  if (diff) yield* factsOfDiff(diff);
}

function* factsOfDiff({ range, base, head, commits, files, runs, gaps, signed_at }: MarkedDiff): Iterable<Fact> {
  const [added, removed] = (["added", "removed"] as const).map((side) => describeLines(totalOf(files, side)));
  yield ["Diff", `of ${range}, from ${base.slice(0, 12)} to ${head.slice(0, 12)}, signed ${signed_at}`];
  yield [
    "Has",
    [counted(commits.length, "commit"), counted(countFiles(files), "file"), counted(runs.length, "run")].join(", "),
  ];
  yield ["Lines", `added: ${added}; removed: ${removed}`];
  yield* each("Finding", [...new Set(runs.flatMap(({ findings = [] }) => findings.map(describeFinding)))], String);
  yield* each("Gaps", gaps, String);
}

function* factsOfStatement({ signed_at, commits, sessions, checked, rules, unread_logs }: Statement): Iterable<Fact> {
  const [runs, findings] = [sessions.flatMap((one) => one.runs), sessions.flatMap((one) => one.findings)];
  yield ["Statement", `of ${counted(commits.length, "commit")}, signed ${signed_at}`];
  yield* each(
    "Commit",
    commits,
    ({ id, added, removed }) =>
      `${id.slice(0, 12)}, lines added: ${describeLines(added)}; removed: ${describeLines(removed)}`,
  );
  yield* each("Run", runs, ({ run_id, agent, models, grade, inner, entry_hash }) =>
    [
      run_id,
      agent,
      ...models,
      grade,
      ...(inner ? ["maybe made inside another run"] : []),
      ...(entry_hash ? ["still being recorded"] : []),
    ].join(", "),
  );
  yield* each(
    "Check",
    checked.flatMap(({ run_id, checks }) => checks.map((check) => ({ run_id, ...check }))),
    ({ run_id, event, exit_code }) => `exit ${exit_code}, at event ${event} of ${run_id}`,
  );
  yield ["Rules", rules.map(({ rule }) => rule).join(", ") || "none"];
  if (rules.length > 0 && findings.length === 0) yield ["Findings", "none"];
  yield* each("Finding", findings, describeFinding);
  if (unread_logs > 0) yield ["Gaps", `${counted(unread_logs, "log")} on the signer's machine could not be read`];
}
