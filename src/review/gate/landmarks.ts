// What the recorder itself saw: the folder, the repository before and after, its checks, and damage to the log.
import type { GitSnapshot } from "../../model/events.ts";
import type { RunView } from "../../model/reader.ts";
import { Refusals } from "./finding.ts";
import { rootOf, UNNAMED_ROOT } from "./folders.ts";

export interface RecorderCheck {
  seq: number;
  /** Undefined if it is withheld. */
  command: string | undefined;
  exitCode: number | undefined;
  tree: string | undefined;
}

export class Landmarks {
  root = UNNAMED_ROOT;
  start: GitSnapshot | undefined;
  end: GitSnapshot | undefined;
  lastSeq = 0;
  /** Whether the first or the last event is withheld, and the repository's state with it. */
  withheld = false;
  readonly checks: RecorderCheck[] = [];
  /** Agents add kinds of record all the time, so these refuse only under a rule that they leave undecided. */
  notUnderstood = 0;
  readonly damage = new Refusals("log");

  readonly view: RunView = (event) => {
    const { seq, type } = event;
    this.lastSeq = seq;
    if (type === "run_started") this.root = rootOf(event.cwd);
    if (type === "unreadable" && event.cause === "not_understood") this.notUnderstood++;
    // A side file holds only output, so its loss hides no call.
    else if (type === "unreadable" && event.cause !== "side_file")
      this.damage.add(seq, "a line of the log is unreadable, and could be any call");
    else if (type === "log_changed") this.damage.add(seq, "the log was cut or rewritten while it was recorded");
    else if (type === "check") {
      this.checks.push({ seq, command: event.command, tree: event.git?.tree, exitCode: event.outcome.exitCode });
    } else if (type === "run_started" || type === "run_ended") {
      this.withheld ||= event.withheld;
      this[type === "run_started" ? "start" : "end"] = event.git;
    }
  };
}

/** The keys whose values differ, or that only one map has. */
export const differences = <T>(a: ReadonlyMap<string, T>, b: ReadonlyMap<string, T>): string[] =>
  [...new Set([...a.keys(), ...b.keys()])].filter((key) => a.has(key) !== b.has(key) || a.get(key) !== b.get(key));
