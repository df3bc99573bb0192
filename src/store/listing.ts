// What a folder means: every proof and statement under it, whatever it is called, and an account of all the rest.

import { BUNDLE_MEMBERS } from "../format/bundle-start.ts";
import { eachAtOnce } from "../lib/at-once.ts";
import { counted } from "../lib/counted.ts";
import { codeOf, reasonOf, UsageError } from "../lib/errors.ts";
import type { ProofStore, Skipped } from "./proof-store.ts";
import { storeAt, textBefore } from "./store.ts";

/** Each list is in order of path. */
export interface Listing {
  proofs: string[];
  statements: string[];
  skipped: Skipped[];
}

type Kind = "proof" | "statement" | Skipped["kind"];

/** A name of ours, with what a browser or a file manager adds to a second copy. */
const nameOf = (word: string): RegExp =>
  new RegExp(String.raw`(^|[./\\])${word}( ?\(\d+\)|[-_ ]\d+|( -)? copy( \d+)?)?\.json( ?\(\d+\)|\.\d+|\.txt)?$`, "i");

const [PROOF_NAME, STATEMENT_NAME] = [nameOf("runproof"), nameOf("sigstore")];
const DRAFT_NAME = /(^|[/\\])\.[^/\\]*\.[0-9a-f]{8}\.tmp$/;

/** A file that is named as a proof is one, so that it fails if it is damaged. It also saves opening it. */
function kindByName(path: string): Kind | undefined {
  if (path.endsWith(".runproof.json") || PROOF_NAME.test(path)) return "proof";
  if (STATEMENT_NAME.test(path)) return "statement";
  return DRAFT_NAME.test(path) ? "draft" : undefined;
}

const HEAD_BYTES = 4096;
const END_BYTES = 2 ** 16;
/** After any byte order mark. */
const FIRST_MEMBER = /^[\xbb\xbf\xef\xfe\xff]*\s*\{\s*"(\w+)"/;
const PROOF_MEMBERS = "schema_version trace header identity context outputs commitments anchors metadata".split(" ");
/** In whatever order a tool has put the members, one of these is near an end. */
const PROOF_MARK = /"schema_version"\s*:\s*"runproof\\?\/|"(entry_hash|event_root)"\s*:/;
const REPORT = /^\s*<!doctype html.*<title>[^<]*RunProof/is;
/** In hex, how zip, gzip, Zstandard, xz, bzip2, 7z, RAR and tar begin. */
const ARCHIVE = /^(504b0304|1f8b|28b52ffd|fd377a585a|425a68|377abcaf|52617221|.{514}7573746172)/;

/** Most files are ruled out by their first bytes, and none is read whole. */
async function kindByContent(store: ProofStore, path: string): Promise<Kind> {
  const { size = 0 } = (await store.stat(path)) ?? {};
  if (size === 0) return "other";
  const bytes = await textBefore(store, path, Math.min(size, HEAD_BYTES), HEAD_BYTES);
  // A proof that was saved again as UTF-16 is a damaged proof.
  const ascii = (text: string): string => text.replaceAll("\0", "");
  const first = FIRST_MEMBER.exec(ascii(bytes))?.[1] ?? "";
  const marksEnd = async (end: number): Promise<boolean> =>
    PROOF_MARK.test(ascii(await textBefore(store, path, end, END_BYTES)));
  if (PROOF_MEMBERS.includes(first)) {
    const isProof = PROOF_MARK.test(bytes) || (await marksEnd(size)) || (await marksEnd(Math.min(size, END_BYTES)));
    return isProof ? "proof" : "other";
  }
  // Container images have a `mediaType` too.
  if (BUNDLE_MEMBERS.includes(first) && /dev\.sigstore\.bundle|"dsseEnvelope"/.test(bytes)) return "statement";
  if (ARCHIVE.test(Buffer.from(bytes, "latin1").toString("hex"))) return "archive";
  return REPORT.test(bytes) ? "report" : "other";
}

/** What is named as a proof or a statement, but is a pipe, a broken link or packed, cannot be passed over. */
function owed(skipped: Skipped): Skipped {
  const { path, kind } = skipped;
  const claimed = kindByName(kind === "archive" ? path.replace(/\.\w+$/, "") : path);
  if (kind === "unreadable" || (claimed !== "proof" && claimed !== "statement")) return skipped;
  return { path, kind: "unreadable", reason: kind === "archive" ? "it is packed; unpack it" : "it is not a file" };
}

const AT_ONCE = 16;

/** Throws `UsageError` if the store itself cannot be read. This machine's is empty until its first proof is made. */
export async function listingOf(store: ProofStore): Promise<Listing> {
  const { proofs, statements, skipped }: Listing = { proofs: [], statements: [], skipped: [] };
  const add = (path: string, kind: Kind): unknown =>
    kind === "proof" ? proofs.push(path) : kind === "statement" ? statements.push(path) : skipped.push({ path, kind });
  const unnamed: string[] = [];
  try {
    for await (const page of store.list({ onSkipped: (one) => skipped.push(one) })) {
      for (const path of page) {
        const kind = kindByName(path);
        if (kind) add(path, kind);
        else unnamed.push(path);
      }
    }
  } catch (error) {
    if (codeOf(error) !== "ENOENT" || store.location !== storeAt().location)
      throw new UsageError(`cannot read ${store.location}: ${reasonOf(error)}`);
  }
  await eachAtOnce(unnamed, AT_ONCE, async (path) => {
    try {
      add(path, await kindByContent(store, path));
    } catch (error) {
      skipped.push({ path, kind: "unreadable", reason: reasonOf((error as Error).cause ?? error) });
    }
  });
  return {
    proofs: proofs.sort(),
    statements: statements.sort(),
    skipped: skipped.map(owed).sort((a, b) => (a.path < b.path ? -1 : 1)),
  };
}

/** Every proof and statement under a folder, and what was skipped there. Nothing is verified yet. */
export const listProofs = (folder?: string): Promise<Listing> => listingOf(storeAt(folder));

/** These may be proofs, or hold some, so no answer about the folder is whole. */
export const unreadableIn = (skipped: Skipped[]): Skipped[] => skipped.filter(({ kind }) => kind === "unreadable");

export const cannotRead = ({ path, reason }: Skipped): UsageError => new UsageError(`cannot read ${path}: ${reason}`);

/** For whatever takes one proof. To choose among several would answer for the folder after reading a part of it. */
export async function onlyProofIn(folder: string, onListed?: (listing: Listing) => void): Promise<string> {
  const listing = await listProofs(folder);
  onListed?.(listing);
  for (const unreadable of unreadableIn(listing.skipped)) throw cannotRead(unreadable);
  const [only, other] = listing.proofs;
  if (only === undefined) throw new UsageError(`there are no proofs in ${folder}`);
  if (other === undefined) return only;
  throw new UsageError(
    `${folder} holds ${counted(listing.proofs.length, "proof")}, and this takes one. Name a file, such as ${only}; ` +
      "`runproof list FOLDER` lists them, and `runproof search --in FOLDER` searches them all",
  );
}
