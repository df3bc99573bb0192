// A proof may hold only the later part of a session. What the agent read or did before still bears on that part.
import type { ExaminedProof, FileVerifier } from "./examination.ts";
import { noted, quoted, type RuleFinding, refused, withRemedy } from "./finding.ts";
import type { Policy } from "./policy.ts";

const hashOf = ({ intact }: ExaminedProof): string | undefined => intact?.commitments.proof_hash;

/** These runs, and those among `all` that hold the earlier parts of their sessions. */
export function withEarlierParts<Run extends ExaminedProof>(runs: Run[], all: Run[]): Run[] {
  const found = new Set(runs);
  for (const { intact } of found) {
    const earlier = intact?.context.continues;
    if (earlier !== undefined) for (const run of all) if (hashOf(run) === earlier) found.add(run);
  }
  return [...found];
}

/** The proofs that the base has already, and that were judged when they were merged. */
type Merged = { files: string[]; verify: FileVerifier };

/** The earlier parts of each judged proof's session must be judged too, or be merged. `limits` is about one run alone. */
export async function judgeContinuations(
  judged: ExaminedProof[],
  { tools, commands, changes, reads }: Policy,
  merged?: Merged,
): Promise<RuleFinding[]> {
  const runs = judged.filter(({ intact, isInner }) => intact && !isInner);
  const missing = new Set(runs.flatMap(({ intact }) => intact!.context.continues ?? []));
  for (const run of runs) missing.delete(hashOf(run)!);
  // Names begin with the time, and the earlier part is most often a recent one.
  for (const file of merged?.files.toReversed() ?? []) {
    if (missing.size === 0) break;
    missing.delete((await merged!.verify(file, () => {})).proof?.commitments.proof_hash ?? "");
  }
  // A later proof of the session that lacks nothing has caught up with what a run left out.
  const whole = runs.filter(({ intact }) => !intact!.context.lacks_start);
  const caughtUp = new Set(withEarlierParts(whole, runs));

  const objection = (message: string, remedy: string): RuleFinding =>
    tools || commands || changes || reads
      ? withRemedy(refused("log", `cannot be decided: ${message}`), remedy)
      : noted("log", message);
  return runs.flatMap((run) => {
    const { continues = "" } = run.intact!.context;
    const found = !caughtUp.has(run)
      ? objection("it resumed a session of which part is in no proof", "Do the work in a new session")
      : missing.has(continues) &&
        objection(
          `its session began in another proof, whose proof_hash is ${quoted(String(continues))}`,
          "Give the gate that proof too, or do the work in a new session",
        );
    return found ? { ...found, proof: run.file } : [];
  });
}
