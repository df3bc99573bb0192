// What the recorder itself saw: the folder, the repository before and after, its checks, and damage to the log.

import { touchesOf } from "../../model/changed-files.ts";
import type { GitSnapshot } from "../../model/events.ts";
import { describeMismatch } from "../../model/kernel.ts";
import type { RunView } from "../../model/reader.ts";
import { type CheckFacts, checkFactsOf } from "./checks.ts";
import { KERNEL_RULE, Refusals } from "./finding.ts";
import { rootOf, UNNAMED_ROOT } from "./folders.ts";

const EDITS_KEPT = 20_000;

export class Landmarks {
  root = UNNAMED_ROOT;
  start: GitSnapshot | undefined;
  end: GitSnapshot | undefined;
  lastSeq = 0;
  /** Whether the first or the last event is withheld, and the repository's state with it. */
  withheld = false;
  /** Whether it names the logs that it read, as a proof of `runproof run` does at any grade. */
  hasSources = false;
  readonly checks: CheckFacts[] = [];
  /** The files that each check began on. */
  readonly checked: GitSnapshot[] = [];
  /** The files that the agent's edits name, from the run's folder. */
  readonly edited = new Set<string>();
  /** Agents add kinds of record all the time, so these refuse only under a rule that they leave undecided. */
  notUnderstood = 0;
  readonly damage = new Refusals("log");
  /** Where the kernel contradicts the log. No policy has to ask for these. */
  readonly contradictions = new Refusals(KERNEL_RULE);

  readonly view: RunView = (event) => {
    const { seq, type } = event;
    this.lastSeq = seq;
    if (type === "run_started") this.root = rootOf(event.cwd);
    if (type === "unreadable" && event.cause === "not_understood") this.notUnderstood++;
    else if (type === "unreadable" && event.cause === "missing")
      this.damage.add(seq, "events may be missing, and could be any call");
    // A side file holds only output, so its loss hides no call.
    else if (type === "unreadable" && event.cause !== "side_file")
      this.damage.add(seq, "a line of the log is unreadable, and could be any call");
    else if (type === "log_changed") this.damage.add(seq, "the log was cut or rewritten while it was recorded");
    else if (type === "kernel_mismatch") this.contradictions.add(seq, describeMismatch(event));
    else if (type === "tool_called" && event.action.kind === "edit" && this.start && this.edited.size < EDITS_KEPT) {
      for (const { path } of touchesOf(event.action, event.root)) this.edited.add(path);
    } else if (type === "check") {
      const { git } = event;
      endCheck(this, git);
      if (git) this.checked.push(git);
      this.checks.push(checkFactsOf(event));
    } else if (type === "run_started" || type === "run_ended") {
      this.hasSources = type === "run_ended" && event.fromLog;
      this.withheld ||= event.withheld;
      this[type === "run_started" ? "start" : "end"] = event.git;
      endCheck(this, event.git);
    }
  };
}

/** What differs from the files that the last check began on is that check's doing. */
function endCheck({ checks, checked }: Landmarks, after: GitSnapshot | undefined): void {
  const [check, before] = [checks.at(-1), checked.at(-1)];
  if (check && after && before && before.tree === check.tree)
    check.wrote ??= differences(before.changed, after.changed);
}

/** The keys whose values differ, or that only one map has. */
export const differences = <T>(a: ReadonlyMap<string, T>, b: ReadonlyMap<string, T>): string[] =>
  [...new Set([...a.keys(), ...b.keys()])].filter((key) => a.has(key) !== b.has(key) || a.get(key) !== b.get(key));
