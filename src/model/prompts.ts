// What was asked, by the one rule that the summary and attribution share.

import type { Json } from "../lib/json/json.ts";
import { isModels } from "./calls.ts";
import type { TypedEvent } from "./events.ts";
import type { RunView } from "./reader.ts";
import { clip, readable } from "./text.ts";

export interface Prompt {
  seq: number;
  /** Absent if it is withheld. */
  text?: string;
  /** Nobody typed it, but the work began from it, as from an approved plan. */
  notice?: true;
}

/** The first prompts, or the run's input if it has none, and how many there are. */
export type Prompts = { first: Prompt[]; count: number };

const SLASH_COMMAND = /^\/[\w:-]+( \S+)?$/;

/** An input of `{ system, prompt }` has the model's instructions beside the request. */
const requestIn = (input: Json): string =>
  input.kind === "null" ? "" : readable(input.has("system") ? input.get("prompt").or(input) : input);

export class PromptReader {
  readonly #limits: { kept: number; length: number };
  #prompts: Prompts = { first: [], count: 0 };
  #input: Prompt | undefined;
  /** Whether the model has said or called anything, and the last notice before it did. */
  #working = false;
  #notice: Prompt | undefined;

  /** How many prompts to keep, and how many characters of each. */
  constructor(limits: { kept: number; length: number }) {
    this.#limits = limits;
  }

  get prompts(): Prompts {
    return this.#prompts.count === 0 && this.#input ? { first: [this.#input], count: 1 } : this.#prompts;
  }

  readonly view: RunView = (event) => {
    if (event.type === "message" && event.depth === 0) this.#said(event);
    else if (event.type === "tool_called" && isModels(event.call)) this.#work();
    else if (event.type === "run_started") this.#input = this.#promptOf(event, requestIn(event.input));
  };

  #said(event: TypedEvent<"message">): void {
    const prompt = (): Prompt | undefined => this.#promptOf(event, readable(event.text));
    if (event.role === "user" || event.role === "parent") this.#ask(prompt());
    else if (event.role === "assistant") this.#work();
    else if (!this.#working) this.#notice = prompt() ?? this.#notice;
  }

  #ask(prompt: Prompt | undefined): void {
    if (!prompt) return;
    // A slash command that the model never acted on, such as `/clear`, was for the agent's program.
    if (!this.#working && SLASH_COMMAND.test(this.#prompts.first[0]?.text ?? ""))
      this.#prompts = { first: [], count: 0 };
    // A message that steers work under way must not pass for the input that began it.
    if (this.#working && this.#prompts.count === 0 && this.#input?.text !== undefined)
      this.#prompts = { first: [this.#input], count: 1 };
    if (this.#prompts.count++ < this.#limits.kept) this.#prompts.first.push(prompt);
  }

  /** A model that starts unasked acts on what it was last told. A later prompt must not pass for the request. */
  #work(): void {
    if (!this.#working && this.#notice && this.#prompts.count === 0 && this.#input?.text === undefined)
      this.#ask({ ...this.#notice, notice: true });
    this.#working = true;
  }

  #promptOf({ seq, withheld }: TypedEvent, text: string): Prompt | undefined {
    if (withheld) return { seq };
    return text.trim() ? { seq, text: clip(text.trim(), this.#limits.length) } : undefined;
  }
}
