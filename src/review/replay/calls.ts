// The calls of a proof, as a replay needs them.

import { MARKER } from "../../format/marker.ts";
import { canonicalText, type Plain } from "../../lib/json/canonical.ts";
import type { Json } from "../../lib/json/json.ts";
import type { Call } from "../../model/calls.ts";
import { readRun } from "../../model/reader.ts";
import type { Interval } from "../../model/schedule.ts";
import { fitsParts } from "../../model/text.ts";

/** `input` and `output` are canonical JSON, or undefined where they are withheld or there is none. */
export interface RecordedCall extends Interval {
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
  readonly #recorded = new WeakMap<Call, RecordedCall>();
  /** The calls that the replay answers, and all that lie inside them. Those inner ones will not be made again. */
  readonly #covered = new WeakSet<Call>();

  constructor(only?: readonly string[]) {
    this.#only = only;
  }

  readonly listen = readRun((event) => {
    const { seq, withheld, parent } = event;
    const text = (value: Json): string | undefined => (withheld ? undefined : canonicalText(value));
    if (event.type === "tool_called") {
      const { call, tool = "" } = event;
      if (parent && this.#covered.has(parent)) return void this.#covered.add(call);
      if (this.#only && !this.#only.includes(tool)) return;
      const recorded = { seq, end: 0, tool, input: text(event.input), masked: event.masked > 0, made: false };
      this.#covered.add(call);
      this.#recorded.set(call, recorded);
      this.calls.push(recorded);
    } else if (event.type === "tool_result" && event.call) {
      const status = event.outcome.status === "error" ? "error" : "ok";
      Object.assign(this.#recorded.get(event.call) ?? {}, { end: seq, status, output: text(event.outcome.output) });
    } else if (event.type === "memory_op" && event.op === "tools/list" && !withheld) {
      if (!this.toolLists.has(text(event.key)!)) this.toolLists.set(text(event.key)!, text(event.value)!);
    }
  });
}

/** Whether masking could have turned `actual` into `recorded`. A marker stands for any text within one string. */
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
  // `split` puts each marker's kind at an odd place.
  const unmasked = recorded.split(MARKER).filter((_, index) => index % 2 === 0);
  return fitsParts(unmasked, actual, 1);
}
