// Verifies a statement, or another kind in its envelope: its form, its signature, and then who signed it.
import { fromBase64, sha256 } from "#platform";
import { bytesOfKey } from "../format/keys.ts";
import type { Mark, MarkedDiff, MarkedHunk } from "../format/marked-diff.ts";
import {
  type Bundle,
  type Explanation,
  type Kind,
  MAX_LISTED,
  MAX_STATEMENT_BYTES,
  type Manifest,
  PRINT_LENGTH,
  predicateTypeOf,
  type Statement,
  type Subject,
  signedBytesOf,
  type Waiver,
} from "../format/statement.ts";
import { BUNDLE, PAYLOADS } from "../format/statement-schemas.ts";
import { reasonOf } from "../lib/errors.ts";
import { concat, decode } from "../lib/json/bytes.ts";
import { chunksOf, type Input } from "../lib/json/input.ts";
import { type Json, parseStrictly } from "../lib/json/json.ts";
import { findMismatch, type Shape } from "../lib/json/shape.ts";
import { verifyingKeyOf } from "../lib/platform/ed25519.ts";
import { inputOf } from "./input.ts";
import type { ProofResult, SignedBy } from "./result.ts";
import { identify, judgeSigner, pinnedBy, resultOf, type VerifyOptions } from "./verify.ts";

export interface StatementResult extends Pick<ProofResult, "verdict" | "valid" | "intact" | "errors"> {
  /** These only when it is intact. It is of exactly one of the five kinds. */
  signer?: SignedBy;
  statement?: Statement;
  waiver?: Waiver;
  explanation?: Explanation;
  /** `files` are its subjects. Nothing here says that a bundle has them. */
  manifest?: Manifest & { files: Subject[] };
  diff?: MarkedDiff;
}

export type VerifyStatementOptions = Pick<VerifyOptions, "signers" | "trust">;

/** Takes it in any form that `verifyProof` takes a proof in. A bad one never throws; a failed read or a bad option does. */
export async function verifyStatement(
  input: Input | object,
  options: VerifyStatementOptions = {},
): Promise<StatementResult> {
  const pinned = pinnedBy(options);
  const bytes = await bytesOf(inputOf(input));
  let opened: Opened;
  try {
    opened = await open(bytes);
  } catch (error) {
    const code = error instanceof WrongSignature ? "SIGNATURE" : "SCHEMA";
    return resultOf({ intact: false, errors: [{ code, verdict: "failed", message: reasonOf(error) }] });
  }
  const { key, kind, ...content } = opened;
  const signer = identify(key, pinned, options.trust ?? []);
  const problem = judgeSigner(signer, pinned !== undefined, kind);
  return resultOf({ intact: true, errors: problem ? [problem] : [], signer, ...content });
}

/** It stops reading once it has more than a statement can hold. */
export async function bytesOf(input: Input): Promise<Uint8Array> {
  if (input instanceof Uint8Array) return input;
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of chunksOf(input)) {
    chunks.push(chunk);
    length += chunk.length;
    if (length > MAX_STATEMENT_BYTES) break;
  }
  return concat(chunks);
}

class WrongSignature extends Error {}

type Payload = { subject: Subject[]; predicate: Statement & Waiver & Explanation & Manifest };
type Opened = { key: string; kind: Kind } & Pick<StatementResult, Kind>;

const kindOf = (payload: Json): Kind =>
  (Object.keys(PAYLOADS) as Kind[]).find((kind) => payload.get("predicateType").is(predicateTypeOf(kind))) ??
  "statement";

async function open(bytes: Uint8Array): Promise<Opened> {
  if (bytes.length > MAX_STATEMENT_BYTES) throw new Error(`it is larger than ${MAX_STATEMENT_BYTES / 2 ** 20} MiB`);
  const { verificationMaterial, dsseEnvelope } = read<Bundle>(withoutMark(bytes), () => BUNDLE);
  const [{ hint: key }, { signatures }] = [verificationMaterial.publicKey, dsseEnvelope];
  if (signatures.length > 1) throw new Error("it has more than one signature");
  if ((signatures[0]!.keyid || key) !== key) throw new Error("it names two different keys");
  const payload = decoded(dsseEnvelope.payload);
  if (!(await verifyingKeyOf(bytesOfKey(key))?.(signedBytesOf(payload), decoded(signatures[0]!.sig))))
    throw new WrongSignature("the signature is not that of its content");

  let kind = "statement" as Kind;
  const content = read<Payload>(payload, (json) => {
    kind = kindOf(json);
    return PAYLOADS[kind];
  });
  const { subject, predicate } = content;
  if (kind === "manifest") return { key, kind, manifest: { ...predicate, files: subject } };
  if (kind === "diff") return { key, kind, diff: checkedDiff(predicate as unknown as MarkedDiff, subject) };
  if (kind === "explanation") {
    if (subject.some(({ name, digest }) => name !== predicate.run_id || digest.sha256 !== sha256(name)))
      throw new Error("its subject is not its run");
    return { key, kind, explanation: predicate };
  }
  checkSubjects(content);
  if (kind === "waiver") return { key, kind, waiver: predicate };
  checkRuns(predicate);
  checkBlocks(predicate);
  return { key, kind, statement: predicate };
}

