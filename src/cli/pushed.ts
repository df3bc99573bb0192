// What the commands of a team say of a push, and the arguments that they share.
import { joinWords } from "../format/kernel.ts";
import type { StatedFinding } from "../format/statement.ts";
import type { Clone } from "../git/clone.ts";
import { counted } from "../lib/counted.ts";
import { UsageError } from "../lib/errors.ts";
import { UNNAMED_COMMAND } from "../review/gate/checks.ts";
import { quoted, type RuleFinding, withoutRemedy, withRemedy } from "../review/gate/finding.ts";
import { sentenceOf } from "../review/gate/reports.ts";
import { commandsFor } from "../review/gate/statement-findings.ts";
import { homePaths } from "../store/folders.ts";
import type { FailedCheck } from "../team/failed-checks.ts";
import type { Mended, Pushed, Verdict } from "../team/push.ts";
import { type PushTarget, type Standing, shownAddress, targetOf, unusualRemote } from "../team/remote.ts";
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

export const pushCommandFor = (to: PushTarget): string => `\`${commandsFor(undefined, unusualRemote(to)).push}\``;

export const placeOf = ({ rule, run_id, event }: StatedFinding): string =>
  run_id === "" ? rule : `${rule} in ${run_id}${event > 0 ? `, event ${event}` : ""}`;

/** A pushed branch by its own name, with its remote, and the default branch as in `origin/master`. */
type Joining = { remote?: string; branch?: string; defaultBranch?: string };

/** A teammate's clone has these names too, unless the branch is in a fork. */
function wayIn({ remote, branch, defaultBranch }: Joining = {}): string {
  const pushed = `${remote}/${branch}`;
  if (!branch || branch === "HEAD" || !defaultBranch?.startsWith(`${remote}/`) || defaultBranch === pushed)
    return "a trusted teammate runs the `runproof waive` command that the gate prints there";
  const [from, range] = [joinWords([remote!]), joinWords([`${defaultBranch}..${pushed}`])];
  return `a trusted teammate runs \`git fetch ${from} && runproof waive ${range} --reason "New teammate"\``;
}

/** What is wrong with the key's standing, and what mends it. */
export function aboutStanding(standing: Exclude<Standing, "trusted">, joining?: Joining): [string, string] {
  if (standing === "no keys")
    return [`the gate is not on until ${TRUST_PATH} is on the default branch`, "Merge what `runproof init` wrote"];
  if (standing === "unlisted")
    return [
      "the default branch does not trust this machine's key",
      `Add it in a pull request, as \`runproof init\` does. To let that pull request through, ${wayIn(joining)}`,
    ];
  return [`the default branch has ${standing} this machine's key`, "Run `runproof key rotate`, then `runproof init`"];
}

