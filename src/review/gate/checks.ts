// What the recorder's checks say of one tree: the tests passed on it, and nothing failed on it.
import type { TypedEvent } from "../../model/events.ts";
import { type IntactProof, runAround } from "../../verify/result.ts";
import { held, noted, quoted, type RuleFinding, refused, withRemedy } from "./finding.ts";
import type { Policy } from "./policy.ts";

/** What is signed of one check. A member is undefined if it is withheld, or was not recorded. */
export interface CheckFacts {
  /** Only ever compared with a test's command, or with another check's. */
  command: string | undefined;
  /** `command` is a hash, which tells a reader nothing. */
  isHashed?: boolean;
  exitCode: number | undefined;
  /** The tree that it began on, and the one that it left. */
  tree: string | undefined;
  treeAfter?: string;
  /** The files that changed while it ran, where the proof names them. */
  wrote?: string[];
  folder: string | undefined;
  /** Its shell stopped at the first failure, and a pipe did not hide one. */
  strict: boolean;
  /** Where to find it, for a finding to cite. */
  seq: number;
  proof?: string;
}

export const checkFactsOf = ({ seq, command, outcome, git, strict }: TypedEvent<"check">): CheckFacts => ({
  seq,
  command: command?.trim(),
  exitCode: outcome.exitCode,
  tree: git?.tree,
  folder: git?.folder,
  strict,
});

export interface ChecksWanted {
  tree: string;
  /** Where a check must have run to speak for the project. */
  folders: string[];
  tests: string[];
  flaky?: "report" | "refuse";
  /** Set if the checks reach the gate in statements, not in committed proofs. */
  byStatement?: {
    /** The command that publishes a check. */
    push: string;
    /** The key that signs for this change is not trusted, so no check by it will count. */
    needsTeammate: boolean;
  };
}

export const UNNAMED_COMMAND = "a command that is not among the policy's tests";

export const testsOf = ({ tests = [] }: Policy): string[] => [...new Set([tests].flat().map((test) => test.trim()))];

/**
 * A program can record a `check` of its own with the library, and an agent can start a recorder inside its shield. That
 * is its own word, so only a failure is heeded.
 */
export function recordersChecks(
  { checks, end, hasSources }: { checks: CheckFacts[]; end?: { tree: string }; hasSources: boolean },
  proof: IntactProof,
): CheckFacts[] {
  const isRecorders = (proof.grade === "receipted" || hasSources) && !runAround(proof);
  return checks
    .map((check, at) => ({ ...check, treeAfter: (checks[at + 1] ?? end)?.tree }))
    .filter(({ exitCode }) => isRecorders || exitCode !== 0);
}

/** `checks` may come from many proofs, the earliest first. */
export async function judgeChecks(checks: CheckFacts[], wanted: ChecksWanted): Promise<RuleFinding[]> {
  const failures = checks.flatMap((check, at) => judgeFailure(check, checks.slice(at + 1), wanted) ?? []);
  const hasFailed = (test: string): boolean =>
    checks.some((check) => check.command === test && failedOn(wanted.tree, check) && wanted.flaky !== "report");
  const tests = wanted.tests.filter((test) => !hasFailed(test)).map((test) => judgeTest(test, checks, wanted));
  return [...failures, ...(await Promise.all(tests))];
}

/** The command that seals these checks alone, and publishes them with `push` or else leaves a proof to commit. */
export function checkCommand(tests: string[], push?: string): string {
  const checks = tests.map((test) => `--check '${test.replaceAll("'", "'\\''")}'`).join(" ");
  return push ? `runproof run ${checks} && ${push}` : `runproof run --out .runproof/ ${checks}`;
}

/** What must be done before it helps to run the tests again, if the last checks of them changed files. */
export function aboutWrittenFiles(tests: string[], checks: CheckFacts[]): string {
  const wrote = tests.flatMap((test) => checks.findLast(({ command }) => command === test)?.wrote ?? []);
  if (wrote.length === 0) return "";
  const names = `${wrote.slice(0, 3).map(quoted).join(", ")}${wrote.length > 3 ? ` and ${wrote.length - 3} more` : ""}`;
  return `The check itself changed ${names}: list what it generates in .gitignore, and keep that out of the commit. `;
}

