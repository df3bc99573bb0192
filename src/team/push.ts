// What happens at a push: seal, attribute, sign, send, and say what the gate will.
import type { Signer } from "../format/signer.ts";
import type { Clone } from "../git/clone.ts";
import type { CommitFacts } from "../git/history.ts";
import { textOf } from "../git/process.ts";
import { reasonOf } from "../lib/errors.ts";
import { isProofPath } from "../review/gate/code.ts";
import type { Policy } from "../review/gate/policy.ts";
import { sessionRulesOf } from "../review/gate/session.ts";
import type { StatementsResult } from "../review/gate/statements.ts";
import { signingKey } from "../store/own-key.ts";
import { Awaited } from "./awaited.ts";
import { type FailedCheck, failedChecksIn } from "./failed-checks.ts";
import type { PushedBranch } from "./hook/pushing.ts";
import { gateBranch } from "./judge-branch.ts";
import { type OutdatedSession, outdatedSessions } from "./late-findings.ts";
import { type LocalRuns, openLocalRuns } from "./local-runs.ts";
import { openRemote, type PushTarget, type Remote, type Standing, standingOf, unusualRemote } from "./remote.ts";
import type { Sending } from "./statement-files.ts";
import { type Stated, state } from "./stating.ts";
import { policyAt, TRUST_PATH } from "./team-files.ts";

/** Past this many commits or branches, the gate is left to CI. */
const MOST_FORESEEN = { commits: 200, branches: 5 };

export interface PushRequest {
  to: PushTarget;
  /** A revision to go by in place of the default branch. */
  base?: string;
  branches: PushedBranch[];
  /** More commits that are pushed with their history. */
  tagged?: string[];
  /** What names the commits to state. By default, they are the pushed ones that the default branch lacks. */
  revisions?: string[];
  /** Whether to work out again the commits whose statements seem up to date. */
  afresh: boolean;
  /** `hold` leaves what is signed to be sent later, and `try` keeps nothing. */
  delivery: "send" | "hold" | "try";
  /** The process id of the `git push` whose hook this is. */
  pid?: number;
  /** The run from inside whose shield it was asked for. */
  askedBy?: string;
  warn(message: string): void;
}

export type Verdict = { branch: string; tip: string; result: StatementsResult };

/** What was put right of earlier pushes. */
export interface Mended {
  /** The commits that the remote never took, whose statements are withdrawn. */
  withdrawn: string[];
  /** The sessions that are stated again, each with its unmerged commits. */
  restated: OutdatedSession[];
}

export interface Pushed extends Stated, Mended, Sending {
  remote: Remote;
  /** What the default branch says of this machine's key. */
  standing: Standing;
  /** The commits by other authors that no one has stated or waived for this remote. */
  unstated: CommitFacts[];
  /** If the gate lacks a check of the commit that is checked out, the files that differ from it. */
  uncommitted: string[];
  failedProofs: LocalRuns["faults"];
  /** What the gate will say of each branch once all is sent. None if that is left to CI. */
  verdicts: Verdict[];
  failedChecks: FailedCheck[];
  /** The name of the default branch, looked up only for a key that it lacks. */
  defaultBranch?: string;
  /** The default branch, if it is among these and gets its first trust file. */
  turnsOn?: string;
}

export async function push(clone: Clone, request: PushRequest): Promise<Pushed> {
  const { branches, tagged = [], afresh, delivery, warn } = request;
  const tips = [...new Set(branches.map(({ tip }) => tip))];
  const signer = await signingKey();
  const [remote, local] = await Promise.all([
    openRemote(clone, request.to, { base: request.base, tip: tips[0] ?? tagged[0] }),
    openLocalRuns(clone, warn, request.askedBy),
  ]);
  const { base, published, policy, unsent } = remote;
  const revisions = request.revisions ?? [...tips, ...new Set(tagged), ...(base ? [`^${base}`] : [])];
  const work = { tips, revisions, afresh, keep: delivery !== "try" };
  const besides: Stated[] = [];
  for (const [other, users] of await otherPolicies(clone, remote, tips)) {
    const theirs = { ...work, tips: [], revisions: request.revisions ?? [...users, ...(base ? [`^${base}`] : [])] };
    besides.push(await state(clone, { ...remote, policy: other }, local, signer, theirs));
  }
  const stated = await state(clone, remote, local, signer, work);
  const files = new Map([...besides, stated].flatMap(({ files }) => [...files]));
  const mended = await mend(clone, remote, local, signer, request, { ...stated, files });

  const standing = standingOf(signer.publicKey, remote);
  const isFew = stated.own + stated.others.length <= MOST_FORESEEN.commits && tips.length <= MOST_FORESEEN.branches;
  const forAdvice = { isOtherBase: base !== remote.main, remote: unusualRemote(remote) };
  const foresee = async ({ name, tip }: PushedBranch): Promise<Verdict> => ({
    branch: name,
    tip,
    result: await gateBranch(clone, { base: base!, tip, ...forAdvice }, published, policy),
  });
  const [sending, ...verdicts] = await Promise.all([
    delivery === "send" ? unsent.send() : { sent: 0, waiting: unsent.files().length },
    ...(standing !== "no keys" && isFew ? branches : []).map(foresee),
  ]);
  const unstated = await unstatedAmong(stated.others, remote, verdicts);
  const lacksTests = verdicts.some(({ result }) =>
    result.findings.some(({ rule, outcome }) => rule === "tests" && outcome === "refused"),
  );
  const uncommitted =
    lacksTests && clone.top && tips.includes((await clone.find("HEAD"))!) ? await uncommittedFiles(clone) : [];
  return {
    ...stated,
    ...mended,
    ...sending,
    remote,
    standing,
    uncommitted,
    unstated,
    failedProofs: local.faults,
    verdicts,
    failedChecks: await failedChecksIn(
      verdicts.flatMap(({ result }) => result.findings),
      local,
    ),
    defaultBranch: standing === "unlisted" ? await clone.defaultBranch(remote.main) : undefined,
    turnsOn: standing === "no keys" ? await branchTurningOn(clone, remote, branches) : undefined,
  };
}

