// The gate on statements: does a trusted one cover each commit, and did the sessions behind its lines keep the policy?
import type { LineCounts, StatedRun } from "../../format/statement.ts";
import type { Clone } from "../../git/clone.ts";
import { signedTreeOf } from "../../git/commits.ts";
import { commitsIn, isCutOff } from "../../git/history.ts";
import { counted } from "../../lib/counted.ts";
import { UsageError } from "../../lib/errors.ts";
import { attribute, type CreditedCommit } from "../attribution/attribute.ts";
import { hashOfCommand } from "../attribution/recorded-run.ts";
import type { Checked, Published } from "../statements/published.ts";
import { countsOf } from "../statements/stated-commit.ts";
import { statedEvidence } from "../statements/stated-evidence.ts";
import { type CheckFacts, judgeChecks, testsOf } from "./checks.ts";
import { type CommitRecord, mayVouch, nameOfSigner, type Objection, recordOf, waiverOf } from "./commit-record.ts";
import { held, noted, quoted, type RuleFinding, refused } from "./finding.ts";
import type { GateResult } from "./gate.ts";
import type { Policy } from "./policy.ts";
import { sessionRulesOf } from "./session.ts";

export interface GatedCommit {
  commit: string;
  subject: string;
  author: string;
  /** `none` is a commit that no trusted statement covers, and `empty` one that changes nothing itself. */
  record: "stated" | "waived" | "none" | "empty";
  signer?: string;
  added: LineCounts;
  removed: LineCounts;
}

/** How many lines one agent and model is credited with. */
export type Writer = { agent: string; model?: string; added: number; removed: number; possible: number };

export interface StatementsResult extends GateResult {
  commits: GatedCommit[];
  writers: Writer[];
  /** Every run of the sessions that the lines are tied to. */
  runs: StatedRun[];
}

export type JudgedCommit = { credited: CreditedCommit; record: CommitRecord };

/** Each commit of a range with what is stated of it, the earliest first. */
export async function* judgeCommits(
  clone: Clone,
  revisions: string[],
  published: Published,
  policy: Policy,
): AsyncGenerator<JudgedCommit> {
  const commits = await commitsIn(clone, revisions, ["--topo-order", "--reverse"]);
  for (const commit of commits) {
    if (await isCutOff(clone, commit))
      throw new UsageError("this clone is too shallow to show where the commits start. Run: git fetch --unshallow");
  }
  for await (const credited of attribute(clone, commits, statedEvidence(published)))
    yield { credited, record: await recordOf(credited, published, policy) };
}

/** `base` and `tip` are the ids of commits. */
export async function gateStatements(
  clone: Clone,
  { base, tip }: { base: string; tip: string },
  published: Published,
  policy: Policy,
): Promise<StatementsResult> {
  const commits: GatedCommit[] = [];
  const writers = new Map<string, Writer>();
  const runs = new Map<string, StatedRun>();
  const findings = new Map<string, RuleFinding>();
  for await (const judged of judgeCommits(clone, [tip, `^${base}`], published, policy)) {
    const gated = describe(judged);
    commits.push(gated);
    addWriters(writers, judged.credited);
    for (const run of [...judged.record.sessions.values()].flatMap((session) => session.runs))
      runs.set(run.run_id, run);
    // What is true of several commits is said once.
    for (const finding of gated.record === "empty" ? [] : findingsOf(judged, policy)) {
      const key = JSON.stringify(finding);
      findings.set(key, { ...finding, commits: [...(findings.get(key)?.commits ?? []), gated.commit] });
    }
  }
  const all = [...findings.values(), ...(await judgeTip(clone, tip, published, policy))];
  const isRefused = (rule: string): boolean => all.some((one) => one.rule === rule && one.outcome === "refused");
  const stated = commits.filter(({ record }) => record === "stated").length;
  if (!isRefused("statements")) {
    all.unshift(held("statements", `trusted statements cover ${stated} of ${counted(commits.length, "commit")}`));
    for (const { rule } of sessionRulesOf(policy))
      if (!all.some((one) => one.rule === rule)) all.push(held(rule, "no session behind these lines broke it"));
  }
  if (published.junk.length > 0)
    all.push({ ...noted("statements", "a file among the statements is none"), files: published.junk });
  return {
    passed: all.every(({ outcome }) => outcome !== "refused"),
    proofs: [],
    commits,
    writers: [...writers.values()].sort((a, b) => b.added - a.added),
    runs: [...runs.values()],
    findings: all,
  };
}

function describe({ credited, record }: JudgedCommit): GatedCommit {
  const { id, subject, author } = credited.commit;
  const { signer } = record.statements.at(-1) ?? record.waivers[0] ?? {};
  return {
    commit: id,
    subject,
    author,
    record:
      credited.files.length === 0 ? "empty" : record.statements.length > 0 ? "stated" : signer ? "waived" : "none",
    signer: signer && nameOfSigner(signer),
    added: countsOf(credited, "+"),
    removed: countsOf(credited, "-"),
  };
}

