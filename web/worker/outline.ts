// The shape of a run with none of its text: one small row for each entry of its timeline.
import { ABSENT } from "../../src/lib/json/json.ts";
import { remember } from "../../src/model/calls.ts";
import { clip } from "../../src/model/text.ts";
import type { Entry } from "../../src/review/timeline/entry.ts";
import { Timeline } from "../../src/review/timeline/timeline.ts";
import type { EventListener, IntactProof } from "../../src/verify/result.ts";
import type { StepKind } from "../protocol.ts";

export interface Row {
  seq: number;
  /** The event that holds its result, or that ends its node. */
  end: number | undefined;
  type: string;
  kind: StepKind;
  /** The tool, the node or the speaker. */
  name: string;
  depth: number;
  parent: number | undefined;
  failed: boolean;
  /** Something in it is masked or withheld. */
  hidden: boolean;
}

const NAME_LENGTH = 60;

function kindOf({ type, action }: Entry): StepKind {
  if (type === "message") return "message";
  if (type === "check") return "command";
  if (type === "node_started" || type === "node_ended") return "node";
  if (type === "delegation") return "agent";
  if (action === "command" || action === "edit" || action === "read" || action === "agent") return action;
  return type === "tool_called" || type === "tool_result" ? "call" : "other";
}

export class Outline {
  readonly rows: Row[] = [];
  /** For each event, its row. An event that has none, such as a bare count of tokens, is left out. */
  readonly rowOf: Row[] = [];
  /** The run's folder. */
  root: string | undefined;
  readonly #timeline = new Timeline((entry) => this.#add(entry));
  readonly #recorded: number[] = [];
  readonly #logged: number[] = [];
  /** The node of each event that has not been told yet. */
  readonly #nodes = new Map<number, { node: string; step: string }>();
  readonly #running = new Map<string, Row>();
  readonly #names = new Map<string, string>();

  readonly listen: EventListener = (event) => {
    const { seq, type, timestamp, json, content } = event;
    if (type === "run_started") this.root = content.get("cwd").string();
    if (type === "node_started" || type === "node_ended") {
      const node = json.get("node").string() ?? "";
      this.#nodes.set(seq, { node, step: json.get("step").string() ?? node });
    }
    const logTime = json.get("log_time").string();
    this.#recorded.push(Date.parse(timestamp));
    this.#logged.push(logTime === undefined ? Number.NaN : Date.parse(logTime));
    // Outputs are most of a proof, and no row needs them.
    this.#timeline.listen(type === "tool_result" ? { ...event, content: ABSENT } : event);
  };

  /** Ends the outline, and gives each event's time by the clock that the summary goes by. */
  end({ grade }: IntactProof): number[] {
    this.#timeline.end();
    let last = this.#logged.find(Number.isFinite);
    if (grade === "receipted" || last === undefined) return this.#recorded;
    return this.#logged.map((time) => {
      if (Number.isFinite(time)) last = time;
      return last!;
    });
  }

  #add(entry: Entry): void {
    const { seq, type, depth, parent, outcome, answers } = entry;
    const [failed, hidden] = [outcome?.status === "error", entry.masked > 0 || entry.withheld];
    const node = this.#nodes.get(seq);
    this.#nodes.delete(seq);
    const name = this.#shared(node?.node ?? entry.label);
    let row: Row = { seq, end: outcome?.seq, type, kind: kindOf(entry), name, depth, parent, failed, hidden };

    // However late a result came, it stands beside its call.
    const call = answers === undefined ? undefined : this.rowOf[answers];
    if (call) row = Object.assign(call, { end: seq, failed, hidden: call.hidden || hidden });
    else this.rows.push(row);
    this.rowOf[seq] = row;
    if (outcome) this.rowOf[outcome.seq] = row;

    if (type === "node_started") remember(this.#running, node!.step, row);
    const started = type === "node_ended" ? this.#running.get(node!.step) : undefined;
    if (started && this.#running.delete(node!.step)) Object.assign(started, { end: seq, failed });
  }

  #shared(text: string): string {
    const name = clip(text, NAME_LENGTH);
    if (!this.#names.has(name)) remember(this.#names, name, name);
    return this.#names.get(name) ?? name;
  }
}
