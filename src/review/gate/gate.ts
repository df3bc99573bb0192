// Which proofs speak for a commit, and whether they hold the policy.

import type { Commit, Repository } from "../../git/commits.ts";
import { counted } from "../../lib/counted.ts";
import { UsageError } from "../../lib/errors.ts";
import { account } from "./accounting.ts";
import { codeDifferences, isProofPath, SignedTrees } from "./code.ts";
import { type ExaminedProof, examine, type FileVerifier } from "./examination.ts";
import { held, quoted, type RuleFinding, refused } from "./finding.ts";
import type { Policy } from "./policy.ts";

interface GatedCode {
  repository: Repository;
  revision: string;
  base: string | undefined;
}

export interface GateResult {
  passed: boolean;
  /** The proofs that were judged. */
  proofs: { file: string; proofHash?: string; grade?: string; isolated?: boolean }[];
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
    throw new UsageError("the policy refuses unaccounted changes, which takes --tree and --base");
  if (code) return gateCommit(files, policy, verify, code);
  const runs: ExaminedProof[] = [];
  const findings: RuleFinding[] = [];
  for (const file of files) {
    const run = await examine(file, policy, verify);
    runs.push(run);
    const tests = run.tests.flatMap((verdict) => verdict.findings);
    findings.push(...about(run, [...(await run.conduct()), ...run.status, ...tests]));
  }
  return resultOf(runs, findings);
}

/** A proof, and where the commit keeps it. */
type ProofInCommit = ExaminedProof & { path: string | undefined };

async function gateCommit(files: string[], policy: Policy, verify: FileVerifier, code: GatedCode): Promise<GateResult> {
  const { repository } = code;
  const commit = await commitOf(repository, code.revision);
  const base = code.base === undefined ? undefined : await commitOf(repository, code.base);
  const [merged, paths] = [proofsIn(base), proofsIn(commit)];
  const runs: ProofInCommit[] = [];
  for (const file of files) {
    const blob = await repository.blobOf(file);
    if (!merged.has(blob)) runs.push({ ...(await examine(file, policy, verify)), path: paths.get(blob) });
  }
  runs.sort((a, b) => endOf(a).localeCompare(endOf(b)));

  const trees = new SignedTrees(repository);
  const matching: ProofInCommit[] = [];
  for (const run of runs) if (await isOf(commit, run)) matching.push(run);
  const finals = matching.filter(({ valid }) => valid);
  const tree = finals.at(-1)?.landmarks.end?.tree;
  if (tree) trees.learn(tree, commit.files);
  for (const { valid, landmarks } of runs) if (valid) await trees.follow(landmarks);

  // Without a base, a proof of other code may be of work that was merged long ago, so it is not judged.
  const judged = base ? runs : finals.length > 0 ? finals : matching.length > 0 ? matching : runs.slice(-1);
  const findings: RuleFinding[] = [];
  for (const run of judged) findings.push(...about(run, await run.conduct(trees)));
  if (matching.length === 0) findings.push(await mismatch(commit, runs, trees));
  if (!tree) return resultOf(judged, findings);

  findings.push(...outcomeOf(finals, commit, repository.folder));
  if (base) {
    const fork = (await repository.mergeBase(base.id, commit.id)) ?? base;
    const landmarks = runs.filter(({ valid }) => valid).map((run) => run.landmarks);
    findings.push(await account(landmarks, { base: fork, commit, tree, trees }, policy.unaccounted === "refuse"));
  }
  return resultOf(judged, findings);
}

async function commitOf(repository: Repository, revision: string): Promise<Commit> {
  const commit = await repository.commit(revision);
  if (!commit) throw new UsageError(`${quoted(revision)} is not a commit in this clone. Fetch it first`);
  return commit;
}

/**
 * Each proof's path by its blob, so that a proof is known wherever it has been copied to. If a commit has two copies,
 * the path at the top counts: otherwise a subfolder's tests could pass for the whole project's.
 */
const proofsIn = (commit: Commit | undefined): Map<string, string> =>
  new Map(
    [...(commit?.files ?? [])]
      .filter(([path]) => isProofPath(path))
      .sort(([a], [b]) => Number(isAtTop(a)) - Number(isAtTop(b)))
      .map(([path, blob]) => [blob, path]),
  );

const isAtTop = (path: string | undefined): boolean => Boolean(path?.startsWith(".runproof/"));

/** A proof that is not intact sorts last, where it is noticed. */
const endOf = ({ intact }: ExaminedProof): string =>
  intact ? (intact.header.ended_at ?? intact.header.started_at) : "9";

/** Whether a run ended on the commit's files. Its signed tree lacks the top folder's proofs, and its own proof. */
async function isOf(commit: Commit, { intact, landmarks: { end }, path }: ProofInCommit): Promise<boolean> {
  if (!intact || !end) return false;
  return end.tree === (await commit.tree(isAtTop(path) ? undefined : path));
}

/** Of several runs that ended on this code, the last that tried the tests decides them. */
function outcomeOf(finals: ProofInCommit[], commit: Commit, folder: string): RuleFinding[] {
  const last = finals.at(-1)!;
  const tests = last.tests.flatMap((_, at) => {
    const run = finals.findLast((one) => one.tests[at]!.tried) ?? last;
    const ranIn = run.landmarks.end!.folder;
    const isProject = run.path === undefined ? ranIn === folder : run.path.startsWith(`${ranIn}.runproof/`);
    const elsewhere = refused("tests", `the run was in ${quoted(ranIn || ".")}, not in the project's folder`, 1);
    return about(run, isProject ? run.tests[at]!.findings : [elsewhere]);
  });
  const same = held("tree", `the run ended on the files of ${commit.id.slice(0, 12)}`, last.landmarks.lastSeq);
  return [...about(last, [same, ...last.status]), ...tests];
}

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
  const files = signed
    ? codeDifferences(signed, commit.files)
    : [...end.changed].filter(([path, blob]) => commit.files.get(path) !== blob).map(([path]) => path);
  const how = !signed
    ? "stood on a commit that is not in this clone, so not every file that differs can be named"
    : `differs in ${files.length > 0 ? counted(files.length, "file") : "a file's mode, or in the proofs of a subfolder"}`;
  return { ...refused("tree", `${opening}: the latest run ${how}`, run.landmarks.lastSeq), files, proof: run.file };
}

const about = ({ file }: ExaminedProof, findings: RuleFinding[]): RuleFinding[] =>
  findings.map((one) => ({ ...one, proof: file }));

const resultOf = (runs: ExaminedProof[], findings: RuleFinding[]): GateResult => ({
  passed: runs.length > 0 && findings.every(({ outcome }) => outcome !== "refused"),
  proofs: runs.map(({ file, intact }) => ({
    file,
    proofHash: intact?.commitments.proof_hash,
    grade: intact?.grade,
    isolated: intact?.isolated,
  })),
  findings,
});
