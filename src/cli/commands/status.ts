import type { Command } from "commander";
import { Clone } from "../../git/clone.ts";
import { counted } from "../../lib/counted.ts";
import { withoutRemedy } from "../../review/gate/finding.ts";
import { sentenceOf } from "../../review/gate/reports.ts";
import { shownAddress } from "../../team/remote.ts";
import { type Status, statusOf } from "../../team/status.ts";
import { NAMED_DAYS } from "../../team/unstated-breaches.ts";
import { aboutStanding, chosenTarget, placeOf, pushCommandFor, refusalHere, short, some } from "../pushed.ts";
import { print, printJson, warn } from "../terminal.ts";

type StatusFlags = { remote?: string; offline?: true; json?: true };

/** With a remedy, it is a gap. */
type StatusLine = { topic: string; message: string; remedy?: string };

const MOST_LISTED = 10;

export function define(command: Command): void {
  command
    .description("say what is recorded in this clone and what is not, and how to close each gap")
    .option("--remote <name or address>", "by default, the one that `git push` would use")
    .option("--offline", "go by what was last fetched")
    .option("--json", "print the result as JSON")
    .action(show);
}

async function show({ remote: named, offline, json }: StatusFlags): Promise<void> {
  const clone = await Clone.open();
  const to = named || (await clone.remotes()).length > 0 ? await chosenTarget(clone, named) : undefined;
  const status = await statusOf(clone, to, { offline, warn });
  const lines = [
    ofHook(status),
    ...(status.inside ? [INSIDE] : ofMachine(status)),
    ...ofRemote(status),
    ...ofEarlierPushes(status),
    ...ofBreaches(status),
  ];
  const gaps = lines.filter(({ remedy }) => remedy);
  if (json) return printJson(factsOf(status, gaps));
  for (const topic of new Set(lines.map((line) => line.topic))) {
    const same = lines.filter((line) => line.topic === topic);
    for (const { message, remedy } of same.slice(0, MOST_LISTED))
      print(`${remedy ? "✗" : "✓"} ${topic.padEnd(8)} ${message}${remedy ? `. ${remedy}` : ""}`);
    if (same.length > MOST_LISTED)
      print(`✗ ${topic.padEnd(8)} and ${same.length - MOST_LISTED} more; --json lists all`);
  }
  print();
  print(gaps.length > 0 ? `${counted(gaps.length, "gap")}.` : "No gaps.");
}

function factsOf(
  { hookFault, watcher, remote, unsent, gate, names: _, failedChecks: __, ...facts }: Status,
  gaps: StatusLine[],
) {
  return {
    gaps,
    hook: hookFault === undefined,
    watcher: watcher ?? null,
    remote: remote ? shownAddress(remote) : null,
    ...facts,
    unsent: unsent.map(({ to, waiting }) => ({ remote: shownAddress(to), waiting })),
    gate: gate ?? null,
  };
}

const ofHook = ({ hookFault, inside }: Status): StatusLine => ({
  topic: "hook",
  message: hookFault?.[0] ?? "each push sends a statement",
  remedy: hookFault && hookFault[1] + (inside ? " outside the run" : ""),
});

const INSIDE: StatusLine = {
  topic: "shield",
  message: "this is inside a shielded run, where the key and this machine's runs are out of reach",
  remedy: "This goes by published statements alone. For the rest, run `runproof status` outside the run",
};

function* ofMachine({ watcher, remote, sessions, ...status }: Status): Iterable<StatusLine> {
  const isNeeded = remote?.policy.grade === "receipted";
  if (watcher) yield { topic: "watcher", message: `running, as process ${watcher}` };
  else if (!isNeeded) yield { topic: "watcher", message: "not running, and not needed: logs are sealed at each push" };
  else {
    const remedy = "Keep `runproof watch` running, or start agents with `runproof run`";
    yield { topic: "watcher", message: "not running, and the policy takes only runs that were seen live", remedy };
  }
  if (status.archive) yield { topic: "archive", message: `each new proof is copied to ${status.archive}` };
  for (const { store, waiting, fault } of status.unsentProofs) {
    const message = `${counted(waiting, "proof")} for ${store} still unsent${fault ? ` (${fault})` : ""}`;
    yield { topic: "archive", message, remedy: "Run `runproof archive`" };
  }
  const found = Object.entries(sessions).map(([agent, count]) => `${agent} (${counted(count, "session")})`);
  const otherwise =
    status.runs > 0
      ? `${counted(status.runs, "run")} recorded here, and no session in an agent's own folder`
      : "no session has worked in this repository";
  yield { topic: "agents", message: found.join(", ") || otherwise };
  for (const { agent, path } of status.unreadAgents) {
    const message = `${agent} has been used here (${path}), and RunProof does not read its logs`;
    yield {
      topic: "agents",
      message,
      remedy: "Its lines count as unrecorded; docs/reference/agents.md lists what is read",
    };
  }
  for (const { log, reason } of status.unread) {
    const remedy = "Its lines count as unrecorded until that is mended; then run `runproof push`";
    yield { topic: "logs", message: reason.includes(log) ? reason : `cannot read ${log}: ${reason}`, remedy };
  }
  for (const { file, reason } of status.failedProofs) {
    const remedy = "It is not used. Restore it from a backup, or move it away so that its log is sealed again";
    yield { topic: "proofs", message: `${file} fails verification: ${reason}`, remedy };
  }
}

