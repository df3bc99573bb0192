// What `search`, `list` and `stats` share: the store that is asked, the choice of runs, and what an answer leaves out.
import { readdir } from "node:fs/promises";
import { type Command, InvalidArgumentError } from "commander";
import { PUBLIC_KEY } from "../format/schema.ts";
import { counted } from "../lib/counted.ts";
import { UsageError } from "../lib/errors.ts";
import type { Unseen } from "../review/search/deeds.ts";
import { isNamed, type RunQuery } from "../review/search/run-filter.ts";
import type { Search } from "../review/search/search.ts";
import type { Shelf, StoredRun } from "../review/search/stored-runs.ts";
import type { Fault } from "../store/cache/readings.ts";
import { homePaths } from "../store/folders.ts";
import { whyNoProofs } from "../store/inside.ts";
import { listingOf, unreadableIn } from "../store/listing.ts";
import { destinationOf, isFolder, storeOf } from "../store/store.ts";
import { catchUp } from "../team/catch-up.ts";
import type { SignedBy } from "../verify/result.ts";
import type { TrustEntry } from "../verify/trust.ts";
import { noteSkipped, onlyProofs } from "./folders.ts";
import { addPeriodFlags, collect } from "./option-values.ts";
import { progressOf } from "./progress.ts";
import { EXIT, note } from "./terminal.ts";
import { type VerifyFlags, verifyOptionsOf, worstStatus } from "./verifying.ts";

export type AskingFlags = RunQuery & Omit<VerifyFlags, "runId" | "log"> & { in?: string; json?: true };

function onlyOne(store: string, earlier: string | undefined): string {
  if (earlier === undefined) return store;
  throw new InvalidArgumentError("Name one store. A folder or a prefix stands for all that is under it.");
}

function collectPair(pair: string, earlier: string[] = []): string[] {
  if (pair.indexOf("=") > 0) return [...earlier, pair];
  throw new InvalidArgumentError("Give a name and a value, such as user=u_42.");
}

export function addRunFilters(command: Command): Command {
  command
    .option("--in <store>", "a folder or s3://bucket/prefix, in place of this machine's store", onlyOne)
    .option("--agent <name>", "only this agent's runs (repeatable)", collect)
    .option("--model <name>", "only where a model has this in its name (repeatable)", collect)
    .option("--project <name>", "only this repository's runs (repeatable)", collect)
    .option("--tag <tag>", "only runs with this tag (repeatable)", collect)
    .option("--meta <name=value>", "only runs with this in their metadata (repeatable)", collectPair)
    .option("--signer <who>", "only this signer's runs: a name, a fingerprint or a key (repeatable)", collect);
  return addPeriodFlags(command);
}

export const addStepFilters = (command: Command): Command =>
  command
    .option("--command <pattern>", "a step that ran this, such as curl or 'git push' (repeatable)", collect)
    .option("--read <pattern>", "or that read such a file, such as .env or 'keys/' (repeatable)", collect)
    .option("--changed <pattern>", "or that changed such a file (repeatable)", collect)
    .option("--tool <name>", "only this tool, or this kind of call: command, edit, read, agent (repeatable)", collect)
    .option("--failed", "only what failed");

const TEAM_KEYS = "For a team's keys, give --trust .runproof/trusted-keys";

