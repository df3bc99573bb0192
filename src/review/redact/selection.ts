// Which content a reader has asked to withhold.

import { namesOf } from "../../lib/json/canonical.ts";
import { indexOfSpelling, Json } from "../../lib/json/json.ts";
import { ENTRY } from "../../lib/json/scan.ts";
import type { Call } from "../../model/calls.ts";
import type { TypedEvent } from "../../model/events.ts";
import { withoutColours } from "../../model/text.ts";
import type { Copy } from "./copies.ts";

/** Whatever any member selects is withheld. A call takes its result with it, and a text its built-in copies. */
export interface Selection {
  /** Every event's content, and the outputs. */
  all?: boolean;
  /** Tools by name, or kinds of call: `command`, `edit`, `read` or `agent`. */
  tools?: readonly string[];
  events?: readonly (readonly [first: number, last: number])[];
  /** Tried on each name and value of the content and the outputs, as decoded text. */
  patterns?: readonly RegExp[];
  outputs?: boolean;
}

const SALT = ["salt"];
const OTHER_KINDS = ["edit", "read", "agent"];
/** All of these hold a command's text, input or output, so `command` selects them. */
const COMMAND_KINDS = ["command", "poll", "type", "script"];

/** The values in an event's content, which are its members but the salt. */
export function valuesOf(content: Json): Json[] {
  if (content.kind !== "object") return [content];
  const names = namesOf(content.text, content.entry).filter((name) => indexOfSpelling(content.text, name, SALT) < 0);
  return names.map((name) => new Json(content.text, name + ENTRY));
}

function holds(value: Json, pattern: RegExp): boolean {
  const found = (text: string): boolean => text.search(pattern) >= 0;
  switch (value.kind) {
    case "object":
      return value.members().some(([name, member]) => found(name) || holds(member, pattern));
    case "list":
      return value.items().some((item) => holds(item, pattern));
    case "number":
      return found(String(value.number()));
    case "string": {
      const text = value.string()!;
      // Tools often return JSON as text, whose own escapes would hide a match.
      const inner = /^\s*[[{"]/.test(text) && text.includes("\\") ? value.unwrap() : value;
      // A reader sees the text without its colour codes, which may lie inside a match.
      const isSplit = text.includes("\x1b") && found(withoutColours(text));
      return found(text) || isSplit || (inner !== value && holds(inner, pattern));
    }
    default:
      return false;
  }
}

export class Selector {
  readonly #selection: Required<Selection>;
  readonly #used = new Set<unknown>();
  readonly #selectedCalls = new WeakSet<Call>();
  /** The selected commands and checks, whose words the kernel's events repeat. */
  readonly #selectedCommands = new Set<number>();

  constructor({ all = false, tools = [], events = [], patterns = [], outputs = false }: Selection) {
    this.#selection = { all, tools, events, patterns, outputs };
  }

  /** What was asked for and is not in the proof. */
  get unused(): { tools: string[]; events: string[]; patterns: string[] } {
    const { tools, events, patterns } = this.#selection;
    const unused = (part: unknown): boolean => !this.#used.has(part);
    return {
      tools: tools.filter(unused),
      events: events.filter(unused).map(([first]) => String(first)),
      patterns: patterns.filter(unused).map(({ source }) => source),
    };
  }

  /**
   * Whether the event is to be withheld, and why if it only repeats a selected call. Call it for every event in order,
   * since a call decides for its result.
   */
  selects(event: TypedEvent): boolean | Copy {
    const named = this.#isNamed(event) || this.#selection.all;
    if (event.type === "tool_result") return named || (event.call !== undefined && this.#selectedCalls.has(event.call));
    if (event.type === "kernel_saw" || event.type === "kernel_mismatch") return named || this.#commandIn(event.callSeq);
    if (event.type === "check" && named && !this.#selection.all) this.#selectedCommands.add(event.seq);
    if (event.type !== "tool_called") return named;
    const selected = named || (event.inner && this.#makerOf(event));
    if (selected) this.#selectedCalls.add(event.call);
    if (selected && event.call.mayBeCommand && !this.#selection.all) this.#selectedCommands.add(event.seq);
    return selected;
  }

  selectsOutputs(outputs: Json): boolean {
    return this.matches([outputs]) || this.#selection.all || this.#selection.outputs;
  }

  matches(values: Json[]): boolean {
    return this.#any(this.#selection.patterns, (pattern) => values.some((value) => holds(value, pattern)));
  }

  /** An inner call repeats its maker's text and output. If that maker is not known, it may be a selected one. */
  #makerOf({ parent, depth, call }: TypedEvent<"tool_called">): boolean | Copy {
    const maker = parent ?? call.script;
    if (!maker) return depth > 0 && this.#used.size > 0;
    return this.#selectedCalls.has(maker) && { of: maker.seq, same: "call" };
  }

  /** What belongs to no call can hold any command's text, as a sandbox's arguments do. */
  #commandIn(callSeq: number | undefined): false | Copy {
    const of = callSeq ?? this.#selectedCommands.values().next().value;
    return of !== undefined && this.#selectedCommands.has(of) && { of, same: "command" };
  }

  #isNamed(event: TypedEvent): boolean {
    const { seq, raw } = event;
    const { tools, events, patterns } = this.#selection;
    const tool = "tool" in event ? event.tool : undefined;
    const kind = event.type === "tool_called" ? event.action.kind : event.type === "kernel_saw" ? "command" : "";
    const kindName = COMMAND_KINDS.includes(kind) ? "command" : OTHER_KINDS.find((other) => other === kind);
    const byTool = this.#any(tools, (name) => name === tool || name === kindName);
    const byNumber = this.#any(events, ([first, last]) => seq >= first && seq <= last);
    return (patterns.length > 0 && this.matches(valuesOf(raw.content))) || byTool || byNumber;
  }

  #any<T>(parts: readonly T[], applies: (part: T) => boolean): boolean {
    if (parts.length === 0) return false;
    const applying = parts.filter(applies);
    for (const part of applying) this.#used.add(part);
    return applying.length > 0;
  }
}
