// Built-in copies: what a proof holds twice because a program passed it on, and not because someone said it again.
import { canonicalView } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import { type Call, remember } from "../../model/calls.ts";
import type { TypedEvent } from "../../model/events.ts";
import { readable } from "../../model/text.ts";
import { isSilent } from "../timeline/entry.ts";
import { BareText, isVocabulary } from "./bare-text.ts";
import { TextTable } from "./text-table.ts";

/** An event's number, or the outputs. */
export type Source = number | "outputs";

/** Why something is withheld that was not asked for: it has the same text, task, answer, call or command. */
export interface Copy {
  of: Source;
  same: "text" | "task" | "answer" | "call" | "command";
}

/**
 * The member of its content in which an event relays text from elsewhere in the run: `true` for all of them. The outputs
 * are a relay too. Text goes from a relay and its origin together, whichever of them was selected.
 */
export function relayIn(event: TypedEvent): string | boolean {
  switch (event.type) {
    case "run_started":
      return "input";
    case "run_ended":
      return "error";
    case "message":
      return event.role !== "user" && event.role !== "assistant";
    case "tool_result":
      return event.call?.kind === "agent";
    default:
      return ["node_started", "node_ended", "decision", "memory_op", "unreadable"].includes(event.type);
  }
}

export const relayedValues = (content: Json, relay: string | boolean): Json[] =>
  typeof relay === "string" ? [content.get(relay)] : relay ? Object.values(content.without("salt")) : [];

const mayDeliver = (event: TypedEvent): boolean =>
  event.raw.content.present &&
  (event.type === "tool_result"
    ? ["agent", "fileless", "poll"].includes(event.call?.kind ?? "")
    : event.type === "message" && event.role === "system");

interface Member {
  seq: number;
  selected: boolean;
}

/** A result, and the events whose output it reports. */
interface Answer {
  whole?: Member;
  parts: Member[];
}

const PARTS_KEPT = 20_000;

/**
 * The two ends of one call: what it hands down to a script's calls, a sub-agent or the kernel, and what they hand back.
 * These are rewritten on the way, as a patch becomes a diff, so they are tied by the proof's own links and not by text.
 */
export class CallCopies {
  readonly #copies = new Map<number, Copy>();
  readonly #tasks = new WeakMap<Call, Member>();
  readonly #answers = new WeakMap<Call, Answer>();
  readonly #lastCalls = new WeakMap<Call, Member | false>();
  readonly #processes = new Map<string, Answer>();
  /** For an inner call, the call that made it; and the same by number, as the kernel's events name a call. */
  readonly #makers = new WeakMap<Call, Call>();
  readonly #makerSeqs = new Map<number, number>();
  /** What sub-agents said after their call's result. A notice, or the result of a wait, hands it to the parent. */
  #lateReplies: TextTable<Member> | undefined;
  readonly #bare = new BareText();

  of(seq: number): Copy | undefined {
    return this.#copies.get(seq);
  }

  /** Give it every event in order. */
  view(event: TypedEvent, selected: boolean): void {
    const member = { seq: event.seq, selected };
    if (this.#lateReplies && mayDeliver(event)) this.#delivered(event.raw.content, member);
    if (event.type === "tool_called") this.#called(event, member);
    else if (event.type === "tool_result" && event.call) this.#answered(event.call, member);
    else if (event.type === "message" && event.parent && !isSilent(event)) this.#said(event, event.parent, member);
    else if ((event.type === "kernel_saw" || event.type === "kernel_mismatch") && event.callSeq && selected) {
      for (const seq of [event.callSeq, this.#makerSeqs.get(event.callSeq)])
        if (seq) this.#take(seq, member, "command");
    }
  }

  #called({ call, parent }: TypedEvent<"tool_called">, member: Member): void {
    if (call.kind !== "command" && call.kind !== "read" && call.kind !== "edit") this.#tasks.set(call, member);
    // Some sub-agents answer by calling a tool that does nothing else.
    if (parent?.kind === "agent" && !parent.result) this.#lastCalls.set(parent, call.kind === "fileless" && member);
    const maker = call.inner && (call.finishes ?? call.script ?? parent);
    if (!maker || maker.kind === "agent") return;
    this.#makers.set(call, maker);
    remember(this.#makerSeqs, call.seq, maker.seq);
    if (member.selected) this.#take(maker.seq, member, "call");
  }

  #said({ role, text }: TypedEvent<"message">, call: Call, member: Member): void {
    // Some logs call the parent a user.
    const task = (role === "parent" || role === "user") && this.#tasks.get(call);
    if (task) {
      this.#tie(task, member, "task");
      this.#tasks.delete(call);
    } else if (role === "assistant" && !call.result) this.#answers.set(call, { parts: [member] });
    else if (role === "assistant" && (this.#lateReplies?.size ?? 0) < PARTS_KEPT) {
      const reply = readable(text);
      if (isVocabulary(reply)) return;
      this.#lateReplies ??= new TextTable();
      this.#lateReplies.add(this.#bare.read(canonicalView(reply)), member);
    }
  }

  #delivered(content: Json, member: Member): void {
    for (const reply of this.#lateReplies!.within(this.#bare.read(content.source))) this.#tie(member, reply, "answer");
  }

  #answered(call: Call, member: Member): void {
    const lastCall = this.#lastCalls.get(call);
    const lastReply = this.#answers.get(call)?.parts[0];
    if (lastCall && lastCall.seq > (lastReply?.seq ?? 0)) this.#tie(member, lastCall, "answer");
    const maker = this.#makers.get(call);
    if (maker) this.#join(this.#answerOf(maker), member, false);
    // The end of a slow command has all the output that its polls had in parts.
    if (call.process) {
      const known = this.#processes.get(call.process);
      const answer = !known || (call.inner && known.whole) ? { parts: [] } : known;
      remember(this.#processes, call.process, answer);
      this.#join(answer, member, call.inner);
    }
    const isLast = call.kind === "read" || call.kind === "edit" || call.result?.exitCode !== undefined;
    if (!isLast || this.#answers.has(call)) this.#join(this.#answerOf(call), member, true);
  }

  #answerOf(call: Call): Answer {
    if (!this.#answers.has(call)) this.#answers.set(call, { parts: [] });
    return this.#answers.get(call)!;
  }

  #join(answer: Answer, member: Member, isWhole: boolean): void {
    if (isWhole) {
      answer.whole = member;
      for (const part of answer.parts.splice(0)) this.#tie(member, part, "answer");
    } else if (answer.whole) this.#tie(answer.whole, member, "answer");
    else if (answer.parts.length < PARTS_KEPT) answer.parts.push(member);
  }

  #tie(one: Member, other: Member, same: Copy["same"]): void {
    if (one.selected && !other.selected) this.#take(other.seq, one, same);
    else if (other.selected && !one.selected) this.#take(one.seq, other, same);
  }

  #take(seq: number, { seq: of }: Member, same: Copy["same"]): void {
    if (!this.#copies.has(seq)) this.#copies.set(seq, { of, same });
  }
}
