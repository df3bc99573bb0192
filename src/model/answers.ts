// A reviewer's five questions, answered in the words that `show`, the Markdown export and the page share.
// What is withheld or unknown is said to be so, and never reads as none.
import { counted } from "../lib/counted.ts";
import type { IntactProof } from "../verify/result.ts";
import { describeWithheld } from "../verify/verify.ts";
import type { FullSummary, LastTest } from "./full-summary.ts";
import { setbacksOf } from "./summary.ts";
import { clip, joined } from "./text.ts";
import { describeGaps, some } from "./wording.ts";

export interface Answer {
  /** Whole sentences. They may quote the log, so they are untrusted. */
  text: string;
  /** `warn` for what is unknown or in doubt. */
  tone?: "bad" | "warn";
}

export type Answers = Record<"Asked" | "Changed" | "Failed" | "Checked" | "Lacks", Answer[]>;

const QUOTED = 250;

const told = (...answers: (Answer | false | undefined)[]): Answer[] => answers.filter((answer) => !!answer);
const doubt = (text: string): Answer => ({ text, tone: "warn" });
const alarm = (text: string): Answer => ({ text, tone: "bad" });

export const answersOf = (summary: FullSummary, proof: IntactProof): Answers => ({
  Asked: asked(summary),
  Changed: changed(summary),
  Failed: failed(summary, proof),
  Checked: checked(summary),
  Lacks: lacks(summary, proof),
});

/** Each answer on one line, with the request and the last test quoted in it. */
export function describeAnswers(summary: FullSummary, proof: IntactProof): [question: string, text: string][] {
  const { prompts, lastTest } = summary;
  const line = (text = ""): string => clip(text.replace(/\s+/g, " "), QUOTED);
  const quoted: Record<string, string | undefined> = {
    Asked: joined(
      " ",
      line(prompts.first[0]?.text),
      prompts.count > 1 && `(and ${counted(prompts.count - 1, "later prompt")})`,
    ),
    Checked: lastTest && `(event ${lastTest.seq}: ${line(lastTest.text)})`,
  };
  return Object.entries(answersOf(summary, proof)).map(([question, answers]) => [
    question,
    joined(" ", ...answers.map(({ text }) => text), quoted[question]),
  ]);
}

/** Empty where the first prompt can speak for itself. */
function asked({ prompts: { first } }: FullSummary): Answer[] {
  if (!first[0]) return [doubt("Unknown: the proof holds no prompt.")];
  if (first[0].text === undefined) return [doubt("The request is withheld.")];
  return first[0].notice ? [{ text: "The work began from this, which nobody typed:" }] : [];
}

function changed({ counts, filesIncomplete, hasGitState, unknown }: FullSummary): Answer[] {
  const { withheldCalls, editsWithNoResult } = unknown;
  const unseen = joined(
    ", and ",
    withheldCalls > 0 && `the content of ${counted(withheldCalls, "call")} is withheld`,
    editsWithNoResult > 0 && counted(editsWithNoResult, "edit has no result", "edits have no result"),
    filesIncomplete && "the proof does not list them all",
  );
  if (counts.filesChanged > 0) {
    const files = counted(counts.filesChanged, "file");
    return [unseen ? doubt(`At least ${files}: ${unseen}.`) : { text: `${files}.` }];
  }
  if (unseen) return [doubt(`Unknown: ${unseen}.`)];
  if (hasGitState) return [{ text: "No edit is recorded, and git saw no file change." }];
  return [{ text: `No edit is recorded.${counts.calls > 0 ? " A command or a tool may have changed files." : ""}` }];
}

