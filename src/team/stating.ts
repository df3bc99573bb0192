// Signs statements of this user's commits, and leaves them to be sent.
import type { Signer } from "../format/signer.ts";
import type { StatedCommit, StatedRun, Statement } from "../format/statement.ts";
import { now } from "../format/time.ts";
import type { Clone } from "../git/clone.ts";
import { signedTreeOf } from "../git/commits.ts";
import { type CommitFacts, commitsIn, isCutOff, unpushedIn } from "../git/history.ts";
import { UsageError } from "../lib/errors.ts";
import { attribute, type CreditedFile } from "../review/attribution/attribute.ts";
import { REACH_MS } from "../review/attribution/past.ts";
import type { RecordedEvidence } from "../review/attribution/recorded-evidence.ts";
import { type SessionFinding, sessionRulesOf } from "../review/gate/session.ts";
import { type SessionJudge, signed, stateSessions } from "../review/statements/compose.ts";
import { learnerOf } from "../review/statements/secret-lines.ts";
import { stateCommit } from "../review/statements/stated-commit.ts";
import { Masker } from "../seal/masking/masker.ts";
import { askersOf, withAskers } from "./asker.ts";
import type { UnreadLog } from "./catalog.ts";
import type { LocalRuns } from "./local-runs.ts";
import { verifyIntact } from "./proof-runs.ts";
import type { Remote } from "./remote.ts";

const COMMITS_IN_ONE = 200;

export interface Work {
  /** The ids of the branches' last commits. */
  tips: string[];
  /** What names all the commits to state. */
  revisions: string[];
  /** Whether to work out again the commits whose statements seem up to date. */
  afresh: boolean;
  /** Whether what is signed is kept to be sent. */
  keep: boolean;
  /** Whether to state too the commits of other authors that have lines of a session here which broke the policy. */
  anyAuthor?: boolean;
}

export interface Stated {
  /** Those that got a new statement, and how many of the commits are this user's in all. */
  commits: StatedCommit[];
  own: number;
  /** The commits by other authors, which their own machines must state. */
  others: CommitFacts[];
  /** The commits of each new statement, by the name of its file. */
  files: Map<string, string[]>;
  /** All the commits that were looked at. */
  seen: string[];
  findings: SessionFinding[];
  /** The logs that could not be read, and may have had a part in these commits. */
  unread: UnreadLog[];
  /** The stated runs whose logs may have been written from inside a shield, and which are credited with no line. */
  innerRuns: string[];
  /** The files that seem to hold a secret, which keeps their commits' fingerprints out. */
  secretFiles: string[];
  /** The proofs that these commits take to the remote. */
  committedProofs: string[];
}

export async function state(
  clone: Clone,
  remote: Remote,
  local: LocalRuns,
  signer: Signer,
  work: Work,
): Promise<Stated> {
  const files: Stated["files"] = new Map();
  const [all, unpushed, email] = await Promise.all([
    commitsIn(clone, work.revisions, ["--topo-order", "--reverse"]),
    unpushedIn(clone, work.revisions, remote.name),
    clone.userEmail(),
  ]);
  const isOwn = (commit: CommitFacts): boolean => commit.email.toLowerCase() === email?.toLowerCase();
  const own = all.filter(isOwn);
  const candidates = work.anyAuthor ? all : own;
  for (const commit of candidates)
    if (await isCutOff(clone, commit))
      throw new UsageError("this clone is too shallow to show what the commits change. Run: git fetch --unshallow");
  const since = candidates.reduce((least, { authoredAt }) => Math.min(least, authoredAt), Date.now()) - REACH_MS;
  const evidence = local.evidence(since);
  const unread = local.unread.filter(({ writtenAt }) => writtenAt >= since);
  const findings = new Map<string, SessionFinding[]>();
  const judge: SessionJudge = async (runs) =>
    findings.set(runs[0]!.runId, await local.judge(runs, remote.policy, remote.trust)).get(runs[0]!.runId)!;
  const frame = { rules: sessionRulesOf(remote.policy), unread_logs: unread.length };
  const said = new OwnStatements(remote, signer, evidence, judge, frame);

  const due: CommitFacts[] = [];
  for (const commit of candidates) if (work.afresh || !(await said.isCurrent(commit.id))) due.push(commit);
  const masker = new Masker(process.env);
  const hasFindings = async (commit: StatedCommit): Promise<boolean> =>
    (await stateSessions([commit], evidence, judge)).some((session) => session.findings.length > 0);
  for (const { file, unmasked } of due.length > 0 ? evidence.runsHere(since) : [])
    if (unmasked) await verifyIntact(file, learnerOf(masker));
  const commits: StatedCommit[] = [];
  const [secretFiles, committedProofs] = [new Set<string>(), new Set<string>()];
  for await (const credited of attribute(clone, due, evidence)) {
    const isOnRemote = !unpushed.has(credited.commit.id);
    const byLines = await stateCommit(clone, credited, masker, isOnRemote, (path) => secretFiles.add(path));
    for (const file of credited.files) if (!isOnRemote && addsProof(file)) committedProofs.add(file.diff.path);
    const commit = withAskers(byLines, await said.askersOf(byLines.id), evidence.sessions);
    if (!isOwn(credited.commit) && !(await hasFindings({ ...commit, possible: [] }))) continue;
    if (credited.files.length > 0 && !(await said.isCurrent(commit.id, commit)))
      commits.push(withAskers(commit, local.askedBy ? [local.askedBy] : [], evidence.sessions));
  }

  const runs: StatedRun[] = [];
  // However a last commit gets its statement, its failed checks go along. Otherwise a withdrawal could shed them.
  const parents = new Set(all.flatMap((commit) => commit.parents));
  const tips = work.tips.length > 0 ? work.tips : commits.map(({ id }) => id).filter((id) => !parents.has(id));
  let checked = await said.newChecks(await Promise.all(tips.map((tip) => signedTreeOf(clone, tip))));
  if (work.tips.length === 0) checked = checked.filter(({ checks }) => checks.some(({ exit_code }) => exit_code !== 0));
  for (let from = 0; from < commits.length || checked.length > 0; from += COMMITS_IN_ONE) {
    const part = commits.slice(from, from + COMMITS_IN_ONE);
    const statement = {
      signed_at: now(),
      ...frame,
      commits: part,
      sessions: await stateSessions(part, evidence, judge),
      checked,
    };
    runs.push(...statement.sessions.flatMap((session) => session.runs));
    const subjects = [...part.map(({ id }) => id), ...(checked.length > 0 ? tips : [])];
    const bytes = await signed(statement, subjects, signer);
    const file = work.keep ? await remote.unsent.add(bytes) : { name: "unsent", bytes };
    remote.published.add(file);
    if (part.length > 0)
      files.set(
        file.name,
        part.map(({ id }) => id),
      );
    checked = [];
  }
  return {
    commits,
    files,
    seen: all.map(({ id }) => id),
    own: own.length,
    others: all.filter((commit) => !isOwn(commit)),
    findings: [...findings.values()].flat(),
    unread,
    innerRuns: [...new Set(runs.flatMap(({ run_id, inner }) => (inner ? run_id : [])))],
    secretFiles: [...secretFiles],
    committedProofs: [...committedProofs],
  };
}