/** A refusal of the commit `tip`, with the command of its failed check if that is known here. */
export function refusalHere(finding: RuleFinding, checks: FailedCheck[], tip: string, to: PushTarget): RuleFinding {
  const check = checks.find(({ run, event }) => run === finding.run && event === finding.events[0]);
  if (!check || finding.rule !== "checks") return finding;
  const named = { ...finding, message: withoutRemedy(finding).replace(UNNAMED_COMMAND, () => quoted(check.command)) };
  if (!check.dispensable) return withRemedy(named, finding.remedy!);
  const { push, withdraw } = commandsFor(undefined, unusualRemote(to));
  const move = joinWords(["mv", check.dispensable, `${homePaths().state}/`]);
  const ifMistyped = `set its proof aside and publish this branch again: \`${move} && ${withdraw(short(tip))} && ${push}\``;
  return withRemedy(named, `If the failure is real, commit a fix. If you only mistyped the command, ${ifMistyped}`);
}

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
export function* pushedLines(pushed: Pushed, { dryRun = false, inHook = false } = {}): Iterable<string> {
  const { remote, standing, verdicts, unstated, unread, innerRuns, failedProofs, commits, findings } = pushed;
  const isHeld = pushed.waiting > 0 && !dryRun;
  const passed = verdicts.filter(({ result }) => result.passed).map(({ branch }) => branch);
  const when = isHeld ? " once that is sent" : "";
  const outlook = passed.length > 0 ? ` The gate will pass ${some(passed)}${when}.` : "";
  yield `${summaryOf(pushed, dryRun)}.${outlook}`;
  yield* mendedLines(pushed);
  if (remote.policy.statements && pushed.committedProofs.length > 0)
    yield `${inHook && !dryRun ? "this push PUBLISHES" : "pushing these commits would PUBLISH"} the whole transcript in ${some(pushed.committedProofs)}. The policy goes by statements, so no proof needs to be committed. If the transcript is private, take the file out of every commit, and keep proofs outside the repository`;
  for (const verdict of verdicts) yield* refusalsOf(verdict, pushed);
  for (const note of verdicts.flatMap(({ result }) => result.findings))
    if (note.rule === "policy" && note.outcome === "noted") yield note.message;
  if (pushed.uncommitted.length > 0)
    yield `a check counts only for exactly the commit's files, and these differ: ${some(pushed.uncommitted)}. Commit, ignore or remove them, and then run the check`;
  if (verdicts.length === 0)
    for (const finding of findings.slice(0, MOST_NAMED))
      yield `a session broke ${placeOf(finding)}: ${finding.message}`;
  if (inHook && !dryRun && pushed.turnsOn)
    yield `this push takes ${TRUST_PATH} to ${pushed.turnsOn}, which turns the gate on`;
  else if (standing === "no keys") yield `the gate turns on once ${TRUST_PATH} reaches the default branch`;
  else if (standing !== "trusted") {
    const joining = { remote: remote.name, branch: verdicts[0]?.branch, defaultBranch: pushed.defaultBranch };
    yield aboutStanding(standing, joining).join(". ");
  }
  if (unstated.length > 0) {
    const named = some(unstated.map(({ id, email }) => `${short(id)} by ${email}`));
    const { push, waive } = commandsFor(remote.base !== remote.main ? remote.base : undefined, unusualRemote(remote));
    const range = unstated.length > MOST_NAMED ? "COMMIT" : unstated.map(({ id }) => short(id)).join(" ");
    // An address is anyone's text, and this is pasted into a shell.
    const address = /^[\w.+@-]+$/.test(unstated[0]!.email) ? unstated[0]!.email : "ADDRESS";
    yield `no statement covers ${named}, and this clone signs only for its own git user's commits. Their author runs \`${push}\`, or you run \`${waive(range)}\`. If that address was yours, run \`GIT_AUTHOR_EMAIL=${address} ${push}\``;
  }
  const secret = commits.filter(({ change }) => change === undefined).map(({ id }) => short(id));
  if (secret.length > 0 && !dryRun)
    yield `there may be a secret in ${some(pushed.secretFiles)}. A hash of the change would help someone guess it, so the statement names ${some(secret)} by id alone, and a rebase by the forge changes ids. If it is no secret, run ${pushCommandFor(remote)} after \`git push\` to add the hash`;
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

function* refusalsOf({ branch, tip, result }: Verdict, pushed: Pushed): Iterable<string> {
  if (result.passed) return;
  const { findings, standing, unstated, failedChecks, remote } = pushed;
  // A missing statement and an untrusted key get lines of their own, which say more.
  const uncovered = new Set(result.commits.filter(({ record }) => record === "none").map(({ commit }) => commit));
  const isExplained = (id: string): boolean =>
    uncovered.has(id) && (standing !== "trusted" || unstated.some((commit) => commit.id === id));
  const refusals = result.findings.filter(
    ({ outcome, rule, commits }) => outcome === "refused" && !(rule === "statements" && commits?.every(isExplained)),
  );
  yield `the gate will REFUSE ${branch}${refusals.length > 0 ? ":" : "."}`;
  for (const refusal of refusals.slice(0, MOST_NAMED)) {
    const { rule, commits = [], run, events, remedy } = refusal;
    // This machine has the proof, so it can say what the session did.
    const known = findings.filter((one) => one.rule === rule && one.run_id === run && events.includes(one.event));
    if (known.length === 0) {
      yield `  ${rule}: ${sentenceOf(refusalHere(refusal, failedChecks, tip, remote))}`;
      continue;
    }
    for (const { event, message } of known.slice(0, MOST_NAMED))
      yield `  ${rule}: ${some(commits.map(short))}: ${message} (event ${event} of ${run})`;
    yield `    ${remedy}`;
  }
  if (refusals.length > MOST_NAMED)
    yield `  and ${refusals.length - MOST_NAMED} more, which \`runproof gate --base ${short(remote.base!)} --tree ${short(tip)}\` lists`;
}
