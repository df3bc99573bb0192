// Which sub-agent an event belongs to. It goes by what is in the clear, so a withheld call still starts its thread.
import type { Call } from "../../model/calls.ts";
import type { TypedEvent } from "../../model/events.ts";

export class Threads {
  readonly #outer = new WeakMap<Call, Call>();
  readonly #starters = new WeakSet<Call>();

  /**
   * The call that started the event's thread, or none for the main one. Give it each event in turn. A script's commands
   * and a slow command's end have a parent too, but stay in that parent's thread, where their time matters.
   */
  of(event: TypedEvent): Call | undefined {
    const { parent } = event;
    if (!parent) return undefined;
    const isCall = event.type === "tool_called";
    if (!isCall || !event.inner || (parent.kind === "agent" && parent.id !== event.call.id)) this.#starters.add(parent);
    const thread = this.#starters.has(parent) ? parent : this.#outer.get(parent);
    if (isCall && thread) this.#outer.set(event.call, thread);
    return thread;
  }

  /** Whether a thread is that one, or lies inside it. */
  isWithin(thread: Call | undefined, outer: Call): boolean {
    while (thread && thread.seq > outer.seq) thread = this.#outer.get(thread);
    return thread === outer;
  }
}
