// The one pass over a run that every view shares: it types each event, and links it to the earlier ones that it names.
import { endedInBackground } from "../agents/actions.ts";
import type { EventListener, ProofEvent } from "../verify/result.ts";
import { CallIndex, remember } from "./calls.ts";
import { idOf, type TypedEvent, typeEvent } from "./events.ts";
import { InnerCalls } from "./scripts.ts";

export type RunView = (event: TypedEvent) => void;

/** A listener for the verifier, which gives each event to these views. They publish nothing before the verdict. */
export function readRun(...views: RunView[]): EventListener {
  const reader = new RunReader();
  return (raw) => {
    const event = reader.read(raw);
    for (const view of views) view(event);
  };
}

class RunReader {
  readonly #calls = new CallIndex();
  readonly #innerCalls = new InnerCalls();
  readonly #nodeStarts = new Map<string, number>();
  #root: string | undefined;

  read(raw: ProofEvent): TypedEvent {
    const event = typeEvent(raw, this.#root) as TypedEvent;
    const parentId = idOf(raw.json.get("parent_call_id"));
    if (parentId !== null) {
      event.parent = this.#calls.named(parentId);
      event.depth = (event.parent?.depth ?? 0) + 1;
    }
    if (event.type === "tool_called") this.#called(event);
    else if (event.type === "tool_result") this.#answered(event);
    else if (event.type === "run_started") this.#root = event.root = event.cwd;
    else if (event.type === "node_started") remember(this.#nodeStarts, visitOf(event), event.seq);
    else if (event.type === "node_ended") {
      event.start = this.#nodeStarts.get(visitOf(event));
      this.#nodeStarts.delete(visitOf(event));
    } else if (event.type === "message" && event.role !== "assistant") {
      const id = endedInBackground(event.text);
      const call = id === undefined ? undefined : this.#calls.named(id);
      if (call?.mayBeCommand && call.result) event.finishes = call;
    }
    return event;
  }

  #called(event: TypedEvent<"tool_called">): void {
    const { seq, tool, depth, inner, raw } = event;
    const { kind } = event.action;
    const id = idOf(raw.json.get("call_id"));
    const mayBeCommand = kind === "command" || event.withheld;
    event.call = { seq, id, tool, kind, mayBeCommand, depth, inner, commandsToCome: 0, result: undefined };
    this.#innerCalls.called(event);
    this.#calls.add(event.call);
  }

  /** A result with `call_seq` answers that call or none. One without it can only be paired by its id. */
  #answered(event: TypedEvent<"tool_result">): void {
    const { tool, outcome, raw } = event;
    if (outcome.status === "orphan") return;
    const seq = raw.json.get("call_seq");
    const call = seq.present
      ? this.#calls.openAt(seq.number())
      : this.#calls.openWith(idOf(raw.json.get("call_id")), tool);
    if (!call) return;
    this.#calls.close(call, { exitCode: outcome.exitCode, failed: outcome.failed });
    event.call = call;
    event.repeatsFailure = outcome.failed && this.#innerCalls.repeatsFailure(call);
  }
}

/** `step` tells apart the visits to one node, as in parallel branches. */
const visitOf = ({ node, raw }: TypedEvent<"node_started" | "node_ended">): string =>
  JSON.stringify([node, idOf(raw.json.get("step"))]);
