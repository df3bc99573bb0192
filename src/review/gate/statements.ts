// The gate on statements: does a trusted one cover each commit, and did the sessions behind its lines keep the policy?
import type { LineCounts, StatedRun } from "../../format/statement.ts";
import type { Clone } from "../../git/clone.ts";
import { signedTreeOf } from "../../git/commits.ts";
import { counted } from "../../lib/counted.ts";
import { UsageError } from "../../lib/errors.ts";
import { attribute, type CreditedCommit } from "../attribution/attribute.ts";
import { hashOfCommand } from "../attribution/stated-run.ts";
import type { Published } from "../statements/published.ts";
import { countsOf } from "../statements/stated-commit.ts";
import { statedEvidence } from "../statements/stated-evidence.ts";
import { type CheckFacts, judgeChecks, testsOf } from "./checks.ts";
import { type CommitRecord, mayVouch, nameOfSigner, recordOf } from "./commit-record.ts";
import { held, noted, type RuleFinding, refused, shortId, withRemedy } from "./finding.ts";
import type { GateResult } from "./gate.ts";
import type { Policy } from "./policy.ts";
import { commitsToJudge, TOO_SHALLOW } from "./range.ts";
import { sessionRulesOf } from "./session.ts";
import { type Commands, CommitFindings, commandsFor } from "./statement-findings.ts";

export interface GatedCommit {
  commit: string;
  subject: string;
  author: string;
  /** `none` is a commit that no trusted statement covers, and `empty` one that changes nothing itself. */
  record: "stated" | "waived" | "exempt" | "none" | "empty";
  signer?: string;
  added: LineCounts;
  removed: LineCounts;
}

/** How many lines one agent and model is credited with. */
type Writer = { agent: string; model?: string; added: number; removed: number; possible: number };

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
  const commits = await commitsToJudge(clone, revisions);
  if (!commits) throw new UsageError(TOO_SHALLOW);
  for await (const credited of attribute(clone, commits, statedEvidence(published)))
    yield { credited, record: await recordOf(credited, published, policy) };
}

const TAMPERED = withRemedy(
  refused(
    "statements",
    "a statement in a trusted key's ref was edited or damaged, and may have been about these lines",
  ),
  "That key's holder removes it with `runproof push --withdraw`",
);

/** The ids of commits. The `exempt` ones need no statement, as when the forge vouches that a bot made them. */
export type GatedRange = {
  base: string;
  tip: string;
  exempt?: string[];
  /** The base is not the default branch, so advice must name it. */
  isOtherBase?: boolean;
  /** The remote that advice must name, if it is not the usual one. */
  remote?: string;
};

export async function gateStatements(
  clone: Clone,
  { base, tip, exempt = [], isOtherBase, remote }: GatedRange,
  published: Published,
  policy: Policy,
): Promise<StatementsResult> {
  const commits: GatedCommit[] = [];
  const writers = new Map<string, Writer>();
  const runs = new Map<string, StatedRun>();
  const commands = commandsFor(isOtherBase ? base : undefined, remote);
  const findings = new CommitFindings(policy, commands);
  for await (const judged of judgeCommits(clone, [tip, `^${base}`], published, policy)) {
    const gated = describe(judged, exempt);
    commits.push(gated);

    for (const run of [...judged.record.sessions.values()].flatMap((session) => session.runs))
      runs.set(run.run_id, run);
    addWriters(writers, judged.credited, runs);
    if (gated.record !== "empty") findings.add(judged.credited, judged.record, gated.record === "exempt");
  }
  const changing = commits.filter(({ record }) => record !== "empty");
  const all = findings.all(`${shortId(base)}..${shortId(tip)}`);
  if (commits.length === 0)
    all.push(noted("statements", `the base has ${shortId(tip)} already, so no commit was judged`));
  else if (!all.some(({ rule, outcome }) => rule === "statements" && outcome === "refused")) {
    all.unshift(held("statements", coverageOf(changing)));
    for (const { rule } of sessionRulesOf(policy))
      if (!all.some((one) => one.rule === rule)) all.push(held(rule, howItHeld(rule, runs.size)));
  }
  // A bot runs no recorder, so it can seal no check.
  const isAllExempt = changing.length > 0 && changing.every(({ record }) => record === "exempt");
  if (isAllExempt && testsOf(policy).length > 0) all.push(noted("tests", "not asked, since every commit is exempt"));
  all.push(...(await judgeTip(clone, tip, published, isAllExempt ? { ...policy, tests: [] } : policy, commands)));
  // An edit can also part a statement from the lines that it spoke of, so that no commit above leads to it.
  const tampered = (await published.tampered()).filter((name) => !all.some(({ message }) => message.includes(name)));
  if (changing.length > 0 && tampered.length > 0) all.push({ ...TAMPERED, files: tampered });
  if (published.junk.length > 0)
    all.push({
      ...noted("statements", "some files among the statements cannot be read as one"),
      files: published.junk,
    });
  return {
    passed: all.every(({ outcome }) => outcome !== "refused"),
    proofs: [],
    commits,
    writers: [...writers.values()].sort((a, b) => b.added - a.added),
    runs: [...runs.values()],
    findings: all,
  };
}