/** An empty remote does not say which branch is its default, so the usual names are taken to be. */
async function branchTurningOn(clone: Clone, { name, main }: Remote, branches: PushedBranch[]) {
  const known = main && (await clone.defaultBranch(main));
  const isDefault = (branch: string): boolean =>
    known ? known === `${name}/${branch}` : /^(main|master)$/.test(branch);
  const pushed = branches.find((branch) => isDefault(branch.name));
  return pushed && (await clone.textAt(pushed.tip, TRUST_PATH)) !== undefined ? pushed.name : undefined;
}

/**
 * The policies with other rules on sessions that these tips may be judged by, each with its tips. A branch that is cut
 * from a release branch has that branch's policy.
 */
async function otherPolicies(clone: Clone, { policy, main, base }: Remote, tips: string[]) {
  const rulesOf = (one: Policy): string => JSON.stringify(sessionRulesOf(one));
  const others = new Map<string, [Policy, string[]]>();
  for (const tip of tips) {
    for (const holder of main && main !== base ? [tip, main] : [tip]) {
      const other = (await policyAt(clone, holder)) ?? {};
      const rules = rulesOf(other);
      if (rules !== "[]" && rules !== rulesOf(policy))
        others.set(rules, [other, [...(others.get(rules)?.[1] ?? []), tip]]);
    }
  }
  return others.values();
}

/** A check is of the files as they are, so these keep it from counting for the commit. */
async function uncommittedFiles(clone: Clone): Promise<string[]> {
  const listed = await clone.git(["--no-optional-locks", "status", "--porcelain", "-z", "-uall", "--no-renames"]);
  const paths = textOf(listed)
    .split("\0")
    .slice(0, -1)
    .map((entry) => entry.slice(3));
  return paths.filter((path) => !isProofPath(path));
}

/** For a `git push` that has no commit to state. It goes by the statements as last fetched. */
export async function pushNothing(clone: Clone, request: PushRequest): Promise<Mended & Sending> {
  const [remote, local, signer] = await Promise.all([
    openRemote(clone, request.to, { offline: true }),
    openLocalRuns(clone, request.warn, request.askedBy),
    signingKey(),
  ]);
  const mended = await mend(clone, remote, local, signer, request, { files: new Map(), seen: [] });
  return { ...mended, ...(await remote.unsent.send()) };
}

async function mend(
  clone: Clone,
  remote: Remote,
  local: LocalRuns,
  signer: Signer,
  { delivery, pid, warn }: PushRequest,
  { files, seen }: Pick<Stated, "files" | "seen">,
): Promise<Mended> {
  const mended: Mended = { withdrawn: [], restated: [] };
  if (delivery !== "send") return mended;
  if (pid !== undefined) {
    const awaited = new Awaited(clone, remote, signer.publicKey);
    await awaited.withdraw(seen, pid).then(
      (commits) => mended.withdrawn.push(...commits),
      (error) => warn(`the statement of a rejected push could not be withdrawn (${reasonOf(error)})`),
    );
    for (const [name, commits] of files) awaited.add(name, commits, pid);
  }
  for (const session of await outdatedSessions(clone, remote, local, signer.publicKey)) {
    const kept = session.commits.filter((id) => !mended.withdrawn.includes(id));
    const unmerged = kept.length > 0 && remote.base ? await clone.git(["rev-list", ...kept, `^${remote.base}`]) : kept;
    const revisions = kept.filter((id) => unmerged.includes(id)).map((id) => `${id}^!`);
    if (revisions.length === 0) continue;
    const { commits } = await state(clone, remote, local, signer, { tips: [], revisions, afresh: false, keep: true });
    if (commits.length > 0) mended.restated.push({ ...session, commits: commits.map(({ id }) => id) });
  }
  return mended;
}

/** The gate knows a commit by its change too, so its word counts where there is one. */
async function unstatedAmong(commits: CommitFacts[], remote: Remote, verdicts: Verdict[]): Promise<CommitFacts[]> {
  const records = new Map(verdicts.flatMap(({ result }) => result.commits.map((one) => [one.commit, one.record])));
  const unstated: CommitFacts[] = [];
  for (const commit of commits) {
    const record = records.get(commit.id);
    const isKnown = async () => commit.parents.length > 1 || (await remote.published.check("commit", commit.id))[0];
    if (record ? record === "none" : !(await isKnown())) unstated.push(commit);
  }
  return unstated;
}