/** A failure stands for as long as its proof is given and its tree is the final one. */
function remedyFor({ exitCode }: CheckFacts, { byStatement, flaky }: ChecksWanted): string {
  const counts = flaky === "report" ? "" : ". The failure counts until the files change";
  if (exitCode !== 126 && exitCode !== 127) return `Fix what failed, and run the check again${counts}`;
  const wayOut = byStatement ? "commit any change to the files" : "remove this proof";
  return `A program was not found, or could not be run. If the check was mistyped, ${wayOut} and run the right one`;
}

/** A check whose tree is not known may have been of this one. */
const failedOn = (tree: string, check: CheckFacts): boolean =>
  check.exitCode !== 0 && (check.tree === undefined || check.tree === tree || check.treeAfter === tree);

const passedOn = (tree: string, check: CheckFacts): boolean => check.exitCode === 0 && check.tree === tree;

const citing = ({ seq, proof }: CheckFacts, finding: RuleFinding): RuleFinding => ({
  ...finding,
  events: [seq],
  proof,
});

function judgeFailure(check: CheckFacts, later: CheckFacts[], wanted: ChecksWanted): RuleFinding | undefined {
  if (!failedOn(wanted.tree, check)) return undefined;
  const { command, folder, exitCode } = check;
  const rule = command !== undefined && wanted.tests.includes(command) ? "tests" : "checks";
  const name = command === undefined ? "a withheld command" : check.isHashed ? UNNAMED_COMMAND : quoted(command);
  const failure = `the recorder's check of ${name} exited with ${exitCode}`;
  const isRetry = (one: CheckFacts): boolean => one.command === command && one.folder === folder;
  if (command === undefined || !later.some((one) => isRetry(one) && passedOn(wanted.tree, one)))
    return citing(check, withRemedy(refused(rule, failure), remedyFor(check, wanted)));
  const flaky = `${failure}, and later passed on the same tree`;
  if (wanted.flaky === "report") return citing(check, noted(rule, flaky));
  const remedy = "The failure counts until the files change, unless the policy has `flaky: report`";
  return citing(check, withRemedy(refused(rule, flaky), remedy));
}

async function judgeTest(test: string, checks: CheckFacts[], wanted: ChecksWanted): Promise<RuleFinding> {
  const { tree, folders, byStatement } = wanted;
  const { hiddenFailure } = await import("../../model/shell/hidden-failure.ts");
  const name = quoted(test);
  const hidden = hiddenFailure(test, true);
  if (hidden) return refused("tests", `no check of ${name} can count, since ${hidden.reason}. ${hidden.remedy}`);

  const objectionTo = (check: CheckFacts): string | undefined => {
    if (check.exitCode !== 0) return `exited with ${check.exitCode}`;
    if (check.tree !== tree) return "is not known to be of the final tree: files may have changed during or after it";
    const folder = check.folder === undefined ? "a subfolder" : quoted(check.folder || ".");
    if (!folders.includes(check.folder!)) return `ran in ${folder}, not in the project's folder`;
    const reason = check.strict ? undefined : hiddenFailure(test, false)?.reason;
    return reason && `is not marked \`strict\`, so it ran in a shell in which ${reason}`;
  };
  const own = checks.filter(({ command }) => command === test);
  const passed = own.findLast((check) => !objectionTo(check));
  if (passed) return citing(passed, held("tests", `the recorder's check of ${name} passed on the final tree`));

  const last = own.at(-1);
  const remedy = aboutWrittenFiles([test], checks) + howToCheck(test, last, wanted);
  if (last) return citing(last, withRemedy(refused("tests", `the check of ${name} ${objectionTo(last)}`), remedy));
  if (checks.some(({ command }) => command === undefined))
    return withRemedy(refused("tests", "cannot be decided: a check is withheld"), remedy);
  const who = byStatement?.needsTeammate ? "no trusted key has published a" : "the recorder ran no";
  const where = byStatement ? " on exactly the last commit's files" : "";
  return withRemedy(refused("tests", `${who} check of ${name}${where}`), remedy);
}

function howToCheck(test: string, last: CheckFacts | undefined, { folders, byStatement }: ChecksWanted): string {
  const command = checkCommand([test], byStatement?.push);
  if (!byStatement)
    return `${last && !folders.includes(last.folder!) ? "In the project's folder, run" : "Run"}: ${command}`;
  const who = byStatement.needsTeammate ? "a teammate whose key is trusted runs" : "run";
  return `In the top folder, on this branch and with nothing uncommitted, ${who}: ${command}`;
}
