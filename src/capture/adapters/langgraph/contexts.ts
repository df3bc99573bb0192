// The node or tool call that each chain, tool and model runs inside. A job can outlive those, so none is forgotten.
import type { CallStatus } from "../../library/run.ts";
import type { CallContext } from "../call-context.ts";
import type { EventWriter } from "../event-writer.ts";
import type { FrameworkRun } from "../framework-run.ts";

export class Contexts {
  readonly #recording: FrameworkRun;
  /** By the id of any chain, tool or model. */
  readonly #around = new Map<unknown, CallContext | undefined>();
  /** By the id of a node or a tool, and by its `name`. */
  readonly #inside = new Map<unknown, CallContext>();

  constructor(recording: FrameworkRun) {
    this.#recording = recording;
  }

  /** `names` are for what has lost its parent's id: the call and the node that it may run inside. */
  started(runId: string, parentId: string | undefined, names: unknown[], isNode = false): EventWriter {
    if (this.#around.has(runId)) return this.heard(runId);
    const isKnown = this.#around.has(parentId);
    const direct = (isKnown ? [parentId] : names).map((name) => this.#inside.get(name)).find(Boolean);
    const around = direct ?? this.#around.get(parentId);
    this.#around.set(runId, around);
    if (!isNode) around?.began(!direct);
    return this.heard(runId);
  }

  /** Gives what to write the events of `runId` to. */
  heard(runId: string): EventWriter {
    const around = this.#around.get(runId);
    around?.heard();
    return around ?? this.#recording;
  }

  /** For a graph that is about to start, and that is not this run's wherever it runs. */
  disown(runId: string): void {
    this.#around.set(runId, undefined);
  }

  open(runId: string, name: unknown, tool?: string): void {
    const inside = (this.#around.get(runId) ?? this.#recording).inside(tool);
    for (const key of [runId, name]) if (key !== undefined) this.#inside.set(key, inside);
  }

  close(runId: string, status: CallStatus): void {
    this.#inside.get(runId)?.close(status);
  }
}
