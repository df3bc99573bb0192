// The rule that the tests really passed, last. The recorder's own check outranks the log.
import type { IntactProof } from "../../verify/result.ts";
import { held, quoted, type RuleFinding, refused } from "./finding.ts";
import { isHarmless } from "./harmless.ts";
import type { Landmarks, RecorderCheck } from "./landmarks.ts";
import { parseShell } from "./shell.ts";
import type { TestCommand } from "./test-command.ts";
import type { TestsInLog } from "./tests-in-log.ts";

export interface TestsVerdict {
  /** Whether this run tried them at all. */
  tried: boolean;
  findings: RuleFinding[];
}

export function judgeTests(
  tests: TestCommand,
  log: TestsInLog,
  { root, checks, start, end, lastSeq, withheld }: Landmarks,
  { header, context }: IntactProof,
): TestsVerdict {
  const name = quoted(tests.text);
  const refuse = (message: string, ...events: number[]): TestsVerdict => ({
    tried: true,
    findings: [refused("tests", message, ...events)],
  });
  if (header.status === "running") return refuse("cannot be decided: the run had not ended", lastSeq);
  const hidden = checks.find(({ command }) => command === undefined);
  if (hidden) return refuse("cannot be decided: a check is withheld", hidden.seq);

  const bearingOf = ({ command }: RecorderCheck) =>
    tests.bearingOf({ text: command!, steps: parseShell(command!), folder: root }, root);
  const own = checks.filter((check) => ["counts", "spoils"].includes(bearingOf(check)!));
  const failed = own.find(({ exitCode }) => exitCode !== 0);
  if (failed) return refuse(`the recorder's check of ${name} exited with ${failed.exitCode}`, failed.seq);

  const changesFiles = ({ tree, command }: RecorderCheck): boolean =>
    end && tree ? tree !== end.tree : !parseShell(command!)?.every((step) => isHarmless(step, root));
  const later = (after: number) => [
    ...checks
      .filter((check) => check.seq > after && changesFiles(check))
      .map(({ seq, command }) => ({ seq, text: `the check ${quoted(command!)}` })),
    ...(context.left_running ? [{ seq: lastSeq, text: "a process that the agent left running" }] : []),
  ];
  const check = own.at(-1);
  if (!check) return { tried: log.attempted, findings: log.judge(later(0)) };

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
  const [change] = bearingOf(check) === "spoils" ? [{ ...check, text: "the rest of the check" }] : later(check.seq);
  if (change) return refuse(`${change.text} could have changed a file after ${name} began`, check.seq, change.seq);
  return passed(`the recorder's check of ${name} passed last, outside any repository`);
}
