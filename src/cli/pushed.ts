// What the commands of a team say of a push, and the arguments that they share.
import type { StatedFinding } from "../format/statement.ts";
import type { Clone } from "../git/clone.ts";
import { counted } from "../lib/counted.ts";
import { UsageError } from "../lib/errors.ts";
import type { Mended, Pushed, Verdict } from "../team/push.ts";
import { type PushTarget, type Standing, shownAddress, targetOf } from "../team/remote.ts";
import type { Sending } from "../team/statement-files.ts";
import { pushRemoteOf, TRUST_PATH } from "../team/team-files.ts";

const MOST_NAMED = 3;

export const short = (id: string): string => id.slice(0, 12);

/** The first few, and how many more. */
export const some = (names: string[]): string =>
  names.slice(0, MOST_NAMED).join(", ") + (names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : "");

/** A commit that is named alone stands for itself, without its history. */
export const revisionsOf = (range: string[]): string[] =>
  range.some((one) => one.startsWith("^")) ? range : range.map((one) => (/\.\.|\^!$/.test(one) ? one : `${one}^!`));

export async function chosenTarget(clone: Clone, named: string | undefined): Promise<PushTarget> {
  const remote = named ?? (await pushRemoteOf(clone));
  if (remote === undefined) throw new UsageError("this clone has no remote. Add one with `git remote add origin URL`");
  return targetOf(clone, remote);
}

export const pushCommandFor = (to: PushTarget): string =>
  `\`runproof push${to.address === "origin" ? "" : ` --remote ${shownAddress(to)}`}\``;

export const placeOf = ({ rule, run_id, event }: StatedFinding): string =>
  run_id === "" ? rule : `${rule} in ${run_id}${event > 0 ? `, event ${event}` : ""}`;

export const WAY_IN = 'a trusted teammate runs `runproof waive origin/main..origin/BRANCH --reason "New teammate"`';

/** What is wrong with the key's standing, and what mends it. */
export const STANDING: Record<Exclude<Standing, "trusted">, [string, string]> = {
  "no keys": [`the gate is not on until ${TRUST_PATH} is on the default branch`, "Merge what `runproof init` wrote"],
  unlisted: [
    "the default branch does not trust this machine's key",
    `Add it in a pull request, as \`runproof init\` does; for that one, ${WAY_IN}`,
  ],
  retired: ["the default branch has retired this machine's key", "Run `runproof key rotate`, then `runproof init`"],
  revoked: ["the default branch has revoked this machine's key", "Run `runproof key rotate`, then `runproof init`"],
};

export function* unsentLines({ waiting, fault }: Sending, to: PushTarget): Iterable<string> {
  if (waiting === 0) return;
  const why = fault === undefined ? "" : ` (${fault})`;
  yield `NOT SENT: ${counted(waiting, "statement")} for ${shownAddress(to)}${why}. The gate refuses what it cannot see. Run ${pushCommandFor(to)}`;
  if (/rejected/.test(why)) yield "the remote must let you write refs/runproof/*. Ask whoever runs it";
}

export function* mendedLines({ withdrawn, restated }: Mended): Iterable<string> {
  if (withdrawn.length > 0)
    yield `withdrew the statement of ${some(withdrawn.map(short))}, which the remote never took`;
  for (const {
    commits,
    gained: [finding],
  } of restated) {
    const why = finding ? `has since broken ${placeOf(finding)}: ${finding.message}` : "now has fewer findings";
    yield `signed a new statement for ${some(commits.map(short))}, as its session ${why}`;
  }
}

