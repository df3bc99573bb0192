// What is public of a push: an in-toto Statement, in a DSSE envelope, in a Sigstore bundle. A waiver has the same form,
// and so have the explanation of a lost run, the manifest of an auditor's bundle and the marked diff in a report.
import { concat, encode } from "../lib/json/bytes.ts";
import type { Grade } from "./document.ts";

export const BUNDLE_TYPE = "application/vnd.dev.sigstore.bundle.v0.3+json";
export const PAYLOAD_TYPE = "application/vnd.in-toto+json";
export const IN_TOTO_TYPE = "https://in-toto.io/Statement/v1";

/** What can be signed in this form. */
export type Kind = "statement" | "waiver" | "explanation" | "manifest" | "diff";

export const predicateTypeOf = (kind: Kind): string => `urn:runproof:${kind}:1`;

export const LONGEST_REASON = 1000;

export const MAX_STATEMENT_BYTES = 8 * 2 ** 20;
/** Of commits, and of runs, in one statement. */
export const MAX_LISTED = 10_000;

/** A line's print is this many characters of base64url. */
export const PRINT_LENGTH = 6;
/** A new file that was renamed is looked for by the prints of this many of its first lines. */
export const START_LINES = 8;
/** Stands for the print of a line that may hold a secret. */
export const NO_PRINT = "?".repeat(PRINT_LENGTH);

export type LineCounts = { agent: number; possible: number; unrecorded: number };

type StatedCheck = {
  event: number;
  /** The hash of its text. */
  command: string;
  exit_code: number;
  tree?: string;
  /** Whether it ran in the top folder of the repository. */
  at_top: boolean;
  strict: boolean;
};

export type StatedRun = {
  run_id: string;
  /** A run that was still being recorded has none. Its `entry_hash` is that of its last event so far. */
  proof_hash?: string;
  entry_hash?: string;
  agent: string;
  models: string[];
  grade: Grade;
  /** It may have been made up inside another run's shield. A file is then only tied to it, and credited with no line. */
  inner?: true;
  started_at: string;
  ended_at?: string;
  counts: { events: number; calls: number; commands: number; failures: number; unreadable: number };
  checks: StatedCheck[];
};

export type StatedFinding = { rule: string; run_id: string; event: number };

/** A session goes by the id of its first run. */
export type StatedSession = { runs: StatedRun[]; findings: StatedFinding[] };

/** `blocks` is as `writeBlocks` gives it. */
export type StatedLines = { run_id: string; model?: string; files: { path: string; blocks: string }[] };

/** Neighbouring lines that one event added or removed. */
export type Block = { event: number; sign: "+" | "-"; prints: string[] };

/** Each is its event's number, unless that repeats, then its sign and its prints. A change may have thousands. */
export const writeBlocks = (blocks: Block[]): string =>
  blocks
    .map(({ event, sign, prints }, at) => `${event === blocks[at - 1]?.event ? "" : event}${sign}${prints.join("")}`)
    .join(" ");

const PRINT = new RegExp(`.{1,${PRINT_LENGTH}}`, "g");

export function readBlocks(blocks: string): Block[] {
  let event = 0;
  return blocks.split(" ").map((block) => {
    const at = block.search(/[+-]/);
    if (at > 0) event = Number(block.slice(0, at));
    return { event, sign: block[at] as Block["sign"], prints: block.slice(at + 1).match(PRINT) ?? [] };
  });
}

/** `content` is the start of the file's blob id. `sample` is a sign, and the prints of a few of its changed lines. */
export type StatedTouch = {
  run_id: string;
  event: number;
  files: { path: string; content?: string; sample?: string }[];
};

export type CommitName = { id: string; change?: string };

export type StatedCommit = CommitName & {
  added: LineCounts;
  removed: LineCounts;
  agent: StatedLines[];
  possible: StatedTouch[];
};

export type Statement = {
  signed_at: string;
  /** The rules that the sessions were held to, each with its hash. */
  rules: { rule: string; hash: string }[];
  unread_logs: number;
  commits: StatedCommit[];
  sessions: StatedSession[];
  /** The runs that checked the files of a pushed branch's last commit. */
  checked: StatedRun[];
};

export type Waiver = { signed_at: string; reason: string; commits: CommitName[]; findings: StatedFinding[] };

/** Why a run has no proof. It speaks of the run as far as that was known: so many events, and its seal if it had one. */
export type Explanation = { signed_at: string; reason: string; run_id: string; events: number; proof_hash?: string };

/** The files of the bundle are its subjects. `until` is the first moment after the period. */
export type Manifest = { signed_at: string; evidence: "ledger" | "statements"; since?: string; until?: string };

export type Subject = { name?: string; digest: { gitCommit?: string; sha256?: string } };

export type Bundle = {
  mediaType: string;
  verificationMaterial: { publicKey: { hint: string } };
  dsseEnvelope: { payload: string; payloadType: string; signatures: { keyid?: string; sig: string }[] };
};

/** What is signed: DSSE's pre-authentication encoding. */
export const signedBytesOf = (payload: Uint8Array): Uint8Array =>
  concat([encode(`DSSEv1 ${PAYLOAD_TYPE.length} ${PAYLOAD_TYPE} ${payload.length} `), payload]);
