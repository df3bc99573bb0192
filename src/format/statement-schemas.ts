// The shapes of a statement's envelope, and of each kind that is signed in it. The verifier runs them as they are published.
import { closed, object, type Shape, text } from "../lib/json/shape.ts";
import { hash, publicKey } from "./schema.ts";
import { BUNDLE_TYPE, IN_TOTO_TYPE, type Kind, PAYLOAD_TYPE, predicateTypeOf } from "./statement.ts";
import { TIME } from "./time.ts";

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

const prose: Shape = { type: "string" };
const place = record({ run_id: name, event: count });
const mark = record(
  { class: { enum: ["agent", "possible", "unrecorded", "kept"] } },
  { commit: objectId, step: place, prompt: place, model: name },
);
const hunk = record({
  before: count,
  after: count,
  lines: list(text("a line of a diff", /^[-+ \\]/)),
  marks: list(count),
});

const DIFF = inToto(
  "diff",
  ofCommit,
  record({
    signed_at: time,
    range: prose,
    base: objectId,
    head: objectId,
    commits: list(
      record(
        { id: objectId, subject: prose, author: prose, waivers: list(record({ by: prose, reason })) },
        { stated_by: prose },
      ),
    ),
    runs: list(record({ facts: run }, { findings: list(finding) })),
    marks: list(mark),
    files: list(
      record({ path, notes: list(prose), added: lineCounts, removed: lineCounts }, { mark: count, hunks: list(hunk) }),
    ),
    gaps: list(prose),
  }),
);

export const PAYLOADS: Record<Kind, Shape> = {
  statement: STATEMENT,
  waiver: WAIVER,
  explanation: EXPLANATION,
  manifest: MANIFEST,
  diff: DIFF,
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
