// The shape of a run with none of its text: one small row for each entry of its timeline.
import { remember } from "../../src/model/calls.ts";
import type { TypedEvent } from "../../src/model/events.ts";
import { imagesIn } from "../../src/model/images.ts";
import type { RunView } from "../../src/model/reader.ts";
import { clip } from "../../src/model/text.ts";
import { hasFailed, isSilent, labelOf } from "../../src/review/timeline/entry.ts";
import { Threads } from "../../src/review/timeline/threads.ts";
import type { IntactProof } from "../../src/verify/result.ts";
import type { StepKind } from "../protocol.ts";

export interface OutlineRow {
  seq: number;
  /** The event that holds its result, or that ends its node. */
  end: number | undefined;
  type: TypedEvent["type"];
  kind: StepKind;
  /** The tool, the node or the speaker. */
  name: string;
  depth: number;
  parent: number | undefined;
  /** The call that started the sub-agent whose step it is. */
  thread: OutlineRow | undefined;
  /** A row is one of these at most. */
  failed: boolean;
  refused: boolean;
  cutOff: boolean;
  /** Something in it is masked or withheld. */
  hidden: boolean;
  /** It or its result holds an image. */
  image: boolean;
}

export const NAME_LENGTH = 60;

function kindOf(event: TypedEvent): StepKind {
  const { type } = event;
  if (type === "message") return "message";
  if (type === "check") return "check";
  if (type === "node_started" || type === "node_ended") return "node";
  if (type === "delegation") return "agent";
  if (type !== "tool_called") return type === "tool_result" ? "call" : "other";
  const { kind } = event.action;
  return kind === "command" || kind === "edit" || kind === "read" || kind === "agent" ? kind : "call";
}

export class Outline {
  readonly rows: OutlineRow[] = [];
  /** For each event, its row. An event that has none, such as a bare count of tokens, is left out. */
  readonly rowOf: OutlineRow[] = [];
  /** How many rows only tell again what another has: the end of a slow command, or a failure. */
  readonly retold = { command: 0, failed: 0, refused: 0, cutOff: 0 };
  /** The run's folder. */
  root: string | undefined;
  readonly #recorded: number[] = [];
  readonly #logged: number[] = [];
  readonly #names = new Map<string, string>();
  readonly #threads = new Threads();

  readonly view: RunView = (event) => {
    const { seq, type, depth, timestamp, logTime } = event;
    this.root = event.root;
    const time = Date.parse(timestamp);
    this.#recorded.push(time);
    this.#logged.push(logTime === timestamp ? time : logTime === undefined ? Number.NaN : Date.parse(logTime));
    if (isSilent(event)) return;
    const refused = type === "tool_result" && event.outcome.refused;
    const cutOff = type === "tool_result" && event.outcome.cutOff;
    const failed = hasFailed(event) && !refused && !cutOff;
    const hidden = event.masked > 0 || event.withheld;
    const image = imagesIn(event.raw.content).length > 0;
    if (type === "tool_result" && event.repeatsFailure)
      this.retold[refused ? "refused" : cutOff ? "cutOff" : "failed"]++;
    if (type === "tool_called" && event.call.finishes && event.action.kind === "command") this.retold.command++;
    // However late a result came, it shares its call's row.
    if (type === "tool_result" && event.call) {
      const row = this.rowOf[event.call.seq]!;
      this.rowOf[seq] = Object.assign(row, {
        end: seq,
        failed,
        refused,
        cutOff,
        hidden: row.hidden || hidden,
        image: row.image || image,
      });
      return;
    }
    if (type === "node_ended" && event.start) Object.assign(this.rowOf[event.start]!, { end: seq, failed });
    const kind = kindOf(event);
    const name = this.#shared(type === "node_started" || type === "node_ended" ? event.node : labelOf(event));
    const [parent, starter] = [event.parent?.seq, this.#threads.of(event)];
    const thread = starter && this.rowOf[starter.seq];
    // A call whose input is withheld, or whose tool is unknown, shows what it was by the steps inside it.
    if (thread?.kind === "call" && (thread.hidden || type === "message")) thread.kind = "agent";
    this.rowOf[seq] = {
      seq,
      end: undefined,
      type,
      kind,
      name,
      depth,
      parent,
      thread,
      failed,
      refused,
      cutOff,
      hidden,
      image,
    };
    this.rows.push(this.rowOf[seq]);
  };

  /** The rows in the order of reading: each sub-agent's together, after the call that started it. */
  threaded(): OutlineRow[] {
    const threads = new Map<OutlineRow | undefined, OutlineRow[]>();
    for (const row of this.rows) if (!threads.get(row.thread)?.push(row)) threads.set(row.thread, [row]);
    const ordered: OutlineRow[] = [];
    const due = threads.get(undefined)?.reverse() ?? [];
    for (let row = due.pop(); row; row = due.pop()) {
      ordered.push(row);
      for (const inner of threads.get(row)?.reverse() ?? []) due.push(inner);
    }
    return ordered;
  }

  /** Each event's time, by the clock that the summary goes by. */
  times({ grade }: IntactProof): number[] {
    let last = this.#logged.find(Number.isFinite);
    if (grade === "receipted" || last === undefined) return this.#recorded;
    return this.#logged.map((time) => {
      if (Number.isFinite(time)) last = time;
      return last!;
    });
  }

  /** Rows with one name share one string. */
  #shared(text: string): string {
    const name = clip(text, NAME_LENGTH);
    if (!this.#names.has(name)) remember(this.#names, name, name);
    return this.#names.get(name) ?? name;
  }
}
