// Folders on the command line: the proofs that they stand for, and a word on all else that is in them.
import { EXPLANATION_NAME } from "../format/bundle-start.ts";
import { counted } from "../lib/counted.ts";
import { UsageError } from "../lib/errors.ts";
import { type FoundProof, findProof } from "../store/find-proof.ts";
import { cannotRead, type Listing, listProofs, unreadableIn } from "../store/listing.ts";
import type { Skipped } from "../store/proof-store.ts";
import { isFolder } from "../store/store.ts";
import { note } from "./terminal.ts";

const WORDS: Record<Exclude<Skipped["kind"], "unreadable">, [one: string, many: string]> = {
  archive: ["packed file, which may hold proofs (unpack it)", "packed files, which may hold proofs (unpack them)"],
  report: ["report (name it to read its proof)", "reports (name them to read their proofs)"],
  link: ["link to a folder or to no file", "links to folders or to no file"],
  tooling: ["folder of git's or of packages", "folders of git's or of packages"],
  special: ["pipe, socket or device", "pipes, sockets or devices"],
  draft: ["unfinished draft", "unfinished drafts"],
  statement: ["statement", "statements"],
  other: ["file that is not a proof", "files that are not proofs"],
};

const NAMED = 5;

/** One line for each kind. What cannot be read is an error, which is for the caller to report. */
export function noteSkipped(skipped: Skipped[]): void {
  for (const [kind, words] of Object.entries(WORDS)) {
    const paths = skipped.filter((one) => one.kind === kind).map(({ path }) => path);
    const more = paths.length > NAMED ? `, and ${counted(paths.length - NAMED, "more", "more")}` : "";
    if (paths.length > 0)
      note(`skipped ${counted(paths.length, ...words)}: ${paths.slice(0, NAMED).join(", ")}${more}`);
  }
}

/** For a command that has no use for statements. */
export const onlyProofs = ({ proofs, statements, skipped }: Listing): Listing => ({
  proofs,
  statements: [],
  skipped: [
    ...skipped,
    ...statements.filter((path) => !EXPLANATION_NAME.test(path)).map((path): Skipped => ({ path, kind: "statement" })),
  ],
});

/** A file stands for itself. A folder with nothing to check is an error, since nothing checked is not a pass. */
export async function listingNamed(path: string, select = (listing: Listing) => listing): Promise<Listing> {
  if (!isFolder(path)) return { proofs: [path], statements: [], skipped: [] };
  const listing = select(await listProofs(path));
  noteSkipped(listing.skipped);
  if (listing.proofs.length + listing.statements.length + unreadableIn(listing.skipped).length > 0) return listing;
  throw new UsageError(`there are no proofs in ${path}`);
}

/** For a verdict on all of them together, which a part that cannot be read rules out. */
export async function proofsNamed(paths: string[]): Promise<Pick<Listing, "proofs" | "skipped">> {
  const listings: Listing[] = [];
  for (const path of paths) listings.push(await listingNamed(path, onlyProofs));
  const skipped = listings.flatMap((listing) => listing.skipped);
  for (const unreadable of unreadableIn(skipped)) throw cannotRead(unreadable);
  return { proofs: listings.flatMap(({ proofs }) => proofs), skipped };
}

/** For a command that takes one proof. */
export const proofNamed = (named: string | undefined): Promise<FoundProof> =>
  findProof(named, (listing) => noteSkipped(onlyProofs(listing).skipped));