function addWriters(writers: Map<string, Writer>, { files }: CreditedCommit): void {
  for (const { class: kind, origin, sign } of files.flatMap(({ lines }) => lines)) {
    if (!origin) continue;
    const key = `${origin.run.agent}\n${origin.model}`;
    if (!writers.has(key))
      writers.set(key, { agent: origin.run.agent, model: origin.model, added: 0, removed: 0, possible: 0 });
    writers.get(key)![kind === "possible" ? "possible" : sign === "+" ? "added" : "removed"]++;
  }
}

const WAIVE = "`runproof waive COMMIT --reason TEXT`";

function* findingsOf({ credited, record }: JudgedCommit, policy: Policy): Iterable<RuleFinding> {
  const { statements, waivers, rejected, stale, objections } = record;
  for (const { name, errors } of rejected.filter(({ intact }) => !intact)) {
    const message = `the statement ${name} was edited (${errors[0]!.message}). Its key's holder removes it with \`runproof push --withdraw COMMIT\``;
    yield refused("statements", message);
  }
  const gap =
    statements.length === 0
      ? whyUncovered(rejected)
      : stale.length > 0 &&
        `the policy's ${stale.join(", ")} changed after the statement was made. The author runs \`runproof push\``;
  const [waiver] = waivers;
  if (gap && waiver)
    yield noted("statements", `waived by ${nameOfSigner(waiver.signer)}: ${quoted(waiver.waiver.reason)}`);
  else if (gap) yield refused("statements", gap);
  else if (statements.at(-1)!.statement.unread_logs > 0)
    yield noted(
      "statements",
      `${counted(statements.at(-1)!.statement.unread_logs, "log")} on the author's machine could not be read`,
    );

  for (const objection of objections) {
    // The commit's own refusal has said so already.
    if (objection.event === 0 && stale.includes(objection.rule) && !waiver) continue;
    const { rule, run_id: run, event } = objection;
    const lifted = waiverOf(objection, record, policy);
    const who = policy.self_waive ? "A trusted key" : "Another trusted key";
    const finding = lifted
      ? noted(rule, `${wordsFor(objection)}. Waived by ${nameOfSigner(lifted.signer)}: ${quoted(lifted.waiver.reason)}`)
      : refused(rule, `${wordsFor(objection)}. ${who} can accept that with ${WAIVE}`);
    const files = rule === "unaccounted" ? unrecordedFilesIn(credited) : undefined;
    yield { ...finding, events: event > 0 ? [event] : [], run: run || undefined, files };
  }
}

export const unrecordedFilesIn = ({ files }: CreditedCommit): string[] =>
  files
    .filter(({ lines, rest }) => [...lines, rest].some((one) => one?.class === "unrecorded"))
    .map(({ diff }) => diff.path);

function wordsFor({ rule, run_id, event }: Objection): string {
  if (event > 0) return `these lines come from a session that broke the rule, or left it undecided, in ${run_id}`;
  if (run_id)
    return `the session of ${run_id} was not held to the rule as it is now. Its author runs \`runproof push\``;
  return rule === "log"
    ? "cannot be decided: a log on the author's machine could not be read"
    : "no recorded run wrote some lines";
}

function whyUncovered(rejected: Checked[]): string {
  const { signer } = rejected.findLast(({ statement }) => statement) ?? {};
  if (!signer)
    return `no trusted statement. The author runs \`runproof push\`, or a trusted key accepts it with ${WAIVE}`;
  const standing =
    signer.trust === "revoked" ? "is revoked" : signer.retired ? "is retired" : "the base does not trust";
  return `stated only by the key ${signer.fingerprint}, which ${standing}. A teammate whose key is trusted accepts it with ${WAIVE}`;
}

/** A statement has a check's command only as a hash, which the policy's own tests are told by. */
async function judgeTip(clone: Clone, tip: string, published: Published, policy: Policy): Promise<RuleFinding[]> {
  const [tree, tests] = [await signedTreeOf(clone, tip), testsOf(policy)];
  const statements = (await published.statements("tree", tree)).filter(({ signer }) => mayVouch(signer, policy));
  const runs = new Map(statements.flatMap(({ statement }) => statement.checked).map((run) => [run.run_id, run]));
  const checks = [...runs.values()]
    .sort((a, b) => (a.ended_at ?? a.started_at).localeCompare(b.ended_at ?? b.started_at))
    .flatMap(({ run_id, checks }) =>
      checks.map(({ event, command, exit_code, tree, at_top, strict }): CheckFacts => {
        const text = tests.find((test) => hashOfCommand(test) === command) ?? command;
        return {
          command: text,
          exitCode: exit_code,
          tree,
          folder: at_top ? "" : "a subfolder",
          strict,
          seq: event,
          proof: run_id,
        };
      }),
    );
  const wanted = { tree, folders: [""], tests, flaky: policy.flaky, byStatement: true };
  return judgeChecks(checks, wanted).map(({ proof, ...finding }) => ({ ...finding, run: proof }));
}
