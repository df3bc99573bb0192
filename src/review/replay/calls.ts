// The calls of a proof, as a replay needs them.

import { MARKER } from "../../format/marker.ts";
import { canonicalText, type Plain } from "../../lib/json/canonical.ts";
import { callIdOf, OpenCalls, remember } from "../../model/calls.ts";
import type { Span } from "../../model/schedule.ts";
import type { ProofEvent } from "../../verify/result.ts";

/** `input` and `output` are canonical JSON, or undefined where they are withheld or there is none. */
export interface RecordedCall extends Span {
  tool: string;
  input: string | undefined;
  output?: string;
  status?: "ok" | "error";
  masked: boolean;
  made: boolean;
}

export class RecordedCalls {
  readonly calls: RecordedCall[] = [];
  /** The pages of an MCP server's first list of tools, by their cursor as JSON. */
  readonly toolLists = new Map<string, string>();
  readonly #only: readonly string[] | undefined;
  readonly #open = new OpenCalls<RecordedCall>();
  /** The calls that are answered from the proof, or lie inside one that is. What happened inside will not again. */
  readonly #covered = new Map<unknown, boolean>();

  constructor(only?: readonly string[]) {
    this.#only = only;
  }

  readonly listen = (event: ProofEvent): void => {
    const { type, seq, json, content, withheld } = event;
    const text = (name: string): string | undefined => (withheld ? undefined : canonicalText(content.get(name)));
    if (type === "tool_called") {
      const [id, parent] = [callIdOf(json.get("call_id")), json.get("parent_call_id")];
      const tool = json.get("tool").string() ?? "";
      const call = { seq, end: 0, tool, input: text("input"), masked: json.has("masked"), made: false };
      const inside = parent.present && this.#covered.get(callIdOf(parent)) === true;
      const wanted = !inside && (this.#only?.includes(tool) ?? true);
      remember(this.#covered, id, inside || wanted);
      this.#open.add(id, call);
      if (wanted) this.calls.push(call);
    } else if (type === "tool_result") {
      const status = json.get("status").is("error") ? "error" : "ok";
      Object.assign(this.#open.answer(event) ?? {}, { end: seq, status, output: text("output") });
    } else if (type === "memory_op" && json.get("op").is("tools/list") && !withheld) {
      if (!this.toolLists.has(text("key")!)) this.toolLists.set(text("key")!, text("value")!);
    }
  };
}

/** Whether a value could have been recorded so. A marker stands for any text, within its own string. */
export function fitsMasked(recorded: Plain, actual: Plain): boolean {
  if (typeof recorded === "string") {
    // A number under a secret's name is masked too.
    const isText = typeof actual === "string" || (typeof actual === "number" && recorded.search(MARKER) === 0);
    return isText && fitsText(recorded, String(actual));
  }
  if (typeof recorded !== "object" || typeof actual !== "object" || !recorded || !actual) return recorded === actual;
  const unmatched = new Map(Object.entries(actual));
  if (Array.isArray(recorded) !== Array.isArray(actual) || Object.keys(recorded).length !== unmatched.size)
    return false;
  return Object.entries(recorded).every(([name, value]) => {
    const names = unmatched.has(name) ? [name] : [...unmatched.keys()].filter((other) => fitsText(name, other));
    return names.some((other) => fitsMasked(value, unmatched.get(other)!) && unmatched.delete(other));
  });
}

function fitsText(recorded: string, actual: string): boolean {
  const [first = "", ...rest] = recorded.split(MARKER).filter((_, index) => index % 2 === 0);
  const last = rest.pop();
  if (last === undefined) return recorded === actual;
  let at = first.length;
  for (const part of rest) {
    const found = actual.indexOf(part, at + 1);
    if (found < 0) return false;
    at = found + part.length;
  }
  return actual.startsWith(first) && actual.endsWith(last) && at < actual.length - last.length;
}
