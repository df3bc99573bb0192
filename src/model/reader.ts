// The one pass over a run that every view shares: it types each event, and links it to the earlier ones that it names.
import type { EventListener } from "../verify/event.ts";
import { CallIndex, remember } from "./calls.ts";
import { idOf, type TypedEvent, typeEvent } from "./events.ts";
import { InnerCalls } from "./scripts.ts";

export type RunView = (event: TypedEvent) => void;

/**
 * A listener for the verifier, which gives each event to these views. They must show nothing before the verdict.
 * Given the proofs of one session in turn, it numbers their events on, and pairs a result with a call of an earlier one.
 */
export function readRun(...views: RunView[]): EventListener {
  const calls = new CallIndex();
  const innerCalls = new InnerCalls();
  const nodeStarts = new Map<string, number>();
  let root: string | undefined;
  let [earlier, last] = [0, 0];

  function called(event: TypedEvent<"tool_called">): void {
    const { seq, tool, depth, inner, by, raw } = event;
    const { kind } = event.action;
    const id = idOf(raw.json.get("call_id"));
    const mayBeCommand = kind === "command" || event.withheld;
    event.call = { seq, id, tool, kind, mayBeCommand, depth, inner, by, commandsToCome: 0, result: undefined };
    innerCalls.called(event);
    calls.add(event.call);
  }

  /** A result with `call_seq` answers that call or none. One without it can only be paired by its id. */
  function answered(event: TypedEvent<"tool_result">): void {
    const { tool, outcome, raw } = event;
    const isOrphan = outcome.status === "orphan";
    if (isOrphan && earlier === 0) return;
    const seq = raw.json.get("call_seq");
    const call = seq.present
      ? calls.openAt(earlier + seq.number()!)
      : calls.openWith(idOf(raw.json.get("call_id")), tool);
    if (!call || (isOrphan && call.seq > earlier)) return;
    calls.close(call, { exitCode: outcome.exitCode, failed: outcome.failed });
    event.call = call;
    event.repeatsFailure = outcome.failed && innerCalls.repeatsFailure(call);
  }

  return (raw) => {
    const event = typeEvent(raw, root) as TypedEvent;
    if (raw.seq === 1) earlier = last;
    event.seq = last = earlier + raw.seq;
    const parentId = idOf(raw.json.get("parent_call_id"));
    if (parentId !== null) {
      event.parent = calls.named(parentId);
      event.depth = (event.parent?.depth ?? 0) + 1;
    }
    if (event.type === "tool_called") called(event);
    else if (event.type === "tool_result") answered(event);
    else if (event.type === "run_started") root = event.root = event.cwd;
    else if (event.type === "node_started") remember(nodeStarts, visitOf(event), event.seq);
    else if (event.type === "node_ended") {
      event.start = nodeStarts.get(visitOf(event));
      nodeStarts.delete(visitOf(event));
    }
    for (const view of views) view(event);
  };
}

/** `step` tells apart the visits to one node, as in parallel branches. */
const visitOf = ({ node, raw }: TypedEvent<"node_started" | "node_ended">): string =>
  JSON.stringify([node, idOf(raw.json.get("step"))]);