function failed(summary: FullSummary, { header }: IntactProof): Answer[] {
  const { counts, unknown } = summary;
  const { failed: steps, refused } = setbacksOf(summary);
  const hooks = unknown.hooksNotLogged;
  // Each kind is named as the gaps and the steps name it, so that a reader can match the counts.
  const untold = [
    some(counts.unfinished, "call with no result", "calls with no result"),
    some(counts.cutOff, "call that was cut off", "calls that were cut off"),
    some(unknown.commandsWithNoCode, "command with no exit code", "commands with no exit code"),
    some(counts.notLogged - hooks, "call whose result is not logged", "calls whose results are not logged"),
    some(hooks, "hook whose result is not logged", "hooks whose results are not logged"),
  ].filter((kind) => kind !== false);
  const failures = told(
    header.status === "failed" && alarm("The run itself failed."),
    steps.count > 0 && alarm(`${counted(steps.count, "step")} failed.`),
    counts.failedChecks > 0 && alarm(`${counted(counts.failedChecks, "check")} failed.`),
  );
  return told(
    ...(failures.length > 0 ? failures : [{ text: "No failure is recorded." }]),
    refused.count > 0 && { text: `${counted(refused.count, "call was", "calls were")} refused.` },
    untold.length > 0 &&
      doubt(`The outcome is unknown for ${joined(" and ", untold.slice(0, -1).join(", "), untold.at(-1))}.`),
  );
}

function checked(summary: FullSummary): Answer[] {
  const { counts, lastTest } = summary;
  const passed = counts.checks - counts.failedChecks;
  return told(
    counts.checks > 0 && {
      text: `${passed} of ${counted(counts.checks, "check")} by the recorder passed.`,
      tone: counts.failedChecks > 0 ? "bad" : undefined,
    },
    lastTest ? endingOf(lastTest) : noTest(summary),
    lastTest?.editedSince
      ? doubt("Files were edited after it.")
      : lastTest?.mayHaveChanged && doubt(`A later ${lastTest.mayHaveChanged} may have changed files.`),
    lastTest?.withheldSince && doubt("A later call is withheld, and may be a test or an edit."),
  );
}

function endingOf({ status, exitCode, refused, cutOff, notLogged, mayHide }: LastTest): Answer {
  const test = "The last test command";
  if (refused) return doubt(`${test} was refused.`);
  if (cutOff) return doubt(`${test} was cut off, so it is unknown whether it passed.`);
  if (status === "error") return alarm(`${test} failed${exitCode === undefined ? "" : ` with exit code ${exitCode}`}.`);
  if (exitCode === 0 && mayHide) return doubt(`${test} exited 0, but the rest of the command could hide a failure.`);
  if (exitCode === 0) return { text: `${test} passed.` };
  const missing = notLogged ? "result in the log" : status ? "exit code" : "result";
  return doubt(`${test} has no ${missing}, so it is unknown whether it passed.`);
}

function noTest({ counts: { commands, checks }, commandsRead, unknown }: FullSummary): Answer | undefined {
  if (unknown.withheldCalls > 0) return doubt("It is unknown whether the agent ran tests: calls are withheld.");
  if (commands === 0) return checks > 0 ? undefined : { text: "No command or check is recorded." };
  const among = `${commandsRead < commands ? "the last" : "the run's"} ${counted(commandsRead, "command")}`;
  return { text: `No test is recognised in ${among}.`, tone: checks > 0 ? undefined : "warn" };
}

function lacks(summary: FullSummary, { header, context, grade, withheld, masked }: IntactProof): Answer[] {
  const { kernel, hasGitState, counts } = summary;
  const [gaps, hidden] = [describeGaps(summary), describeWithheld(withheld)];
  const unsure = withheld.events > 0 ? ", so commands and changed files may be missing here" : "";
  const answers = told(
    header.status === "running" && doubt("The run had not ended, so whatever came later is missing."),
    hidden !== "" && doubt(`Withheld: ${hidden}${unsure}.`),
    gaps !== "" && doubt(`Gaps in the record: ${gaps}.`),
    kernel && !kernel.whole && doubt(`The trace is not whole: ${kernel.gaps.join("; ")}.`),
    typeof context.continues === "string" && { text: "The session began in an earlier proof." },
    masked > 0 && { text: `${counted(masked, "secret is", "secrets are")} masked.` },
    grade === "logged" && { text: "This is the agent's own log, and holds only what the agent wrote there." },
    !hasGitState && counts.commands > 0 && { text: "Files that commands changed are not listed." },
  );
  return answers.length > 0 ? answers : [{ text: "No gap is known, and nothing is withheld." }];
}
