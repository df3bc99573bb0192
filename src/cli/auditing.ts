// What `audit`, `ledger audit`, `explain` and `bundle` share: their options, and the audit that those ask for.
import { join, relative, sep } from "node:path";
import { type Command, Option } from "commander";
import type { AuditRequest } from "../audit/audit.ts";
import { bundleAround, isBundle } from "../audit/bundle/layout.ts";
import { checkFiles } from "../audit/bundle/verify.ts";
import { ledgerEvidence } from "../audit/ledger-evidence.ts";
import { statedEvidence } from "../audit/stated-evidence.ts";
import { STATEMENT_SUFFIX } from "../format/bundle-start.ts";
import { Clone } from "../git/clone.ts";
import { servedLog } from "../ledger/audit/read.ts";
import { LedgerError } from "../ledger/client.ts";
import { UsageError } from "../lib/errors.ts";
import type { Period } from "../lib/period.ts";
import { cannotRead, type Listing, listProofs, unreadableIn } from "../store/listing.ts";
import { isFolder, readProof, storeAt } from "../store/store.ts";
import { statementsOf } from "../team/all-statements.ts";
import { bytesOf } from "../verify/statement.ts";
import { noteSkipped, onlyProofs } from "./folders.ts";
import { addPeriodFlags, collect, numberLike } from "./option-values.ts";
import { chosenTarget } from "./pushed.ts";
import { type VerifyFlags, verifyOptionsOf, verifyWith } from "./verifying.ts";

export interface AuditFlags extends VerifyFlags, Period {
  ledger?: string;
  remote?: string;
  offline?: true;
  in?: string[];
  recent?: number;
  full?: true;
  json?: true;
}

/** `watch` keeps a session with a long command open for an hour. */
const RECENT_MINUTES = 90;
const minutes = numberLike(/^\d+(\.\d+)?$/, "It must be a number of minutes.");

export const recentOption = (): Option =>
  new Option("--recent <minutes>", "take a run that the ledger heard of within this time to be still running")
    .argParser(minutes)
    .default(RECENT_MINUTES);

/** Where to learn which runs there are. */
export const addEvidenceFlags = (command: Command): Command =>
  command
    .option("--ledger <url>", "go by this ledger, and not by this clone's statements")
    .addOption(
      new Option("--remote <name>", "whose statements; by default the one that `git push` would use").conflicts(
        "ledger",
      ),
    )
    .addOption(new Option("--offline", "go by the statements as last fetched").conflicts("ledger"));

export const addAuditFlags = (command: Command): Command =>
  addPeriodFlags(command.option("--in <store>", "a folder or a bucket that holds the proofs (repeatable)", collect))
    .option("--trust <file>", "a trust file to use in place of the team's, or of this machine's trust store")
    .option("--full", "read every entry of the ledger again, and not only the new ones")
    .option("--allow-running", "accept a proof of a run that had not ended")
    .option("--allow-withheld", "accept a proof with content withheld")
    .option("--json", "print the result as JSON");

/** With no proofs and no store named, it is of this machine's store. */
export const wholeAuditOf = async (paths: string[], flags: AuditFlags): Promise<AuditRequest> => ({
  ...(await auditOf(paths, paths.length > 0 || flags.in ? flags : { ...flags, in: [storeAt().location] })),
  complete: true,
});

/** Only a folder or a store is taken for all the proofs. */
export async function auditOf(paths: string[], flags: AuditFlags): Promise<AuditRequest> {
  if (flags.in?.includes("")) throw new UsageError("--in is empty. Name a folder or a bucket");
  const stores = [...paths.filter(isFolder), ...(flags.in ?? [])];
  const files = paths.filter((path) => !isFolder(path));
  const { evidence, teamTrust } = await evidenceOf(flags);
  const own = await verifyOptionsOf(flags);
  const revoked = own.trust!.filter(({ role }) => role === "revoked");
  const options = teamTrust && flags.trust === undefined ? { ...own, trust: [...teamTrust, ...revoked] } : own;

  const listAll = async (): Promise<Listing[]> => {
    const listings = await Promise.all(stores.map((store) => listProofs(store)));
    for (const unreadable of unreadableIn(listings.flatMap(({ skipped }) => skipped))) throw cannotRead(unreadable);
    return listings;
  };
  const proofsOf = (listings: Listing[]): string[] => [...new Set(listings.flatMap(({ proofs }) => proofs))];
  const listings = await listAll();
  const bundles = [...new Set(stores.flatMap((store, at) => bundlesIn(store, listings[at]!)))];
  const ofBundles = [];
  for (const bundle of bundles) {
    for (const finding of (await checkFiles(bundle, options)).findings)
      ofBundles.push({ ...finding, path: join(bundle, finding.path!) });
  }
  const skipped = listings
    .flatMap((listing) => onlyProofs(listing).skipped)
    .filter(({ path }) => bundles.every((bundle) => relative(bundle, path).split(sep)[0] === ".."));
  noteSkipped(skipped);
  const isStatement = (path: string): boolean => path.endsWith(STATEMENT_SUFFIX);
  const beside = [];
  for (const name of [...files.filter(isStatement), ...listings.flatMap(({ statements }) => statements)])
    beside.push({ name, bytes: await bytesOf(readProof(name)) });
  return {
    ...options,
    evidence,
    period: { since: flags.since, until: flags.until },
    proofs: {
      named: files.filter((path) => !isStatement(path)),
      listed: proofsOf(listings),
      listAgain: async () => proofsOf(await listAll()),
      verify: (path, onEvent) => verifyWith(options, path, onEvent),
    },
    beside,
    ofBundles,
    skipped,
    complete: stores.length > 0,
  };
}

const bundlesIn = (store: string, { proofs, statements }: Listing): string[] =>
  isBundle(store) ? [store] : [...proofs, ...statements].flatMap((file) => bundleAround(file, store) ?? []);

async function evidenceOf({ ledger, full, recent = 0, remote, offline }: AuditFlags) {
  if (ledger !== undefined) {
    const read = servedLog(ledger, full);
    const readOrGiveUp: typeof read = (...args) =>
      read(...args).catch((error) => {
        // A ledger that cannot be read gets no verdict, just as a file that cannot be read gets none.
        throw error instanceof LedgerError ? new UsageError(`${error.message}, so the audit is not complete`) : error;
      });
    return { evidence: ledgerEvidence(readOrGiveUp, recent * 60_000) };
  }
  const clone = await Clone.open().catch(() => {
    throw new UsageError(
      "nothing says which runs there are. Give --ledger, or run this in a clone that has statements",
    );
  });
  const { files, teamTrust } = await statementsOf(clone, await chosenTarget(clone, remote), offline);
  return { evidence: statedEvidence(files), teamTrust };
}
