// A summary for a reviewer: with its lists, what was asked, and the last test.

import type { Json } from "../lib/json/json.ts";
import type { IntactProof } from "../verify/result.ts";
import { isModels } from "./calls.ts";
import type { TypedEvent } from "./events.ts";
import { type Labels, labelsOf } from "./labels.ts";
import type { RunView } from "./reader.ts";
import { testIn } from "./shell/test-command.ts";
import { ROWS_KEPT, Summarizer, type Summary, type SummaryRow } from "./summary.ts";
import { clip, readable } from "./text.ts";

export interface Prompt {
  seq: number;
  /** Absent if it is withheld. */
  text?: string;
  /** Nobody typed it, but the work began from it, as from an approved plan. */
  notice?: true;
}

export interface LastTest extends SummaryRow {
  /** An exit code of 0 would not show that its tests passed. */
  mayHide: boolean;
  /** An edit, or a call whose content is withheld, came after it. */
  editedSince: boolean;
  withheldSince: boolean;
}

export interface FullSummary extends Summary {
  /** The first prompts, or the run's input if it has none, and how many there are. */
  prompts: { first: Prompt[]; count: number };
  labels: Labels;
  lastTest?: LastTest;
  /** How many of the latest commands were read in search of it. */
  commandsRead: number;
  /** The proof has git's state before and after the run. */
  hasGitState: boolean;
  /** What cannot be told from the proof. */
  unknown: { withheldCalls: number; editsWithNoResult: number; commandsWithNoCode: number; hooksNotLogged: number };
}

const SLASH_COMMAND = /^\/[\w:-]+( \S+)?$/;
const LABEL_LENGTH = 200;
const PROMPTS_KEPT = 100;
const PROMPT_LENGTH = 2000;
const COMMAND_CHARACTERS_KEPT = 2 ** 20;

/** An input of `{ system, prompt }` has the model's instructions beside the request. */
const requestIn = (input: Json): string =>
  input.kind === "null" ? "" : readable(input.has("system") ? input.get("prompt").or(input) : input);

/** Ask for the summary once the proof has proved intact. Memory is bounded. */
export class FullSummarizer {
  readonly #summarizer = new Summarizer();
  #prompts: FullSummary["prompts"] = { first: [], count: 0 };
  #input: Prompt | undefined;
  #labels: Labels = { tags: [], metadata: [] };
  /** Whether the model has said or called anything, and the last notice before it did. */
  #working = false;
  #notice: Prompt | undefined;
  /** The latest commands, whole: a test often follows a long script. */
  readonly #commands: { seq: number; command: string }[] = [];
  #characters = 0;
  readonly #unknown = { withheldCalls: 0, editsWithNoResult: 0, commandsWithNoCode: 0, hooksNotLogged: 0 };
  readonly #latest = { edit: 0, withheld: 0 };
  #gitStates = 0;

  readonly view: RunView = (event) => {
    this.#summarizer.view(event);
    if (event.type === "tool_called") this.#called(event);
    else if (event.type === "tool_result") this.#answered(event);
    else if (event.type === "message" && event.depth === 0) this.#said(event);
    else if (event.type === "run_started" || event.type === "run_ended") {
      if (event.git) this.#gitStates++;
      if (event.type === "run_ended") return;
      this.#input = promptOf(event, requestIn(event.input));
      this.#labels = labelsOf(event, LABEL_LENGTH);
    }
  };

  summary(proof: IntactProof): FullSummary {
    const summary = this.#summarizer.summary(proof);
    return {
      ...summary,
      prompts: this.#prompts.count === 0 && this.#input ? { first: [this.#input], count: 1 } : this.#prompts,
      labels: this.#labels,
      lastTest: this.#lastTest(summary.lists!.commands),
      commandsRead: this.#commands.length,
      hasGitState: this.#gitStates === 2,
      unknown: { ...this.#unknown },
    };
  }

  #said(event: TypedEvent<"message">): void {
    const prompt = (): Prompt | undefined => promptOf(event, readable(event.text));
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
    if (this.#prompts.count++ < PROMPTS_KEPT) this.#prompts.first.push(prompt);
  }

  /** A model that starts unasked acts on what it was last told. A later prompt must not pass for the request. */
  #work(): void {
    if (!this.#working && this.#notice && this.#prompts.count === 0 && this.#input?.text === undefined)
      this.#ask({ ...this.#notice, notice: true });
    this.#working = true;
  }

  #called({ seq, call, action, withheld, resultLogged }: TypedEvent<"tool_called">): void {
    if (call.finishes) return;
    if (isModels(call)) this.#work();
    if (call.by === "hook" && !resultLogged) this.#unknown.hooksNotLogged++;
    if (withheld) {
      this.#unknown.withheldCalls++;
      this.#latest.withheld = seq;
    } else if (action.kind === "edit") {
      this.#unknown.editsWithNoResult++;
      if (!resultLogged) this.#latest.edit = seq;
    } else if (action.kind === "command") {
      this.#commands.push({ seq, command: action.command });
      this.#characters += action.command.length;
      while (this.#commands.length > ROWS_KEPT || this.#characters > COMMAND_CHARACTERS_KEPT)
        this.#characters -= this.#commands.shift()!.command.length;
    }
  }

  #answered({ seq, call, outcome: { failed, exitCode } }: TypedEvent<"tool_result">): void {
    const isTold = failed || exitCode !== undefined;
    if (call?.finishes) this.#unknown.commandsWithNoCode -= Number(isTold && call.finishes.kind === "command");
    else if (call?.kind === "command") this.#unknown.commandsWithNoCode += Number(!isTold);
    else if (call?.kind === "edit") {
      this.#unknown.editsWithNoResult--;
      if (!failed) this.#latest.edit = seq;
    }
  }

  /** A test that was refused must not hide how the one before it ended. */
  #lastTest(rows: SummaryRow[]): LastTest | undefined {
    let refused: LastTest | undefined;
    for (const { seq, command } of this.#commands.toReversed()) {
      const test = testIn(command);
      if (!test) continue;
      const row = rows.find((one) => one.seq === seq)!;
      const last = {
        ...row,
        ...test,
        editedSince: this.#latest.edit > seq,
        withheldSince: this.#latest.withheld > seq,
      };
      if (!row.refused) return last;
      refused ??= last;
    }
    return refused;
  }
}

function promptOf({ seq, withheld }: TypedEvent, text: string): Prompt | undefined {
  if (withheld) return { seq };
  return text.trim() ? { seq, text: clip(text.trim(), PROMPT_LENGTH) } : undefined;
}
