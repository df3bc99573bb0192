// Verifies a statement or a waiver: its form, its signature, and then who signed it.
import { fromBase64 } from "#platform";
import { bytesOfKey } from "../format/keys.ts";
import {
  BUNDLE,
  type Bundle,
  MAX_STATEMENT_BYTES,
  STATEMENT,
  type Statement,
  signedBytesOf,
  WAIVER,
  WAIVER_TYPE,
  type Waiver,
} from "../format/statement.ts";
import { reasonOf } from "../lib/errors.ts";
import { decode } from "../lib/json/bytes.ts";
import { type Json, parseStrictly } from "../lib/json/json.ts";
import { findMismatch, type Shape } from "../lib/json/shape.ts";
import { type VerifyingKey, verifyingKeyOf } from "../lib/platform/ed25519.ts";
import type { Problem, ProofResult, SignedBy } from "./result.ts";
import { checkPublicKey } from "./trust.ts";
import { identify, judgeSigner, type VerifyOptions } from "./verify.ts";

export interface StatementResult extends Pick<ProofResult, "verdict" | "valid" | "intact" | "errors"> {
  /** These only when it is intact. It is a statement or else a waiver. */
  signer?: SignedBy;
  statement?: Statement;
  waiver?: Waiver;
}

/** A bad statement never throws. */
export async function verifyStatement(
  bytes: Uint8Array,
  { signers, trust = [] }: Pick<VerifyOptions, "signers" | "trust"> = {},
): Promise<StatementResult> {
  const pinned = signers === "any" ? "any" : signers?.map(checkPublicKey);
  let opened: Awaited<ReturnType<typeof open>>;
  try {
    opened = await open(bytes);
  } catch (error) {
    const code = error instanceof WrongSignature ? "SIGNATURE" : "SCHEMA";
    return { ...verdictOf({ code, verdict: "failed", message: reasonOf(error) }), intact: false };
  }
  const { key, ...content } = opened;
  const signer = identify(key, pinned, trust);
  return { ...verdictOf(judgeSigner(signer, pinned !== undefined)), intact: true, signer, ...content };
}

const verdictOf = (problem: Problem | undefined): Pick<StatementResult, "verdict" | "valid" | "errors"> => ({
  verdict: problem?.verdict ?? "verified",
  valid: problem === undefined,
  errors: problem ? [problem] : [],
});

class WrongSignature extends Error {}

/** Checking a key costs far more than checking a signature, and a team has few keys. */
const keys = new Map<string, VerifyingKey | undefined>();

async function open(bytes: Uint8Array): Promise<{ key: string; statement?: Statement; waiver?: Waiver }> {
  if (bytes.length > MAX_STATEMENT_BYTES) throw new Error(`it is larger than ${MAX_STATEMENT_BYTES / 2 ** 20} MiB`);
  const { verificationMaterial, dsseEnvelope } = read<Bundle>(withoutMark(bytes), () => BUNDLE);
  const [{ hint: key }, { payload: text, signatures }] = [verificationMaterial.publicKey, dsseEnvelope];
  if (signatures.length > 1) throw new Error("it has more than one signature");
  if (text.length % 4 !== 0) throw new Error("dsseEnvelope.payload is not canonical base64");
  const payload = fromBase64(text);
  if (!keys.has(key)) keys.set(key, verifyingKeyOf(bytesOfKey(key)));
  if (!(await keys.get(key)?.(signedBytesOf(payload), fromBase64(signatures[0]!.sig))))
    throw new WrongSignature("the signature is not that of its content");

  const { predicateType, predicate } = read<{ predicateType: string; predicate: Statement & Waiver }>(
    payload,
    (json) => (json.get("predicateType").is(WAIVER_TYPE) ? WAIVER : STATEMENT),
  );
  if (predicateType === WAIVER_TYPE) return { key, waiver: predicate };
  checkRunsAreKnown(predicate);
  return { key, statement: predicate };
}

/** An editor may put a byte order mark before the file. */
const withoutMark = (bytes: Uint8Array): Uint8Array => (decode(bytes, 0, 3) === "\ufeff" ? bytes.subarray(3) : bytes);

function read<T>(bytes: Uint8Array, shapeOf: (json: Json) => Shape): T {
  const json = parseStrictly(bytes);
  const mismatch = findMismatch(json, shapeOf(json));
  if (mismatch) throw new Error(`${mismatch.member || "it"} ${mismatch.problem}`);
  return JSON.parse(decode(bytes));
}

/** Lines of a run that is in no session would have no findings. */
function checkRunsAreKnown({ sessions, commits }: Statement): void {
  const known = new Set(sessions.flatMap(({ runs }) => runs.map(({ run_id }) => run_id)));
  const named = commits.flatMap(({ agent, possible }) => [...agent, ...possible]);
  if (named.some(({ run_id }) => !known.has(run_id)))
    throw new Error("it credits a run that is in none of its sessions");
}
