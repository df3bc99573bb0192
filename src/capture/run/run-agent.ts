import { join } from "node:path";
import type { GitState, UnseenFiles } from "../../format/events.ts";
import { KeptIndexes } from "../../git/kept-index.ts";
import { workingState } from "../../git/working-state.ts";
import { RunProofError, reasonOf, UsageError } from "../../lib/errors.ts";
import { UNSEEN_WORDS } from "../../model/wording.ts";
import { notePath } from "../../seal/journal.ts";
import { LiveRecorder } from "../../seal/live-recorder.ts";
import { newId } from "../../seal/random.ts";
import { keyWarning } from "../../seal/receipts/key-watch.ts";
import { ReceiptWriter } from "../../seal/receipts/writer.ts";
import type { RecordingOptions } from "../../seal/recorder.ts";
import { recoverJournals } from "../../seal/recover.ts";
import type { Sealed } from "../../seal/seal.ts";
import { accountOf, isIsolated, ownAccount, withRightsOfAsync } from "../../store/account.ts";
import { RECEIPTS_FILE } from "../../store/receipt-paths.ts";
import type { KernelRecord } from "../kernel/kernel-record.ts";
import { endingWith, type Fault } from "../process/child.ts";
import { faultsOf, Job, type JobOptions } from "../process/job.ts";
import { SignalRelay } from "../process/signals.ts";
import { loadSqlite } from "../sessions/database-file.ts";
import { Shield, type ShieldOptions } from "../shield/shield.ts";
import { hasOwnSandbox, refuseLogOff, withExtraArguments } from "./agents.ts";
import { prepareChecks, recordChecks } from "./check.ts";
import { Follower } from "./follower.ts";
import { AgentLogFinder } from "./log-finder.ts";
import { namedLog } from "./named-log.ts";
import { ownFiles } from "./own-files.ts";
import { learnResumedSecrets } from "./resumed.ts";

export const DEFAULT_LINGER_SECONDS = 30;
const UNSEEN_NAMED = 20;

export interface RunAgentOptions extends RecordingOptions, ShieldOptions {
  /** The agent's log. Without it, the log of a known agent is looked for. */
  session?: string;
  /** Shell commands to run once the agent has gone. */
  checks?: string[];
  /** Also writes receipts into this folder, signed with this secret. */
  receipts?: { folder: string; key: string };
  /** The user to run the agent as. It takes root, and lowers the whole process's rights whenever a log is read. */
  as?: string;
  /** How many seconds to wait for idle processes that the command leaves in its group. */
  linger?: number;
  /** Also records what the kernel saw the agent and the checks do. It takes Linux and strace. */
  trace?: boolean;
}

export type RunChecksOptions = Omit<RunAgentOptions, "session" | "checks" | "receipts">;

export interface AgentRun extends Sealed {
  /** The agent's exit status; if that is 0, the first failed check's, or 1 if the record is not whole. */
  exitCode: number;
  /** Why the run is `failed`. */
  errors: string[];
}

/** Starts an agent in the current folder, on this process's terminal, records it from outside, and seals the run. */
export async function runAgent(command: readonly string[], options: RunAgentOptions = {}): Promise<AgentRun> {
  if (!command[0]) throw new UsageError("name the agent's command, as in: runproof run -- claude");
  return recordRun(command, options);
}

/** Seals these checks of the current folder with no agent, as after a rebase or an edit by hand. */
export async function runChecks(checks: readonly string[], options: RunChecksOptions = {}): Promise<AgentRun> {
  const { session, receipts }: RunAgentOptions = options;
  if (checks.length === 0) throw new UsageError("name a check, as in: runproof run --check 'npm test'");
  if (session !== undefined || receipts) throw new UsageError("--session and --receipts need an agent's command");
  return recordRun(undefined, { ...options, agentId: options.agentId ?? "no agent", checks: [...checks] });
}

