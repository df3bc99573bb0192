// The rule that the tests passed. Only the recorder's own check shows it.
import type { IntactProof } from "../../verify/result.ts";
import { held, quoted, type RuleFinding, refused } from "./finding.ts";
import type { Landmarks } from "./landmarks.ts";

export interface TestsVerdict {
  /** Whether this run tried them at all. */
  tried: boolean;
  findings: RuleFinding[];
}

export function judgeTests(
  tests: string,
  { checks, start, end, lastSeq, withheld }: Landmarks,
  { header }: IntactProof,
): TestsVerdict {
  const name = quoted(tests);
  const refuse = (message: string, ...events: number[]): TestsVerdict => ({
    tried: true,
    findings: [refused("tests", message, ...events)],
  });
  if (header.status === "running") return refuse("cannot be decided: the run had not ended", lastSeq);
  const hidden = checks.find(({ command }) => command === undefined);
  if (hidden) return refuse("cannot be decided: a check is withheld", hidden.seq);

  const own = checks.filter(({ command }) => command!.trim() === tests.trim());
  const failed = own.find(({ exitCode }) => exitCode !== 0);
  if (failed) return refuse(`the recorder's check of ${name} exited with ${failed.exitCode}`, failed.seq);
  const check = own.at(-1);
  if (!check)
    return { ...refuse(`the recorder ran no check of ${name}. Record with \`runproof run --check\``), tried: false };

  const passed = (message: string) => ({ tried: true, findings: [held("tests", message, check.seq)] });
  if (check.tree && end) {
    if (check.tree === end.tree) return passed(`the recorder's check of ${name} passed on the final tree`);
    return refuse(
      `files changed during or after the check of ${name}, so it was not of the final tree`,
      check.seq,
      lastSeq,
    );
  }
  if (withheld || start || end || check.tree)
    return refuse("cannot be decided: the check's tree or the final tree is not in the proof", check.seq, lastSeq);
  // Outside a repository there are no trees to compare, so the check must be the last thing that ran.
  const later = checks.find(({ seq }) => seq > check.seq);
  if (later)
    return refuse(`the check ${quoted(later.command!)} could have changed a file after ${name}`, check.seq, later.seq);
  return passed(`the recorder's check of ${name} passed last, outside any repository`);
}