function decoded(base64: string): Uint8Array {
  if (base64.length % 4 !== 0) throw new Error("its base64 is cut short");
  return fromBase64(base64.replaceAll("-", "+").replaceAll("_", "/"));
}

/** An editor may put a byte order mark before the file. */
const withoutMark = (bytes: Uint8Array): Uint8Array => (decode(bytes, 0, 3) === "\ufeff" ? bytes.subarray(3) : bytes);

function read<T>(bytes: Uint8Array, shapeOf: (json: Json) => Shape): T {
  const json = parseStrictly(bytes);
  const mismatch = findMismatch(json, shapeOf(json));
  if (mismatch) throw new Error(`${mismatch.member || "it"} ${mismatch.problem}`);
  return JSON.parse(decode(bytes));
}

function distinct(ids: string[], kind: string): Set<string> {
  if (ids.length > MAX_LISTED) throw new Error(`it has more than ${MAX_LISTED} ${kind}s`);
  const all = new Set(ids);
  if (all.size < ids.length) throw new Error(`it has a ${kind} twice`);
  return all;
}

/** Other tools go by the subjects, so those must be what it speaks of: its commits, and any whose files were checked. */
function checkSubjects({ subject, predicate: { commits, checked = [] } }: Payload): void {
  const subjects = new Set(subject.map(({ digest }) => digest.gitCommit));
  const ids = distinct(
    commits.map(({ id }) => id),
    "commit",
  );
  if ([...ids].some((id) => !subjects.has(id)) || (checked.length === 0 && subjects.size > ids.size))
    throw new Error("its subjects are not its commits");
}

/** Lines of a run that is in no session, or in two, could be parted from their findings. */
function checkRuns({ sessions, commits, checked }: Statement): void {
  const runs = sessions.flatMap((session) => session.runs);
  const known = distinct(
    runs.map(({ run_id }) => run_id),
    "run",
  );
  const named = commits.flatMap(({ agent, possible }) => [...agent, ...possible]);
  if (named.some(({ run_id }) => !known.has(run_id)))
    throw new Error("it credits a run that is in none of its sessions");
  if ([...runs, ...checked].some(({ proof_hash, entry_hash }) => !proof_hash && !entry_hash))
    throw new Error("it has a run with no hash");
}

function checkedDiff(diff: MarkedDiff, subjects: Subject[]): MarkedDiff {
  const { head, runs, marks, files } = diff;
  if (subjects.some(({ digest }) => digest.gitCommit !== head)) throw new Error("its subject is not its last commit");
  const known = new Set(runs.map(({ facts }) => facts.run_id));
  const isSound = ({ class: kind, step }: Mark): boolean =>
    kind === "agent" || kind === "possible" ? known.has(step?.run_id as string) : step === undefined;
  if (!marks.every(isSound)) throw new Error("it has a mark that does not fit its runs");
  const isMarked = (hunk: MarkedHunk): boolean =>
    hunk.marks.length === hunk.lines.filter((line) => /^[+-]/.test(line)).length && hunk.marks.every((at) => marks[at]);
  if (!files.every(({ mark, hunks = [] }) => (mark === undefined || marks[mark]) && hunks.every(isMarked)))
    throw new Error("it has a line with no mark");
  return diff;
}

function checkBlocks({ commits }: Statement): void {
  for (const { blocks } of commits.flatMap(({ agent }) => agent).flatMap(({ files }) => files)) {
    for (const block of blocks.split(" ")) {
      const prints = /^(?:[1-9]\d{0,14})?[+-]([\w?-]+)$/.exec(block)?.[1];
      if (!prints || prints.length % PRINT_LENGTH !== 0) throw new Error("it has a malformed block of prints");
    }
  }
}