/** Whatever its name, a proof's first member says what it is. */
const addsProof = ({ lines }: CreditedFile): boolean =>
  /^\{\s*"schema_version":\s*"runproof\//.test(
    lines
      .slice(0, 2)
      .map(({ sign, text }) => (sign === "+" ? text : "-"))
      .join(""),
  );

const isSame = (a: unknown, b: unknown): boolean => JSON.stringify(a) === JSON.stringify(b);

/** What this key has told the remote already. */
class OwnStatements {
  readonly #remote: Remote;
  readonly #key: string;
  readonly #evidence: RecordedEvidence;
  readonly #judge: SessionJudge;
  readonly #frame: Pick<Statement, "rules" | "unread_logs">;

  constructor(
    remote: Remote,
    signer: Signer,
    evidence: RecordedEvidence,
    judge: SessionJudge,
    frame: Pick<Statement, "rules" | "unread_logs">,
  ) {
    this.#remote = remote;
    this.#key = signer.publicKey;
    this.#evidence = evidence;
    this.#judge = judge;
    this.#frame = frame;
  }

  /** Whether the commit's latest statement under these rules has its sessions as they are now, and says `fresh`. */
  async isCurrent(id: string, fresh?: StatedCommit): Promise<boolean> {
    const own = await this.#remote.published.signedBy(this.#key, "commit", id);
    const statement = own.findLast(({ rules }) => isSame(rules, this.#frame.rules));
    const commit = statement?.commits.find((one) => one.id === id);
    if (!statement || !commit?.change || (fresh && !isSame(commit, fresh))) return false;
    if (statement.unread_logs > this.#frame.unread_logs) return false;
    // Another machine with this key may have stated it, from runs that are not here.
    const isHere = ({ run_id }: { run_id: string }): boolean => this.#evidence.sessions.sessionOf(run_id) !== undefined;
    const here = { ...commit, agent: commit.agent.filter(isHere), possible: commit.possible.filter(isHere) };
    const sessions = await stateSessions([here], this.#evidence, this.#judge);
    return sessions.every((session) => statement.sessions.some((one) => isSame(one, session)));
  }

  /** They stay named in each later statement, which can then tell the gate what they went on to do. */
  async askersOf(id: string): Promise<string[]> {
    const own = await this.#remote.published.signedBy(this.#key, "commit", id);
    return own.flatMap(({ commits }) => commits.filter((one) => one.id === id)).flatMap(askersOf);
  }

  /** The runs here that checked one of these trees. */
  async newChecks(trees: string[]): Promise<StatedRun[]> {
    const known = new Set(
      (await this.#remote.published.signedBy(this.#key, "tree", ...trees)).flatMap(({ checked }) =>
        checked.map(({ run_id }) => run_id),
      ),
    );
    return this.#evidence.sessions.heads
      .filter(({ runId, checked }) => !known.has(runId) && checked.some((tree) => trees.includes(tree)))
      .map((head) => this.#evidence.stated(head));
  }
}
