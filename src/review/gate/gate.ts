// Which proofs speak for a commit, and whether they hold the policy.

import type { Commit, Repository } from "../../git/commits.ts";
import { counted } from "../../lib/counted.ts";
import { UsageError } from "../../lib/errors.ts";
import { runAround } from "../../verify/result.ts";
import { aboutWrittenFiles, type CheckFacts, checkCommand, judgeChecks, recordersChecks, testsOf } from "./checks.ts";
import { codeDifferences, SignedTrees } from "./code.ts";
import { judgeContinuations, withEarlierParts } from "./continuations.ts";
import { type ExaminedProof, examine, type FileVerifier } from "./examination.ts";
import { held, quoted, type RuleFinding, refused } from "./finding.ts";
import { differences } from "./landmarks.ts";
import type { Policy } from "./policy.ts";
import {
  acceptedPaths,
  hasCodeOf,
  isAccepted,
  type ProofInCommit,
  placesIn,
  projectOf,
  refuseImpostors,
} from "./proof-files.ts";

interface GatedCode {
  repository: Repository;
  revision: string;
  base: string | undefined;
}

export interface GateResult {
  passed: boolean;
  /** The proofs that were judged. */
  proofs: {
    file: string;
    proofHash?: string;
    grade?: string;
    isolated?: boolean;
    shielded?: boolean;
    inside?: string;
    maybeInside?: string;
  }[];
  findings: RuleFinding[];
}

/** Without `code`, every proof must hold the whole policy. */
export async function gate(
  files: string[],
  policy: Policy,
  verify: FileVerifier,
  code?: GatedCode,
): Promise<GateResult> {
  if (policy.unaccounted === "refuse" && code?.base === undefined)
    throw new UsageError("the policy has `unaccounted: refuse`, which needs --tree and --base");
  if (code) return gateCommit(files, policy, verify, code);
  const runs: ExaminedProof[] = [];
  for (const file of files) runs.push(await examine(file, policy, verify));
  const inOrder = runs.toSorted(byEnd);
  const findings: RuleFinding[] = [];
  for (const run of runs) {
    const rerun = rerunOf(run, inOrder);
    findings.push(...about(run, await run.conduct(undefined, rerun)));
    if (run.isInner) findings.push(...about(run, await judgeOwnTree(run, inOrder, { flaky: policy.flaky })));
    else if (run.valid && !rerun)
      findings.push(...about(run, [...run.status, ...(await judgeOwnTree(run, inOrder, policy))]));
    else if (rerun && run === lastAgentRun(inOrder)) findings.push(...about(run, run.status));
  }
  findings.push(...(await judgeContinuations(runs, policy)));
  if (runs.length > 0 && runs.every(({ isInner }) => isInner)) findings.push(NONE_VOUCHES);
  return resultOf(runs, findings);
}

const NONE_VOUCHES = refused("proof", "every proof may have been made inside a recorded run. Give that run's own");

/** With no commit, a run is held to the tree that it ended on. Checks of that tree count from any proof. */
async function judgeOwnTree(run: ExaminedProof, runs: ExaminedProof[], policy: Policy): Promise<RuleFinding[]> {
  const { start, end, withheld, checks, lastSeq } = run.landmarks;
  const wanted = { tests: testsOf(policy), flaky: policy.flaky };
  if (end) {
    const known = runs.flatMap((one) => checksOf(one).filter(({ tree }) => one === run || tree === end.tree));
    return judgeChecks(known, { ...wanted, tree: end.tree, folders: [end.folder] });
  }
  if (run.intact!.header.status === "running" || start || withheld || checks.some(({ tree }) => tree)) {
    const isAsked = wanted.tests.length > 0 || checks.some(({ exitCode }) => exitCode !== 0);
    return isAsked ? [refused("tests", "cannot be decided: the final tree is not in the proof", lastSeq)] : [];
  }
  // Outside a repository there are no trees to compare, so only the last check is known to be of the final files.
  const known = checksOf(run).map((check) =>
    check.seq === checks.at(-1)!.seq ? { ...check, tree: "final", folder: "" } : check,
  );
  return judgeChecks(known, { ...wanted, tree: "final", folders: [""] });
}

