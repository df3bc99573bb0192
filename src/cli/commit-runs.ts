// `show COMMIT` and `view COMMIT`: the runs behind a commit, from their proofs or else from statements.

import type { StatedFinding, StatedRun } from "../format/statement.ts";
import { RunProofError, UsageError } from "../lib/errors.ts";
import { readRun } from "../model/reader.ts";
import { joined } from "../model/text.ts";
import { nameOfSigner } from "../review/gate/commit-record.ts";
import type { TimelineEntry } from "../review/timeline/entry.ts";
import { Timeline } from "../review/timeline/timeline.ts";
import type { FoundProof } from "../store/find-proof.ts";
import { type Known, openEvidence } from "../team/evidence.ts";
import { type LogEntry, logOf, type RunShare } from "../team/log.ts";
import { accountOf } from "../team/run-account.ts";
import type { ProofResult } from "../verify/result.ts";
import { describeRunTime, describeRunWork } from "../verify/statement-wording.ts";
import { fit } from "./columns.ts";
import { commitLines, nameOfProof, quotedPrompt, shareLine, shortRun, WIDTH, warnOfGaps } from "./history.ts";
import type { FoundCommit } from "./proof-or-commit.ts";
import { note, printJson, warn, write } from "./terminal.ts";
import { entryLines } from "./timeline.ts";
import { colours, printFact, printVerdict } from "./verdict.ts";
import { VERDICT_STATUS, type VerifyFlags, verifyFile, worstStatus } from "./verifying.ts";

interface RunBehind extends RunShare {
  /** Its proof, if this machine has it. */
  file?: string;
  /** What `show` takes for it. */
  name?: string;
  facts?: StatedRun;
  /** Who last stated it, and what they found of it under the policy. */
  statedBy?: string;
  findings: StatedFinding[];
}

/** With a proof at hand, the prompts and the calls that wrote the commit's lines. */
type ToldRun = RunBehind & Partial<Pick<ProofResult, "verdict" | "errors" | "signer">> & { steps?: TimelineEntry[] };

async function runsBehind({ clone, commit }: FoundCommit): Promise<{ entry: LogEntry; runs: RunBehind[] }> {
  const opening = openEvidence(clone, {}, warn);
  const entry: LogEntry = (await logOf(clone, { revisions: [commit], paths: [], limit: 1 }, opening).next()).value;
  const known = await opening;
  const runs = await Promise.all(entry.runs.map((share) => factsOf(share, known)));
  await warnOfGaps(known);
  return { entry, runs };
}

async function factsOf(share: RunShare, known: Known): Promise<RunBehind> {
  const { head, facts, statement, findings = [] } = await accountOf(share, known);
  const statedBy = statement && nameOfSigner(statement.signer);
  return { ...share, file: head?.file, name: nameOfProof(known, share.runId), facts, statedBy, findings };
}

/** The one proof on this machine that is behind a commit. */
export async function proofBehind(found: FoundCommit): Promise<FoundProof> {
  const { runs } = await runsBehind(found);
  const commit = found.commit.slice(0, 8);
  const [own, ...more] = runs.filter(({ file }) => file !== undefined);
  const elsewhere = runs.filter(({ file }) => file === undefined);
  if (own && more.length > 0) {
    for (const { runId, name, agent, added, possible, prompts } of [own, ...more]) {
      const asked = prompts[0] && quotedPrompt(prompts[0], 40);
      note(
        joined(
          "  ",
          name ? `runproof view ${name}` : `${runId} is still being recorded`,
          `# ${agent}, ${added} agent and ${possible} possible`,
          asked,
        ),
      );
    }
    throw new UsageError(
      `${more.length + 1} runs are behind ${commit}. Open one of them, as above, or all with ${commit}^..${commit}`,
    );
  }
  for (const { runId, statedBy } of elsewhere)
    note(`the proof of ${runId} is not on this machine. ${statedBy} signed its statement`);
  if (own) return { file: own.file!, runId: own.runId };
  if (elsewhere.length === 0) throw new RunProofError(`no recorded run is behind ${commit}`);
  throw new RunProofError(
    `there is no proof to open. \`runproof view ${commit}^..${commit}\` shows what its statement says`,
  );
}

type CommitFlags = VerifyFlags & { full?: true; json?: true };
type EntryTest = (entry: TimelineEntry) => boolean;

export async function showCommit(found: FoundCommit, flags: CommitFlags, isWanted: EntryTest): Promise<void> {
  const { entry, runs } = await runsBehind(found);
  const told: ToldRun[] = [];
  for (const run of runs) told.push(run.file === undefined ? run : await withSteps(run, flags, isWanted));
  process.exitCode ||= worstStatus(told.flatMap(({ verdict }) => (verdict ? VERDICT_STATUS[verdict] : [])));
  if (flags.json) return printJson({ ...entry, runs: told });
  write(`${[...commitLines(entry)].join("\n")}\n`);
  if (runs.length === 0 && !entry.cutOff && !entry.unreadable) write("\nNo recorded run is behind it.\n");
  for (const run of told) printRun(run, Boolean(flags.full));
}

/** The index is only a cache, so the proof is verified again as it is read. */
async function withSteps(run: RunBehind, flags: VerifyFlags, isWanted: EntryTest): Promise<ToldRun> {
  const events = new Set(run.events);
  const steps: TimelineEntry[] = [];
  let prompt: TimelineEntry | undefined;
  const timeline = new Timeline((entry) => {
    if (entry.type === "message" && entry.label === "user" && entry.depth === 0) prompt = entry;
    if (!events.has(entry.seq) || !isWanted(entry)) return;
    steps.push(...(prompt ? [prompt] : []), entry);
    prompt = undefined;
  });
  const options = { allowRunning: true, allowWithheld: true, ...flags, runId: run.runId };
  const { verdict, errors, signer } = await verifyFile(run.file!, options, readRun(timeline.view));
  timeline.end();
  return { ...run, verdict, errors, signer, steps: verdict === "failed" ? [] : steps };
}

function printRun(run: ToldRun, full: boolean): void {
  const { name, facts, statedBy, findings, prompts, events, steps, verdict, errors = [], signer } = run;
  write(`\n${shareLine(run)}\n`);
  if (facts) {
    printFact("Ran", describeRunTime(facts));
    printFact("Did", describeRunWork(facts));
  }
  for (const { rule, run_id, event } of findings)
    printFact(
      "Finding",
      `${rule}: its session broke this rule, or left it undecided, in ${shortRun(run_id)} #${event}`,
    );
  if (!steps) {
    printFact("Steps", fit(events.map((event) => `#${event}`).join(", "), 2 * WIDTH));
    printFact("Proof", `not on this machine. For the prompts and steps, ask ${statedBy}, who signed its statement`);
    return;
  }
  // The prompt may be in an earlier run of the session.
  if (steps[0]?.type !== "message" && prompts[0]) printFact("Asked", quotedPrompt(prompts[0], 4 * WIDTH));
  write("\n");
  for (const [at, step] of steps.entries())
    for (const line of entryLines(step, full, steps[at - 1])) write(`${line}\n`);
  if (verdict !== "verified") printVerdict({ verdict: verdict!, errors, signer });
  else
    write(
      colours.dim(
        `\nThe proof is verified. ${name ? `All of it: runproof show ${name}` : "It is still being recorded."}\n`,
      ),
    );
}
