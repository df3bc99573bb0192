// What the recorder itself saw: the repository before and after, its checks, and damage to the log.
import type { Json } from "../../lib/json/json.ts";
import type { EventListener } from "../../verify/result.ts";
import { Refusals } from "./finding.ts";

/** The working files at one event. */
export interface Snapshot {
  seq: number;
  head: string | undefined;
  tree: string;
  /** The run's folder within the repository: empty, or ending in a slash. */
  folder: string;
  /** Each path that differs from `head`, with its blob unless it was deleted. */
  changed: Map<string, string | undefined>;
}

export interface Check {
  seq: number;
  /** Undefined if it is withheld. */
  command: string | undefined;
  exitCode: number | undefined;
  tree: string | undefined;
}

export class Landmarks {
  start: Snapshot | undefined;
  end: Snapshot | undefined;
  lastSeq = 0;
  /** Whether the first or the last event is withheld, and the repository's state with it. */
  withheld = false;
  readonly checks: Check[] = [];
  readonly damage = new Refusals("log");

  readonly listen: EventListener = ({ seq, type, json, content, withheld }) => {
    this.lastSeq = seq;
    if (type === "unreadable") this.damage.add(seq, "a line of the log is unreadable, and could be any call");
    else if (type === "log_changed") this.damage.add(seq, "the log was cut or rewritten while it was recorded");
    else if (type === "check") {
      const [command, tree] = [content.get("command").string(), content.get("git").get("tree").string()];
      this.checks.push({ seq, command, tree, exitCode: json.get("exit_code").number() });
    } else if (type === "run_started" || type === "run_ended") {
      this.withheld ||= withheld;
      this[type === "run_started" ? "start" : "end"] = snapshotOf(seq, content.get("git"));
    }
  };
}

function snapshotOf(seq: number, git: Json): Snapshot | undefined {
  const tree = git.get("tree").string();
  if (tree === undefined) return undefined;
  const members = git.get("changed").members();
  const changed = new Map(members.map(([path, blob]) => [path, blob.string()]));
  return { seq, tree, changed, head: git.get("head").string(), folder: git.get("folder").string() ?? "" };
}

/** The keys whose values differ, or that only one map has. */
export const differences = <T>(a: ReadonlyMap<string, T>, b: ReadonlyMap<string, T>): string[] =>
  [...new Set([...a.keys(), ...b.keys()])].filter((key) => a.has(key) !== b.has(key) || a.get(key) !== b.get(key));