async function gateCommit(files: string[], policy: Policy, verify: FileVerifier, code: GatedCode): Promise<GateResult> {
  const { repository } = code;
  const commit = await commitOf(repository, code.revision);
  const base = code.base === undefined ? undefined : await commitOf(repository, code.base);
  const merged = new Set(base?.files.values());
  const places = placesIn(commit);
  const accounting = base && new (await import("./accounting.ts")).Accounting();
  const read = accounting?.noting(verify) ?? verify;
  const all: ProofInCommit[] = [];
  const skipped: string[] = [];
  for (const file of files) {
    const blob = await repository.blobOf(file);
    if (merged.has(blob)) skipped.push(file);
    else all.push({ ...(await examine(file, policy, read)), blob, paths: places.get(blob) ?? [] });
  }
  const runs = all.sort(byEnd).filter(({ isInner }) => !isInner);

  const trees = new SignedTrees(repository);
  const matching: ProofInCommit[] = [];
  /** The signed trees that have the commit's code. They differ only in which proofs they hold. */
  const ofCommit = new Set<string | undefined>();
  for (const run of runs.filter(({ intact }) => intact)) {
    const { end, checked } = run.landmarks;
    for (const snapshot of end ? [...checked, end] : checked)
      if (await hasCodeOf(commit, snapshot, { run, runs, trees })) ofCommit.add(snapshot.tree);
    if (end && ofCommit.has(end.tree)) matching.push(run);
  }
  const finals = matching.filter(({ valid }) => valid);
  for (const { valid, landmarks } of runs) if (valid) await trees.follow(landmarks);

  // Without a base, a proof of other code may be of work that was merged long ago, so it is not judged.
  const latest = finals.length > 0 ? finals : matching.length > 0 ? matching : runs.slice(-1);
  const own = base ? runs : withEarlierParts(latest, runs);
  const isOfEarlierWork = ({ intact }: ExaminedProof): boolean =>
    runs.some((run) => !own.includes(run) && run.intact?.header.run_id === runAround(intact!));
  const judged = all.filter((run) => (run.isInner ? !isOfEarlierWork(run) : own.includes(run)));
  const findings: RuleFinding[] = [];
  for (const run of judged) findings.push(...about(run, await run.conduct(trees, rerunOf(run, runs))));
  findings.push(...(await judgeContinuations(judged, policy, { files: skipped, verify })));
  if (runs.length === 0 && all.length > 0) return resultOf(judged, [...findings, NONE_VOUCHES]);
  const tests = testsOf(policy);
  if (matching.length === 0) {
    findings.push(await mismatch(commit, runs, trees));
    const advice = `${aboutWrittenFiles(tests, runs.flatMap(checksOf))}On exactly its files, run: ${checkCommand(tests)}`;
    if (tests.length > 0) findings.push(refused("tests", `no check is of this commit. ${advice}`));
  }
  const last = finals.at(-1);
  if (!last) return resultOf(judged, findings);

  const { tree, head } = last.landmarks.end!;
  const same = held("tree", `the run ended on the files of ${commit.id.slice(0, 12)}`, last.landmarks.lastSeq);
  const asFinal = (one: string | undefined) => (ofCommit.has(one) ? tree : one);
  const checks = all
    .flatMap((run) => checksOf(run).filter((check) => check.tree !== undefined || judged.includes(run)))
    .map((check) => ({ ...check, tree: asFinal(check.tree), treeAfter: asFinal(check.treeAfter) }));
  const folders = [repository.folder, ...finals.flatMap(projectOf)];
  const checked = await judgeChecks(checks, { tree, folders, tests, flaky: policy.flaky });
  findings.push(...about(last, [same, ...last.status, ...checked]));
  const worker = lastAgentRun(judged);
  if (worker && worker !== last) findings.push(...about(worker, worker.status));
  findings.push(...(await refuseImpostors(commit, base ?? (await trees.commitAt(head)), all, repository)));
  if (accounting) {
    const fork = (await repository.mergeBase(base.id, commit.id)) ?? base;
    const changed = new Set([...codeDifferences(fork.files, commit.files), ...differences(fork.modes, commit.modes)]);
    // A proof takes the place of code only under a name that says so, as each change's `runproof.json` does.
    for (const path of acceptedPaths(runs))
      if (!fork.files.has(path) || /(^|[./])runproof\.json$/.test(path)) changed.delete(path);
    const branch = { base: base.id, tip: commit.id, changed };
    findings.push(...(await accounting.judge(runs.filter(isAccepted), branch, policy.unaccounted === "refuse")));
  }
  return resultOf(judged, findings);
}