/** A named store with no proofs is more likely a slip than an answer, unless it is only to be listed. */
export async function shelfOf(flags: AskingFlags, { mayBeEmpty = false } = {}): Promise<Shelf> {
  if (flags.in !== undefined && !isFolder(flags.in.replace(/(?<=.)[/\\]+$/, "")))
    throw new UsageError(`${flags.in} is not a folder`);
  const { runId, log, ...options } = await verifyOptionsOf({ ...flags, signer: undefined });
  // To name a whole key is to trust it, as with `verify --signer`.
  const keys = (flags.signer ?? []).map((key) => key.trim().toLowerCase()).filter((key) => PUBLIC_KEY.test(key));
  options.trust = [...options.trust!, ...keys.map((key): TrustEntry => ({ role: "signer", key, name: "" }))];
  const isKnown = (who: string): boolean =>
    /^(ed25519:)?[\da-f]{4,64}$/i.test(who) || options.trust!.some(({ name }) => isNamed(who, name));
  const stranger = flags.signer?.find((who) => !isKnown(who));
  if (stranger !== undefined) throw new UsageError(`no key that you trust is named ${stranger}. ${TEAM_KEYS}`);
  if (await hasJournals()) await (await import("../seal/recover.ts")).recoverJournals(note);
  const unread = flags.in === undefined ? await catchUp(note) : [];
  if (unread.length > 0)
    note(
      `${counted(unread.length, "log")} could not be read, so the answer may lack runs. \`runproof status\` says why`,
    );
  const store = storeOf(destinationOf(flags.in));
  const { proofs: files, skipped } = onlyProofs(await listingOf(store));
  noteSkipped(skipped);
  if (files.length === 0 && flags.in !== undefined && !mayBeEmpty && unreadableIn(skipped).length === 0)
    throw new UsageError(`there are no proofs in ${store.location}`);
  if (files.length === 0) note(whyNoProofs(store.location, "`runproof run` and `runproof import` make them"));
  return { location: store.location, files, skipped, options, onProgress: progressOf("indexing") };
}

const hasJournals = async (): Promise<boolean> => (await readdir(homePaths().journals).catch(() => [])).length > 0;

export const signerName = ({ name, fingerprint }: SignedBy): string => name || fingerprint;

const UNSEEN_WORDS: Record<keyof Unseen | "labels", (count: number) => string> = {
  labels: () => "tags and metadata that are withheld, or too many to keep",
  withheld: (count) => `the withheld content of ${counted(count, "event")}`,
  unread: (count) => `${counted(count, "part")} of a log that could not be read`,
  unknownCalls: (count) => `${counted(count, "call")} whose effect is not known`,
  openCommands: (count) => `what ${counted(count, "command")} may have run, read or changed without naming it`,
  folderReads: (count) => `the files that ${counted(count, "search", "searches")} of a folder may have read`,
};

export const describeUnseen = ({ kind, count, runs }: Search["unseen"][number]): string =>
  `${UNSEEN_WORDS[kind](count)}, in ${runs.length === 1 ? runs[0] : counted(runs.length, "run")}`;

/** Why some of these runs are unproven, each reason with the runs that it holds for. */
export function doubtsIn(runs: StoredRun[]): { code: string; message: string; runs: string[] }[] {
  const doubts = new Map<string, { code: string; message: string; runs: string[] }>();
  for (const { runId, errors } of runs) {
    for (const { code, message } of errors) {
      if (!doubts.has(code)) doubts.set(code, { code, message: DOUBT_WORDS[code] ?? message, runs: [] });
      doubts.get(code)!.runs.push(runId);
    }
  }
  return [...doubts.values()];
}

const DOUBT_WORDS: Record<string, string> = {
  SIGNER_UNTRUSTED: `signed by a key that you do not trust, so anyone could have made it. ${TEAM_KEYS}`,
  WITHHELD: "content is withheld",
};

/** Names each proof that an answer lacks. Returns the exit status for those. */
export function reportFaults(faults: Fault[]): number {
  for (const { file, reason, failed } of faults)
    note(`${file} ${failed ? "FAILS verification" : "cannot be read"}, and is left out: ${reason}`);
  return worstStatus(faults.map(({ failed }) => (failed ? EXIT.failed : EXIT.usage)));
}

/** Says what an answer about these runs cannot vouch for. Returns its exit status. */
export function reportStanding(runs: StoredRun[], faults: Fault[]): number {
  const doubts = doubtsIn(runs);
  for (const { message, runs } of doubts)
    note(`${runs.length === 1 ? `${runs[0]} is` : `${counted(runs.length, "run")} are`} unproven: ${message}`);
  return worstStatus([reportFaults(faults), doubts.length > 0 ? EXIT.unproven : EXIT.ok]);
}
