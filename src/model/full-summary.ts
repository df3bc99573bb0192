// A summary for a reviewer: with its lists, what was asked, and the last test.

import type { IntactProof } from "../verify/result.ts";
import { remember } from "./calls.ts";
import type { TypedEvent } from "./events.ts";
import { type Labels, labelsOf } from "./labels.ts";
import { onlyReads } from "./only-reads.ts";
import { PromptReader, type Prompts } from "./prompts.ts";
import type { RunView } from "./reader.ts";
import { testIn } from "./shell/test-command.ts";
import { ROWS_KEPT, Summarizer, type Summary, type SummaryRow } from "./summary.ts";

export interface LastTest extends SummaryRow {
  /** An exit code of 0 would not show that its tests passed. */
  mayHide: boolean;
  /** An edit, or a call whose content is withheld, came after it. */
  editedSince: boolean;
  withheldSince: boolean;
  /** What came after it that may have changed files, though no edit is known to have. */
  mayHaveChanged?: "command" | "edit" | "hook";
}

export interface FullSummary extends Summary {
  prompts: Prompts;
  labels: Labels;
  lastTest?: LastTest;
  /** How many of the latest commands were read in search of it. */
  commandsRead: number;
  /** The proof has git's state before and after the run. */
  hasGitState: boolean;
  /** What cannot be told from the proof. */
  unknown: { withheldCalls: number; editsWithNoResult: number; commandsWithNoCode: number; hooksNotLogged: number };
}

const LABEL_LENGTH = 200;
const PROMPTS = { kept: 100, length: 2000 };
const COMMAND_CHARACTERS_KEPT = 2 ** 20;

/** Ask for the summary once the proof has proved intact. Memory is bounded. */
export class FullSummarizer {
  readonly #summarizer = new Summarizer();
  readonly #prompts = new PromptReader(PROMPTS);
  #labels: Labels = { tags: [], metadata: [] };
  /** The latest commands, whole: a test often follows a long script. */
  readonly #commands: { seq: number; command: string }[] = [];
  #characters = 0;
  readonly #unknown = { withheldCalls: 0, editsWithNoResult: 0, commandsWithNoCode: 0, hooksNotLogged: 0 };
  readonly #latest = { edit: 0, withheld: 0 };
  /** The edits whose outcome is unknown so far, by `seq`. */
  readonly #openEdits = new Map<number, true>();
  #gitStates = 0;

  readonly view: RunView = (event) => {
    this.#summarizer.view(event);
    this.#prompts.view(event);
    if (event.type === "tool_called") this.#called(event);
    else if (event.type === "tool_result") this.#answered(event);
    else if (event.type === "run_started" || event.type === "run_ended") {
      if (event.git) this.#gitStates++;
      if (event.type === "run_started") this.#labels = labelsOf(event, LABEL_LENGTH);
    }
  };

  summary(proof: IntactProof): FullSummary {
    const summary = this.#summarizer.summary(proof);
    return {
      ...summary,
      prompts: this.#prompts.prompts,
      labels: this.#labels,
      lastTest: this.#lastTest(summary.lists!.commands),
      commandsRead: this.#commands.length,
      hasGitState: this.#gitStates === 2,
      unknown: { ...this.#unknown },
    };
  }

  #called({ seq, call, action, withheld, resultLogged }: TypedEvent<"tool_called">): void {
    if (call.finishes) return;
    if (call.by === "hook" && !resultLogged) this.#unknown.hooksNotLogged++;
    if (withheld) {
      this.#unknown.withheldCalls++;
      this.#latest.withheld = seq;
    } else if (action.kind === "edit") {
      this.#unknown.editsWithNoResult++;
      remember(this.#openEdits, seq, true);
      if (!resultLogged) this.#latest.edit = seq;
    } else if (action.kind === "command") {
      this.#commands.push({ seq, command: action.command });
      this.#characters += action.command.length;
      while (this.#commands.length > ROWS_KEPT || this.#characters > COMMAND_CHARACTERS_KEPT)
        this.#characters -= this.#commands.shift()!.command.length;
    }
  }

  #answered({ seq, call, outcome: { failed, cutOff, exitCode } }: TypedEvent<"tool_result">): void {
    const isTold = failed || exitCode !== undefined;
    if (call?.finishes) this.#unknown.commandsWithNoCode -= Number(isTold && call.finishes.kind === "command");
    else if (call?.kind === "command") this.#unknown.commandsWithNoCode += Number(!isTold);
    else if (call?.kind === "edit" && !cutOff) {
      this.#unknown.editsWithNoResult--;
      this.#openEdits.delete(call.seq);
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
      if (!row.refused) return { ...last, mayHaveChanged: this.#mayHaveChanged(seq, rows) };
      refused ??= last;
    }
    return refused;
  }

  #mayHaveChanged(test: number, rows: SummaryRow[]): LastTest["mayHaveChanged"] {
    const writers = this.#commands
      .filter(({ seq, command }) => seq >= test && !onlyReads(command, { afterTest: seq === test }))
      .map(({ seq }) => rows.find((row) => row.seq === seq)!)
      .filter(({ refused }) => !refused);
    if (writers.some(({ by }) => by !== "hook")) return "command";
    if ([...this.#openEdits.keys()].some((seq) => seq > test)) return "edit";
    return writers.length > 0 ? "hook" : undefined;
  }
}