async function recordRun(command: readonly string[] | undefined, options: RunAgentOptions): Promise<AgentRun> {
  const { out, agentId, project, session, linger = DEFAULT_LINGER_SECONDS } = options;
  let recorder: LiveRecorder | undefined;
  // Warnings quote commands, and end up in CI logs.
  const warn = (message: string): void =>
    (options.onWarning ?? process.emitWarning)(recorder?.masked(message) ?? message);
  if (process.platform === "win32") throw new UsageError("agents can be run only on Linux and macOS; use `watch`");
  if (!(linger >= 0)) throw new UsageError("--linger takes a number of seconds");
  if (command && session === undefined) refuseLogOff(command);
  const doubts: string[] = [];
  const checks = await prepareChecks(options.checks ?? [], (doubt) => doubts.push(doubt));
  const user = options.as === undefined ? ownAccount() : accountOf(options.as);
  // The agent's user may have no right to read where SQLite is installed.
  if (user.uid !== undefined) loadSqlite();
  const tracing = options.trace ? (await import("../kernel/kernel-record.ts")).prepareTracing(user) : undefined;
  await recoverJournals(warn, options.signer);

  const receiptsFile = options.receipts && join(options.receipts.folder, RECEIPTS_FILE);
  const receiptKey = options.receipts?.key;
  const receipts = receiptsFile ? await ReceiptWriter.create(receiptKey!, receiptsFile) : undefined;
  const weakness = receiptKey && keyWarning(receiptKey);
  if (weakness) warn(weakness);

  const signals = new SignalRelay();
  let shield: Shield | undefined;
  let kernel: KernelRecord | undefined;
  let follower: Follower | undefined;
  let job: Job | undefined;
  let sealed: Sealed | undefined;
  try {
    const context = {
      capture: "receipted",
      isolated: isIsolated(user),
      ...(!command && { checks_only: true }),
    } as const;
    const runId = receipts?.runId ?? newId("run");
    const setup = { account: user, shield: options.shield, hasOwnSandbox: command && hasOwnSandbox(command), warn };
    // Other processes make the shield meanwhile. Each is kept to be undone, even if the other fails.
    const raising = Shield.raise(runId, setup);
    raising.catch(() => {});
    try {
      recorder = await LiveRecorder.start(
        { ...options, onWarning: warn },
        { receiptKey, context, runId, keepsOwn: true },
      );
    } finally {
      shield = await raising;
    }
    shield?.guard(recorder);
    const account = shield?.account ?? user;
    const jobOptions: JobOptions = { account, signals, lingerMs: linger * 1000, warn };
    const run = { journal: recorder.journal.path, note: notePath(recorder.runId), out, receipts: receiptsFile };
    const [firstSettings, indexes] = [new Map<string, string[]>(), new KeptIndexes()];
    const gitState = (since?: number): Promise<GitState | undefined> =>
      workingState({ account, isOwn: ownFiles(run), firstSettings, indexes, since, warn }).catch((error) => {
        warn(`the proof will lack the git tree (${reasonOf(error)})`);
        return undefined;
      });

    const startedAt = Date.now();
    const git = await gitState();
    indexes.freeze();
    kernel = tracing?.(recorder, { account, git, warn });
    if (!command) {
      for (const doubt of doubts) warn(doubt);
      warnOfUncommitted(git, warn);
      await recorder.begin({ cwd: process.cwd(), git });
      const { faults, git: last } = await recordChecks(checks, recorder, { git, gitState, kernel }, jobOptions);
      kernel?.finish();
      shield?.confirm();
      sealed = await recorder.seal({ ...endingWith(faults), git: last });
      return outcomeOf(sealed, faults, recorder);
    }

    const unshared = withExtraArguments(command, account);
    const finder = await withRightsOfAsync(account, async () =>
      session === undefined ? new AgentLogFinder(unshared, account.env) : namedLog(unshared, session),
    );
    await learnResumedSecrets(recorder, finder, account);
    // Only now can they be masked.
    for (const doubt of doubts) warn(doubt);
    if (signals.ending) throw new RunProofError(`stopped by ${signals.ending} before the agent started`);
    await recorder.begin({ input: [...command], cwd: process.cwd(), git });

    follower = new Follower(recorder, finder, {
      account,
      agentId,
      project,
      receipts,
      receiptKey,
      warn,
      onLog: kernel?.guardLog,
    });
    if (session !== undefined) kernel?.awaitLog(session);
    job = await Job.start(finder.command, "inherit", { ...jobOptions, tracer: kernel?.tracerFor("agent") });
    indexes.save();
    const exit = await job.wait(() => follower!.poll(job!));
    const sessions = await follower.finish(job);
    kernel?.flush();
    job.warnOfLeftovers();
    if (job.members.length > 0) recorder.describe({ context: { left_running: job.members.length } });
    const faults = faultsOf("the agent", exit);
    const source = sessions.find((one) => one.source)?.source;
    if (follower.fault) faults.push(follower.fault);
    else if (source)
      await receipts?.close(source).catch((error) => faults.push({ exitCode: 1, reason: reasonOf(error) }));

    // An agent that exits with 0 after Ctrl-C treated it as input, so the checks still run.
    if (exit.code === 0 && signals.ending === "SIGINT") signals.ending = undefined;
    const left = await gitState(startedAt);
    const unseen = left?.unseen;
    warnOfUnseen(unseen ?? {}, warn);
    const checked = await recordChecks(
      checks,
      recorder,
      { git: left && { ...left, unseen: undefined }, gitState, kernel },
      jobOptions,
    );
    faults.push(...checked.faults);
    kernel?.finish();

    const latest = sessions.toSorted((a, b) => (a.at ?? "").localeCompare(b.at ?? "")).findLast((one) => one.outputs);
    shield?.confirm();
    sealed = await recorder.seal({
      ...endingWith(faults),
      git: checked.git && { ...checked.git, unseen },
      sources: sessions.flatMap(({ sources }) => sources),
      outputs: latest?.outputs,
    });
    return outcomeOf(sealed, faults, recorder);
  } finally {
    try {
      kernel?.close();
      if (!sealed) await recorder?.abandon({ keep: job !== undefined });
      await shield?.lower();
      await follower?.release(sealed);
      await receipts?.release();
    } finally {
      // Left open, it would keep the process alive.
      signals.close();
    }
  }
}

const outcomeOf = (sealed: Sealed, faults: Fault[], recorder: LiveRecorder): AgentRun => ({
  ...sealed,
  exitCode: faults[0]?.exitCode ?? 0,
  errors: faults.map(({ reason }) => recorder.masked(reason)),
});

function warnOfUnseen(unseen: UnseenFiles, warn: JobOptions["warn"]): void {
  for (const [kind, words] of Object.entries(UNSEEN_WORDS)) {
    const paths = unseen[kind as keyof UnseenFiles] ?? [];
    const more = paths.length > UNSEEN_NAMED ? ` and ${paths.length - UNSEEN_NAMED} more` : "";
    if (paths.length > 0) warn(`${words}: ${paths.slice(0, UNSEEN_NAMED).join(", ")}${more}`);
  }
}

/** A check with no agent is usually meant for the last commit, and one stray file keeps it from counting. */
function warnOfUncommitted(git: GitState | undefined, warn: JobOptions["warn"]): void {
  const [first, ...others] = git?.head ? Object.keys(git.changed) : [];
  const more = others.length > 0 ? ` and ${others.length} more` : "";
  if (first) warn(`this check will count only for a commit that has your uncommitted changes too: ${first}${more}`);
}