const checksOf = (run: ExaminedProof): CheckFacts[] =>
  isAccepted(run) || run.isInner
    ? recordersChecks(run.landmarks, run.intact!).map((check) => ({ ...check, proof: run.file }))
    : [];

/** Only another agent's run can mend one that failed. A check alone shows nothing of how the agent ended. */
const lastAgentRun = (runs: ExaminedProof[]): ExaminedProof | undefined =>
  runs.findLast((run) => isAccepted(run) && !run.isInner && !run.intact!.context.checks_only);

/** If a run was killed, the next one of its project that ended. `runs` are in order. */
function rerunOf({ killed, intact }: ExaminedProof, runs: ExaminedProof[]): ExaminedProof | undefined {
  if (!killed) return undefined;
  const { started_at, project } = intact!.header;
  return runs.find((one) => {
    const header = one.valid && !one.isInner ? one.intact!.header : undefined;
    return header?.ended_at && header.project === project && header.started_at > started_at;
  });
}

async function commitOf(repository: Repository, revision: string): Promise<Commit> {
  const commit = await repository.commit(revision);
  if (!commit) throw new UsageError(`${quoted(revision)} is not a commit in this clone. Fetch it first`);
  return commit;
}

/** A proof that is not intact sorts last, where it is noticed. */
const endOf = ({ intact }: ExaminedProof): string =>
  intact ? (intact.header.ended_at ?? intact.header.started_at) : "9";

const byEnd = (a: ExaminedProof, b: ExaminedProof): number => endOf(a).localeCompare(endOf(b));

/** Says how the latest run that has a tree differs from the commit. */
async function mismatch(commit: Commit, runs: ProofInCommit[], trees: SignedTrees): Promise<RuleFinding> {
  const hint = commit.isMerge ? " (a merge commit: for a pull request, give its head)" : "";
  const opening = `no proof is of ${commit.id.slice(0, 12)}${hint}`;
  const run = runs.findLast(({ intact, landmarks }) => intact && landmarks.end);
  if (runs.length === 0) return refused("tree", `${opening}: all of them are already in the base`);
  if (!run)
    return refused("tree", `${opening}: none shows a final tree. Record with \`runproof run\`, in the repository`);
  const end = run.landmarks.end!;
  const signed = await trees.filesOf(end);
  const differing = signed
    ? codeDifferences(signed, commit.files)
    : [...end.changed].filter(([path, blob]) => commit.files.get(path) !== blob).map(([path]) => path);
  const proofs = acceptedPaths(runs);
  const files = differing.filter((path) => !proofs.includes(path) || signed?.has(path));
  const how = !signed
    ? "stood on a commit that is not in this clone, so not every file that differs can be named"
    : `differs in ${files.length > 0 ? counted(files.length, "file") : "a file's mode, or in its proofs"}`;
  return { ...refused("tree", `${opening}: the latest run ${how}`, run.landmarks.lastSeq), files, proof: run.file };
}

const about = ({ file }: ExaminedProof, findings: RuleFinding[]): RuleFinding[] =>
  findings.map((one) => ({ ...one, proof: one.proof ?? file }));

const resultOf = (runs: ExaminedProof[], findings: RuleFinding[]): GateResult => ({
  passed: runs.length > 0 && findings.every(({ outcome }) => outcome !== "refused"),
  proofs: runs.map(({ file, intact }) => ({
    file,
    proofHash: intact?.commitments.proof_hash,
    grade: intact?.grade,
    isolated: intact?.isolated,
    shielded: intact?.shielded,
    inside: intact?.inside,
    maybeInside: intact?.maybeInside,
  })),
  findings,
});
