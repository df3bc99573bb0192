import { fingerprintOf } from "../format/keys.ts";
import { compareLog } from "../format/log-digest.ts";
import { counted } from "../lib/counted.ts";
import { UsageError } from "../lib/errors.ts";
import type { Ahead, Input } from "../lib/json/input.ts";
import { checkAnchors } from "./anchors.ts";
import type { Checks } from "./checks.ts";
import type { EventListener } from "./event.ts";
import { inputOf } from "./input.ts";
import { checkIntegrity, type Integrity } from "./integrity.ts";
import type { IntactProof, Problem, ProblemCode, ProofResult, SignedBy } from "./result.ts";
import { checkPublicKey, isRevoked, type TrustEntry } from "./trust.ts";

export interface VerifyOptions {
  /** The only keys that may have signed, in place of the trusted ones; or `"any"`, not to check the signer. */
  signers?: readonly string[] | "any";
  /** The reader's trusted and revoked keys. A revoked key fails whatever `signers` says. */
  trust?: readonly TrustEntry[];
  allowRunning?: boolean;
  allowWithheld?: boolean;
  /** Fail unless a trusted ledger or timestamp authority anchors it. */
  requireAnchor?: boolean;
  /** Fail unless the proof is of this run. */
  runId?: string;
  /** Fail unless this is, byte for byte, one of the logs that were read. */
  log?: Input;
}

/**
 * Verifies a proof as it streams by. A bad proof never throws; a failed read or a malformed option does.
 * `onEvent` is given each event in order, and must publish nothing until the verdict is known.
 */
export async function verifyProof(
  proof: Input | object,
  options: VerifyOptions = {},
  onEvent?: EventListener,
  ahead?: Ahead,
): Promise<ProofResult> {
  const signers = pinnedBy(options);
  return judgeProof(await checkIntegrity(inputOf(proof), onEvent, ahead), { ...options, signers });
}

/** The required signers in their one spelling. Throws if the options on keys are malformed. */
export function pinnedBy(options: Pick<VerifyOptions, "signers" | "trust">): VerifyOptions["signers"] {
  for (const name of ["signers", "trust"] as const) {
    const given = options[name];
    const isList = given === undefined || Array.isArray(given) || (name === "signers" && given === "any");
    if (!isList) throw new UsageError(`the option ${name} must be a list`);
  }
  return options.signers === "any" ? "any" : options.signers?.map(checkPublicKey);
}

/** The verdict on a proof whose four checks are made. `signers` must be as `checkPublicKey` gives them. */
export async function judgeProof(integrity: Integrity, options: VerifyOptions): Promise<ProofResult> {
  const pinned = options.signers;
  const { checks, proof, inReport, wrongFile } = integrity;
  if (!proof)
    return resultOf({ intact: false, checks: checks.outcomes, errors: problemsOf(checks), inReport, wrongFile });

  const signer = identify(proof.identity.signer.public_key, pinned, options.trust ?? []);
  const { anchors, problems } = await checkAnchors(proof, options.trust ?? []);
  const errors = [
    ...problems,
    options.requireAnchor && !anchors.some(({ checked }) => checked) && !problems.some(isUndecided)
      ? failed("ANCHOR_MISSING", "it has no anchor from a ledger or a timestamp authority that you trust")
      : undefined,
    judgeSigner(signer, pinned !== undefined),
    judgeRun(proof, options),
    await judgeLog(integrity, options),
    ...judgeCompleteness(proof, options),
  ].filter((problem) => problem !== undefined);
  return resultOf({ intact: true, checks: checks.outcomes, errors, signer, proof, anchors, inReport });
}

const isUndecided = ({ verdict }: Problem): boolean => verdict === "unproven";

const problemsOf = ({ failures }: Checks): Problem[] =>
  failures.map(({ check, problem, member, event }) => {
    const message = [event && `event ${event}:`, check === "schema" && member, problem].filter(Boolean).join(" ");
    return { ...failed(check.toUpperCase() as ProblemCode, message), event, member: member || undefined };
  });

/** Gives a result the verdict that its errors call for. */
export function resultOf<Found extends Pick<ProofResult, "errors">>(
  result: Found,
): Found & Pick<ProofResult, "verdict" | "valid"> {
  const failed = result.errors.some(({ verdict }) => verdict === "failed");
  const verdict = failed ? "failed" : result.errors.length > 0 ? "unproven" : "verified";
  return { ...result, verdict, valid: verdict === "verified" };
}

export const failed = (code: ProblemCode, message: string): Problem => ({ code, verdict: "failed", message });
export const unproven = (code: ProblemCode, message: string): Problem => ({ code, verdict: "unproven", message });

export function identify(
  publicKey: string,
  pinned: VerifyOptions["signers"],
  entries: readonly TrustEntry[],
): SignedBy {
  const known = entries.filter(({ key }) => key === publicKey);
  const retired = known.some(({ role }) => role === "retired");
  const listed = retired || known.some(({ role }) => role === "signer");
  const accepted = pinned === undefined || pinned === "any" ? listed : pinned.includes(publicKey);
  const trust = isRevoked(publicKey, entries)
    ? "revoked"
    : accepted
      ? "trusted"
      : pinned === "any"
        ? "unchecked"
        : "untrusted";
  const name = known.find(({ name }) => name)?.name;
  return { publicKey, fingerprint: fingerprintOf(publicKey), name, trust, ...(retired && { retired }) };
}

export function judgeSigner({ trust }: SignedBy, pinned: boolean, kind = "proof"): Problem | undefined {
  if (trust === "revoked") return failed("SIGNER_REVOKED", "the key that signed it is revoked");
  if (trust !== "untrusted") return undefined;
  if (pinned) return failed("SIGNER_DIFFERS", "it was signed by another key than the one required");
  return unproven(
    "SIGNER_UNTRUSTED",
    `the signer is not checked: anyone can rewrite ${/^[aeiou]/.test(kind) ? "an" : "a"} ${kind} and sign it with a key of their own`,
  );
}

const judgeRun = ({ header }: IntactProof, { runId }: VerifyOptions): Problem | undefined =>
  runId === undefined || runId === header.run_id
    ? undefined
    : failed("RUN_ID_DIFFERS", `the proof is of ${header.run_id}, not ${runId}`);

async function judgeLog({ sources }: Integrity, { log }: VerifyOptions): Promise<Problem | undefined> {
  if (log === undefined) return undefined;
  const difference = sources?.length
    ? await compareLog(inputOf(log), sources)
    : "the proof shows no log's digest to check";
  return difference === undefined ? undefined : failed("LOG_DIFFERS", difference);
}

const judgeCompleteness = (proof: IntactProof, options: VerifyOptions): Problem[] =>
  describeOmissions(proof).filter(({ code }) => !(code === "RUNNING" ? options.allowRunning : options.allowWithheld));

/** What keeps a proof from being of a whole run, whether or not the reader accepts that. */
export function describeOmissions({ header, withheld }: IntactProof): Problem[] {
  const what = describeWithheld(withheld);
  return [
    header.status === "running" &&
      unproven("RUNNING", "the run had not ended when it was sealed, so more may have happened"),
    what !== "" && unproven("WITHHELD", `withheld: ${what}`),
  ].filter((problem) => problem !== false);
}

export const describeWithheld = ({ events, outputs }: IntactProof["withheld"]): string =>
  [events > 0 && `the content of ${counted(events, "event")}`, outputs && "the outputs"].filter(Boolean).join(" and ");
