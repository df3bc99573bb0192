// Finding, among a proof's events, the call that a result answers.
import type { CallId } from "../format/events.ts";
import type { Json } from "../lib/json/json.ts";
import type { ProofEvent } from "../verify/result.ts";

const REMEMBERED = 20_000;

export const callIdOf = (id: Json): CallId => id.string() ?? id.number() ?? null;

/** Sets a key. A map that has grown too large forgets its older half. */
export function remember<K, V>(map: Map<K, V>, key: K, value: V): void {
  if (map.set(key, value).size <= REMEMBERED) return;
  for (const old of [...map.keys()].slice(0, REMEMBERED / 2)) map.delete(old);
}

/** Whatever a view keeps of each call until its result comes. */
export class OpenCalls<T extends { tool: string | undefined }> {
  readonly #byId = new Map<CallId, T[]>();

  add(id: CallId, call: T): void {
    const waiting = this.#byId.get(id);
    if (!waiting) remember(this.#byId, id, [call]);
    else if (waiting.push(call) > REMEMBERED) waiting.splice(0, REMEMBERED / 2);
  }

  get(id: CallId): T | undefined {
    return this.#byId.get(id)?.[0];
  }

  /** Takes the oldest call that this result can answer. Ids may be reused or missing, so the tool counts too. */
  answer({ json }: ProofEvent): T | undefined {
    const id = callIdOf(json.get("call_id"));
    const waiting = this.#byId.get(id);
    if (!waiting || json.get("status").is("orphan")) return undefined;
    if (waiting.length === 1) {
      this.#byId.delete(id);
      return waiting[0];
    }
    const tool = json.get("tool").string();
    return waiting.splice(
      Math.max(
        0,
        waiting.findIndex((call) => call.tool === tool),
      ),
      1,
    )[0];
  }
}

/** Some agents flag a command that exits non-zero, and some call it a success. */
export const hasFailed = ({ json }: ProofEvent): boolean =>
  json.get("status").is("error") || Boolean(json.get("exit_code").number());