/** For commits none of which is refused for lack of a statement. */
function coverageOf(commits: GatedCommit[]): string {
  const count = (kind: GatedCommit["record"]): number => commits.filter(({ record }) => record === kind).length;
  if (count("stated") === commits.length)
    return `trusted statements cover ${commits.length} of ${counted(commits.length, "commit")}`;
  const parts = [
    count("stated") > 0 && `${counted(count("stated"), "commit has", "commits have")} a trusted statement`,
    count("waived") > 0 && `${counted(count("waived"), "commit has", "commits have")} a waiver`,
    count("exempt") > 0 && `${counted(count("exempt"), "commit is", "commits are")} exempt`,
  ];
  return parts.filter(Boolean).join(", and ");
}

function howItHeld(rule: string, runs: number): string {
  if (runs === 0) return "no recorded session wrote these lines, so there was none to judge";
  return rule === "log"
    ? "the log of each session that wrote these lines is complete"
    : "each session that wrote these lines kept this rule of the policy";
}

function describe({ credited, record }: JudgedCommit, exempt: string[]): GatedCommit {
  const { id, subject, author } = credited.commit;
  const { signer } = record.statements.at(-1) ?? record.waivers[0] ?? {};
  const otherwise = signer ? "waived" : exempt.includes(id) ? "exempt" : "none";
  return {
    commit: id,
    subject,
    author,
    record: credited.files.length === 0 ? "empty" : record.statements.length > 0 ? "stated" : otherwise,
    signer: signer && nameOfSigner(signer),
    added: countsOf(credited, "+"),
    removed: countsOf(credited, "-"),
  };
}

function addWriters(writers: Map<string, Writer>, { files }: CreditedCommit, runs: Map<string, StatedRun>): void {
  for (const { class: kind, origin, sign } of files.flatMap(({ lines }) => lines)) {
    if (!origin) continue;
    // A statement names no model for a command, so it is known only if the run had just one.
    const { models = [] } = runs.get(origin.run.runId) ?? {};
    const [agent, model] = [origin.run.agent, origin.model ?? (models.length === 1 ? models[0] : undefined)];
    const key = `${agent}\n${model}`;
    if (!writers.has(key)) writers.set(key, { agent, model, added: 0, removed: 0, possible: 0 });
    writers.get(key)![kind === "possible" ? "possible" : sign === "+" ? "added" : "removed"]++;
  }
}

/** A statement has a check's command only as a hash, which the policy's own tests are told by. */
export async function judgeTip(
  clone: Clone,
  tip: string,
  published: Published,
  policy: Policy,
  commands: Commands,
): Promise<RuleFinding[]> {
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
          isHashed: !tests.includes(text),
          exitCode: exit_code,
          tree,
          folder: at_top ? "" : undefined,
          strict,
          seq: event,
          proof: run_id,
        };
      }),
    );
  const ofTip = (await published.check("commit", tip)).filter(({ statement }) => statement);
  const needsTeammate = ofTip.length > 0 && !ofTip.some(({ valid, signer }) => valid && mayVouch(signer!, policy));
  const byStatement = { push: commands.push, needsTeammate };
  const wanted = { tree, folders: [""], tests, flaky: policy.flaky, byStatement };
  const damaged = (await published.check("tree", tree)).filter(({ intact }) => !intact);
  const remedy = `Its key's holder removes it with \`${commands.withdraw(shortId(tip))}\``;
  return [
    ...damaged.map(({ name }) => withRemedy(refused("checks", `the statement ${name} was edited or damaged`), remedy)),
    ...(await judgeChecks(checks, wanted)).map(({ proof, ...finding }) => ({ ...finding, run: proof })),
  ];
}