/** One line if all is well, and one more for each gap. */
export function* pushedLines(pushed: Pushed, { dryRun = false } = {}): Iterable<string> {
  const { remote, standing, verdicts, unstated, unread, innerRuns, failedProofs, commits, findings } = pushed;
  const isHeld = pushed.waiting > 0 && !dryRun;
  const passed = verdicts.filter(({ result }) => result.passed).map(({ branch }) => branch);
  const when = isHeld ? " once that is sent" : "";
  const outlook = passed.length > 0 ? ` The gate will pass ${some(passed)}${when}.` : "";
  yield `${summaryOf(pushed, dryRun)}.${outlook}`;
  yield* mendedLines(pushed);
  for (const verdict of verdicts) yield* refusalsOf(verdict, pushed);
  if (pushed.uncommitted.length > 0)
    yield `a check counts only for exactly the commit's files, and these differ: ${some(pushed.uncommitted)}. Commit, ignore or remove them, and then run the check`;
  if (verdicts.length === 0)
    for (const finding of findings.slice(0, MOST_NAMED))
      yield `a session broke ${placeOf(finding)}: ${finding.message}`;
  // This very push may be what takes the keys there.
  if (standing === "no keys") yield `the gate turns on once ${TRUST_PATH} reaches the default branch`;
  else if (standing !== "trusted") yield STANDING[standing].join(". ");
  if (unstated.length > 0) {
    const named = some(unstated.map(({ id, email }) => `${short(id)} by ${email}`));
    const base = remote.base && remote.base !== remote.main ? ` --base ${short(remote.base)}` : "";
    // An address is anyone's text, and this is pasted into a shell.
    const address = /^[\w.+@-]+$/.test(unstated[0]!.email) ? unstated[0]!.email : "ADDRESS";
    yield `no statement covers ${named}, and this clone signs only for its own git user's commits. Their author runs \`runproof push${base}\`, or you run \`runproof waive COMMIT${base} --reason TEXT\`. If that address was yours, run \`GIT_AUTHOR_EMAIL=${address} runproof push${base}\``;
  }
  const secret = commits.filter(({ change }) => change === undefined).map(({ id }) => short(id));
  if (secret.length > 0 && !dryRun)
    yield `${some(secret)} may hold a secret, so the statement will not outlast a rebase on the forge. If it holds none, run ${pushCommandFor(remote)} after the push`;
  if (unread.length > 0)
    yield `${counted(unread.length, "log")} could not be read, so lines from there count as unrecorded: ${some(unread.map(({ log }) => log))}. \`runproof status\` says why`;
  if (innerRuns.length > 0)
    yield `a shielded agent may have written the log of ${some(innerRuns)}, so no line is credited to it. See \`runproof show ${innerRuns[0]}\`. A session that you start with \`runproof run\` is never in doubt`;
  if (failedProofs.length > 0)
    yield `${counted(failedProofs.length, "stored proof")} failed verification, and went unused. See \`runproof status\``;
  if (remote.fault && !pushed.fault)
    yield `could not fetch from ${shownAddress(remote)} (${remote.fault}), so this went by the policy as last fetched`;
  if (!dryRun) yield* unsentLines(pushed, remote);
}

function summaryOf({ commits, own, sent }: Pushed, dryRun: boolean): string {
  if (commits.length === 0) {
    const nothing = own > 0 ? "the statements are up to date" : "no new commit of yours needs a statement";
    return sent > 0 ? `sent ${counted(sent, "statement")}` : nothing;
  }
  const sum = (kind: "agent" | "possible" | "unrecorded") => commits.reduce((all, { added }) => all + added[kind], 0);
  const [agent, possible] = [sum("agent"), sum("possible")];
  const lines = `${agent} of ${counted(agent + possible + sum("unrecorded"), "added line")} by recorded agents`;
  const perhaps = possible > 0 ? `, and possibly ${possible} more` : "";
  return `${dryRun ? "would sign" : "signed"} a statement for ${counted(commits.length, "commit")}, with ${lines}${perhaps}`;
}

function* refusalsOf({ branch, result }: Verdict, { findings, standing, unstated }: Pushed): Iterable<string> {
  if (result.passed) return;
  // A missing statement and an untrusted key get lines of their own, which say more.
  const uncovered = new Set(result.commits.filter(({ record }) => record === "none").map(({ commit }) => commit));
  const isExplained = (id: string): boolean =>
    uncovered.has(id) && (standing !== "trusted" || unstated.some((commit) => commit.id === id));
  const refusals = result.findings.filter(
    ({ outcome, rule, commits }) => outcome === "refused" && !(rule === "statements" && commits?.every(isExplained)),
  );
  yield `the gate will REFUSE ${branch}${refusals.length > 0 ? ":" : "."}`;
  for (const { rule, message, commits = [], run, events } of refusals.slice(0, MOST_NAMED)) {
    const known = findings.find((one) => one.rule === rule && one.run_id === run && events.includes(one.event));
    const where = commits.length > 0 ? `${some(commits.map(short))}: ` : "";
    yield `  ${rule}: ${where}${known ? `${known.message} (event ${known.event}); ` : ""}${message}`;
  }
  if (refusals.length > MOST_NAMED) yield `  and ${refusals.length - MOST_NAMED} more, which \`runproof gate\` lists`;
}
