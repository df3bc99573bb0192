// What is public of a push: an in-toto Statement, in a DSSE envelope, in a Sigstore bundle. A waiver has the same form,
// and so have the explanation of a lost run and the manifest of an auditor's bundle.
import { concat, encode } from "../lib/json/bytes.ts";
import { closed, object, type Shape, text } from "../lib/json/shape.ts";
import type { Grade } from "./document.ts";
import { hash, publicKey } from "./schema.ts";
import { TIME } from "./time.ts";

export const BUNDLE_TYPE = "application/vnd.dev.sigstore.bundle.v0.3+json";
export const PAYLOAD_TYPE = "application/vnd.in-toto+json";
export const IN_TOTO_TYPE = "https://in-toto.io/Statement/v1";

/** What can be signed in this form, by its kind. */
export type Predicates = { statement: Statement; waiver: Waiver; explanation: Explanation; manifest: Manifest };
export type Kind = keyof Predicates;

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

const record = (required: Record<string, Shape>, optional?: Record<string, Shape>): Shape =>
  closed(object(required, optional));
const list = (items: Shape): Shape => ({ type: "array", items });
const one = (value: string): Shape => ({ enum: [value] });
const count: Shape = { type: "integer", minimum: 0 };
const flag: Shape = { type: "boolean" };
const time = text("a UTC time with milliseconds", TIME);
const name = text("a name of at most 200 characters", /^[\s\S]{0,200}$/);
const path = text("a path", /^[\s\S]{1,4096}$/);
const objectId = text("a git object's id", /^([0-9a-f]{40}|[0-9a-f]{64})$/);
const fingerprint = text("a change's fingerprint", /^[0-9a-f]{64}$/);
const lineCounts = record({ agent: count, possible: count, unrecorded: count });
const finding = record({ rule: name, run_id: name, event: count });

const check = record(
  { event: count, command: hash, exit_code: { type: "integer" }, at_top: flag, strict: flag },
  { tree: objectId },
);

const run = record(
  {
    run_id: name,
    agent: name,
    models: list(name),
    grade: { enum: ["receipted", "logged"] },
    started_at: time,
    counts: record({ events: count, calls: count, commands: count, failures: count, unreadable: count }),
    checks: list(check),
  },
  { proof_hash: hash, entry_hash: hash, ended_at: time, inner: flag },
);

const blocks = text("blocks of prints", /^[1-9]\d{0,14}[+-][\w?+ -]+$/);
const lines = record({ run_id: name, files: list(record({ path, blocks })) }, { model: name });
const content = text("the start of a blob's id", /^[0-9a-f]{12}$/);
const sample = text("a sign and a few prints", /^[+-]([\w?-]{6}){1,5}$/);
const touch = record({ run_id: name, event: count, files: list(record({ path }, { content, sample })) });

const commit = record(
  { id: objectId, added: lineCounts, removed: lineCounts, agent: list(lines), possible: list(touch) },
  { change: fingerprint },
);

const reason = text("a reason of at most 1,000 characters", /^[\s\S]{1,1000}$/);
const ofCommit = record({ digest: record({ gitCommit: objectId }) });
const named = record({ name: path, digest: record({ sha256: text("a SHA-256 in hex", /^[0-9a-f]{64}$/) }) });

const inToto = (kind: Kind, subject: Shape, predicate: Shape): Shape =>
  record({
    _type: one(IN_TOTO_TYPE),
    subject: { ...list(subject), minItems: 1 },
    predicateType: one(predicateTypeOf(kind)),
    predicate,
  });

const STATEMENT = inToto(
  "statement",
  ofCommit,
  record({
    signed_at: time,
    rules: list(record({ rule: name, hash })),
    unread_logs: count,
    commits: list(commit),
    sessions: list(record({ runs: { ...list(run), minItems: 1 }, findings: list(finding) })),
    checked: list(run),
  }),
);

const WAIVER = inToto(
  "waiver",
  ofCommit,
  record({
    signed_at: time,
    reason,
    commits: list(record({ id: objectId }, { change: fingerprint })),
    findings: list(finding),
  }),
);

const EXPLANATION = inToto(
  "explanation",
  named,
  record({ signed_at: time, reason, run_id: name, events: count }, { proof_hash: hash }),
);

const MANIFEST = inToto(
  "manifest",
  named,
  record({ signed_at: time, evidence: { enum: ["ledger", "statements"] } }, { since: time, until: time }),
);

export const PAYLOADS: Record<Kind, Shape> = {
  statement: STATEMENT,
  waiver: WAIVER,
  explanation: EXPLANATION,
  manifest: MANIFEST,
};

export type Bundle = {
  mediaType: string;
  verificationMaterial: { publicKey: { hint: string } };
  dsseEnvelope: { payload: string; payloadType: string; signatures: { keyid?: string; sig: string }[] };
};

/** DSSE allows either alphabet. The last digit has no spare bits set, so that no other text gives the same bytes. */
const base64 = text("base64", /^[\w+/-]+([AQgw]==|[AEIMQUYcgkosw048]=)?$/);

export const BUNDLE: Shape = record({
  mediaType: one(BUNDLE_TYPE),
  verificationMaterial: record({ publicKey: record({ hint: publicKey }) }),
  dsseEnvelope: record({
    payload: base64,
    payloadType: one(PAYLOAD_TYPE),
    signatures: { ...list(record({ sig: base64 }, { keyid: name })), minItems: 1 },
  }),
});

export const STATEMENT_SCHEMAS: Record<string, Shape> = {
  "bundle.schema.json": BUNDLE,
  ...Object.fromEntries(Object.entries(PAYLOADS).map(([kind, shape]) => [`${kind}.schema.json`, shape])),
};

/** What is signed: DSSE's pre-authentication encoding. */
export const signedBytesOf = (payload: Uint8Array): Uint8Array =>
  concat([encode(`DSSEv1 ${PAYLOAD_TYPE.length} ${PAYLOAD_TYPE} ${payload.length} `), payload]);
