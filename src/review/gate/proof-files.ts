// A commit holds proofs beside its code. A proof cannot be in the tree that it signs, so the two are told apart here.
import type { Commit, Repository } from "../../git/commits.ts";
import { isLeftOut } from "../../git/git.ts";
import type { GitSnapshot } from "../../model/events.ts";
import { verifyRunProof } from "../../store/verify.ts";
import { isProofPath, type SignedTrees } from "./code.ts";
import type { ExaminedProof } from "./examination.ts";
import { type RuleFinding, refused } from "./finding.ts";

/** A proof, its blob, and each path at which the commit keeps it. */
export type ProofInCommit = ExaminedProof & { blob: string; paths: string[] };

/** By blob, the paths where a proof may lie. Under another kind of name, or as a program, it could be taken for code. */
export function placesIn({ files, modes }: Commit): Map<string, string[]> {
  const places = new Map<string, string[]>();
  for (const [path, blob] of files)
    if (path.endsWith(".json") && !modes.has(path) && !places.get(blob)?.push(path)) places.set(blob, [path]);
  return places;
}

export const isAccepted = ({ valid, killed }: ExaminedProof): boolean => valid || killed;

/** Proofs that are accepted are no part of the code, wherever they lie. */
export const acceptedPaths = (runs: ProofInCommit[]): string[] => runs.filter(isAccepted).flatMap(({ paths }) => paths);

const withoutFiles = (commit: Commit, paths: string[]): Commit =>
  paths.length === 0
    ? commit
    : { ...commit, files: new Map([...commit.files].filter(([path]) => !paths.includes(path))) };

/** Whether a snapshot of `run` differs from the commit only in the proofs that it holds. `runs` are in order. */
export async function hasCodeOf(
  commit: Commit,
  snapshot: GitSnapshot,
  { run, runs, trees }: { run: ProofInCommit; runs: ProofInCommit[]; trees: SignedTrees },
): Promise<boolean> {
  async function matches(paths: string[], plus: [string, string][] = []): Promise<boolean> {
    const without = paths.filter((path) => !isLeftOut(path));
    if (snapshot.tree !== (await commit.tree({ without, plus }))) return false;
    if (run.valid) trees.learn(snapshot.tree, new Map([...withoutFiles(commit, without).files, ...plus]));
    return true;
  }
  // As a rule it lacks the run's own proof and the later ones. This holds even if the run's commit is gone.
  if (await matches([...run.paths, ...acceptedPaths(runs.slice(runs.indexOf(run) + 1))])) return true;
  if (runs.length === 1) return false;
  // Otherwise an earlier proof may have been moved since.
  const blobs = new Set(runs.filter(isAccepted).map(({ blob }) => blob));
  const signed = [...((await trees.filesOf(snapshot)) ?? [])];
  const plus = signed.filter(([path, blob]) => blobs.has(blob) && path.endsWith(".json") && !isLeftOut(path));
  return matches(acceptedPaths(runs), plus);
}

/** The project that a proof in a `.runproof/` speaks for. Of two copies the one nearer the top counts. */
export function projectOf({ paths }: ProofInCommit): string[] {
  const folders = paths.filter(isProofPath).map((path) => path.slice(0, path.lastIndexOf(".runproof/")));
  return folders.sort((a, b) => a.length - b.length).slice(0, 1);
}

/** Files in a `.runproof/` are passed over for their names, so those that are new since `earlier` must be proofs. */
export async function refuseImpostors(
  commit: Commit,
  earlier: Commit | undefined,
  runs: ProofInCommit[],
  repository: Repository,
): Promise<RuleFinding[]> {
  const files: string[] = [];
  for (const [path, blob] of commit.files) {
    if (!isProofPath(path) || earlier?.files.get(path) === blob) continue;
    const given = runs.find((run) => run.blob === blob);
    const { intact } = given ?? (await verifyRunProof(await repository.bytesOf(blob), { signers: "any" }));
    if (!intact) files.push(path);
  }
  if (files.length === 0) return [];
  return [
    { ...refused("tree", "no run vouches for a file that is named as a proof, but is not an intact one"), files },
  ];
}