function* ofRemote(status: Status): Iterable<StatusLine> {
  const { remote, standing, fingerprint, unstated, unsent, gate, failedChecks, names } = status;
  if (!remote)
    return yield { topic: "remote", message: "this clone has none", remedy: "Add one with `git remote add`" };
  if (remote.fault) {
    const message = `cannot reach ${shownAddress(remote)} (${remote.fault})`;
    yield { topic: "remote", message, remedy: "What follows is as last fetched; check `git fetch`" };
  }
  if (standing === "trusted") yield { topic: "key", message: `the default branch trusts ${fingerprint}` };
  else if (standing) {
    const [message, remedy] = aboutStanding(standing, { remote: remote.name, ...names });
    yield { topic: "key", message: fingerprint ? `${message} (${fingerprint})` : message, remedy };
  }
  for (const { to, waiting } of unsent) {
    const message = `${counted(waiting, "statement")} for ${shownAddress(to)} still unsent`;
    yield { topic: "unsent", message, remedy: `Run ${pushCommandFor(to)}` };
  }
  const coming = unstated.filter(({ own, pushed }) => own && !pushed);
  if (coming.length > 0)
    yield {
      topic: "commits",
      message: `${counted(coming.length, "commit")} of yours will get a statement when pushed`,
    };
  for (const { commit, subject, email, own } of unstated.filter((one) => !coming.includes(one))) {
    const mend =
      (standing ?? "trusted") === "trusted" ? `Run ${pushCommandFor(remote)}` : "A trusted teammate waives it";
    const remedy = own ? mend : `Its author, ${email}, runs \`runproof push\`, or a trusted key waives it`;
    yield { topic: "commits", message: `${short(commit)} (${subject}) has no trusted statement`, remedy };
  }
  if (gate && unstated.length === 0)
    yield {
      topic: "commits",
      message: `all covered: ${counted(gate.commits.length, "commit")} since the default branch`,
    };
  const isSaid = (id: string): boolean => unstated.some(({ commit }) => commit === id);
  for (const finding of gate?.findings ?? []) {
    const { rule, outcome, commits } = finding;
    if (outcome !== "refused" || (rule === "statements" && commits?.every(isSaid))) continue;
    // With no commit to merge, no check is due. One that was published and does not pass is still news.
    if (rule === "tests" && gate!.commits.length === 0 && !finding.run) continue;
    const here = refusalHere(finding, failedChecks, names.tip!, remote);
    const message = `${rule}: ${sentenceOf({ ...here, message: withoutRemedy(here), remedy: undefined })}`;
    yield { topic: "gate", message, remedy: here.remedy ?? "Until then, the gate refuses this branch" };
  }
}

function* ofBreaches({ breaches }: Status): Iterable<StatusLine> {
  for (const { findings } of breaches) {
    const [first, more] = [findings[0]!, findings.length > 1 ? ` (and ${findings.length - 1} more)` : ""];
    yield {
      topic: "sessions",
      message: `a session that no statement names broke ${placeOf(first)}: ${first.message}${more}`,
      remedy: `The gate will refuse only lines that it wrote. Read it with \`runproof show ${first.run_id}\`; it is listed for ${NAMED_DAYS} days`,
    };
  }
}

function* ofEarlierPushes({ remote, outdated, stranded }: Status): Iterable<StatusLine> {
  const command = (words: string): string => pushCommandFor(remote!).replace(/`$/, ` ${words}\``);
  for (const { gained, commits } of outdated.filter(({ gained }) => gained.length > 0)) {
    const of = commits.length > 0 ? `the session behind ${some(commits.map(short))}` : "a session";
    const message = `since its statement was signed, ${of} broke ${placeOf(gained[0]!)}: ${gained[0]!.message}`;
    const remedy = `The gate does not know. Run ${command(short(commits.at(-1) ?? "COMMIT"))}`;
    yield { topic: "sessions", message, remedy };
  }
  for (const { commits, hasFindings } of stranded) {
    const message = `the remote never took ${some(commits.map(short))}, but has the statement`;
    const loss = hasFindings ? ", which takes back its session's findings too" : "";
    yield {
      topic: "rejected",
      message,
      remedy: `Push again, or run ${command(`--withdraw ${short(commits[0]!)}`)}${loss}`,
    };
  }
}
