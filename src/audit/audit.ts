// Whether every run that the evidence knows of has its proof, and whether each proof is the run that it knows of.
import { fingerprintOf } from "../format/keys.ts";
import { toTime } from "../format/time.ts";
import { type AuditFinding, doubt } from "../ledger/audit/finding.ts";
import type { Period } from "../lib/period.ts";
import type { StatementFile } from "../review/statements/published.ts";
import type { Skipped } from "../store/proof-store.ts";
import type { IntactProof, SignedBy } from "../verify/result.ts";
import { identify, pinnedBy, type VerifyOptions } from "../verify/verify.ts";
import type { Evidence, EvidenceReader, KnownRun } from "./evidence.ts";
import { explains, explanationsAmong, objectionTo, type SignedExplanation } from "./explanations.ts";
import { type ProofSource, type ShownProof, ShownProofs } from "./shown.ts";

/** Its options are those that `proofs` are verified with. */
export interface AuditRequest extends VerifyOptions {
  evidence: EvidenceReader;
  period: Period;
  proofs: ProofSource;
  /** The statements that lie beside the proofs, some of which may be explanations. */
  beside: StatementFile[];
  /** What is wrong with the manifests and the files of the bundles that the stores hold. */
  ofBundles: AuditFinding[];
  /** What else the stores hold. */
  skipped?: Skipped[];
  /** These are meant to be all the proofs, so a run that has none among them is a finding. */
  complete: boolean;
}

export interface AuditedRun extends KnownRun {
  /** The reader's own name for its key. */
  signerName?: string;
  /** One of the proofs is of this run, though perhaps only a snapshot. */
  shown: boolean;
  /** The path of its proof. */
  proof?: string;
  /** The one that is accepted in place of a proof. */
  explanation?: SignedExplanation;
  /** The paths of its proofs that fail only because their key is revoked. With an `explanation` they are passed over. */
  revokedProofs?: string[];
}

export interface Audit extends Readonly<Evidence["about"]> {
  verdict: "verified" | "unproven" | "failed";
  findings: AuditFinding[];
  /** These are there once the evidence itself has passed. `complete` says whether every run was asked for. */
  complete?: boolean;
  since?: string;
  until?: string;
  runs?: AuditedRun[];
  proofs?: { path: string; verdict: Audit["verdict"]; runId?: string; signer?: string; heads: number }[];
  skipped?: Skipped[];
}

/** With what it went by, for a bundle. */
export type Audited = { audit: Audit; evidence?: Evidence; proofs: ShownProof[] };

export const verdictOf = (findings: AuditFinding[]): Audit["verdict"] =>
  findings.some(({ verdict }) => verdict === "failed") ? "failed" : findings.length > 0 ? "unproven" : "verified";

export async function runAudit(request: AuditRequest): Promise<Audited> {
  const shown = new ShownProofs(request.proofs);
  try {
    // Proofs are read before a ledger's checkpoint, so that none has an anchor newer than it.
    await shown.read();
    const evidence = await request.evidence(shown, request.period, request.trust ?? []);
    if ("code" in evidence) {
      const findings = [evidence, ...request.ofBundles];
      return { audit: { verdict: verdictOf(findings), findings }, proofs: [] };
    }
    await shown.lookUp(evidence.headsOf);
    return await match(evidence, shown.all, request);
  } finally {
    shown.close();
  }
}

async function match(evidence: Evidence, shown: ShownProof[], request: AuditRequest): Promise<Audited> {
  const { explanations, findings: edited } = await explanationsAmong(request.beside, request);
  const findings = [...evidence.findings, ...request.ofBundles, ...edited];
  const proofsOf = byRun(shown, ({ result }) => result.proof?.header.run_id);
  const explanationsOf = byRun(explanations, ({ run_id }) => run_id);
  const signerOf = (key: string): SignedBy => identify(key, pinnedBy(request), request.trust ?? []);

  const runs = evidence.runs.map((known): AuditedRun => {
    const named = proofsOf.get(known.runId) ?? [];
    const candidates = named.filter((one) => one.result.verdict !== "failed" && isProofOf(one, known));
    const proof = candidates.sort((a, b) => wantOf(a) - wantOf(b))[0]?.path;
    const isLost = known.state === "unsealed" || (!proof && !["running", "two histories"].includes(known.state));
    const offered = isLost ? (explanationsOf.get(known.runId) ?? []).filter((one) => explains(one, known)) : [];
    const explanation = offered.find(({ signer }) => !objectionTo(signer));
    const signerName = signerOf(known.signer).name;
    const own = named.filter((one) => isProofOf(one, known) || one.result.signer!.publicKey === known.signer);
    const revoked = own.filter((one) => isOnlyRevoked(one, evidence)).map(({ path }) => path);
    const revokedProofs = revoked.length > 0 ? revoked : undefined;
    const run = { ...known, signerName, shown: own.length > 0, proof, explanation, revokedProofs };
    if (isLost && !explanation && (request.complete || run.state === "unsealed")) findings.push(loss(run, offered));
    return run;
  });

  const proving = new Set(runs.map(({ proof }) => proof));
  const settled = new Set(runs.filter(({ proof, explanation }) => proof || explanation).map(({ runId }) => runId));
  const excused = new Set(runs.flatMap(({ explanation, revokedProofs }) => (explanation && revokedProofs) ?? []));
  const judged = shown.flatMap((one) => {
    const { path, found, result } = one;
    const { proof } = result;
    if (excused.has(path)) return [];
    if (found === "late" ? !proving.has(path) : found === "listed" && proof && !evidence.concerns(proof)) return [];
    const own = judge(one, evidence);
    // A snapshot, or a copy with less in it, raises no doubt about a run that is accounted for without it.
    const isSpare =
      found === "listed" && proof && !proving.has(path) && settled.has(proof.header.run_id) && isPartial(proof);
    return isSpare && verdictOf(own) !== "failed" ? [] : { one, own };
  });
  for (const { own } of judged) findings.push(...own);
  const proofs = judged.map(({ one: { path, result, hashes }, own }) => ({
    path,
    verdict: verdictOf(own),
    runId: result.proof?.header.run_id,
    signer: result.signer?.publicKey,
    heads: hashes.size,
  }));
  const asked = {
    complete: request.complete,
    since: toTime(request.period.since),
    until: toTime(request.period.until),
  };
  const audit = {
    verdict: verdictOf(findings),
    findings,
    ...asked,
    ...evidence.about,
    runs,
    proofs,
    skipped: request.skipped?.length ? request.skipped : undefined,
  };
  return { audit, evidence, proofs: judged.map(({ one }) => one) };
}

const isProofOf = ({ result: { proof }, hashes }: ShownProof, run: KnownRun): boolean =>
  run.entryHash ? hashes.get(run.events) === run.entryHash : run.proofHashes.includes(proof!.commitments.proof_hash);

/** Nothing else fails it: not `verify`, and not the evidence. */
const isOnlyRevoked = ({ result: { proof, signer, errors }, hashes }: ShownProof, evidence: Evidence): boolean =>
  signer!.trust === "revoked" &&
  [...errors, ...evidence.judge(proof!, hashes)].every(
    ({ code, verdict }) => verdict !== "failed" || code === "SIGNER_REVOKED",
  );

const isPartial = ({ header, withheld }: IntactProof): boolean =>
  header.status === "running" || withheld.events > 0 || withheld.outputs;

/** Of several proofs of a run, the one that lacks least stands for it. */
function wantOf({ result }: ShownProof): number {
  const { header, withheld } = result.proof!;
  return (header.status === "running" ? 2 ** 40 : 0) + withheld.events + Number(withheld.outputs);
}

function judge({ path, result: { proof, errors }, hashes }: ShownProof, evidence: Evidence): AuditFinding[] {
  const findings = [
    ...errors.map(({ verdict, message }): AuditFinding => ({ code: "PROOF", verdict, message })),
    ...(proof ? evidence.judge(proof, hashes) : []),
  ];
  return findings.map((finding) => ({ ...finding, path, runId: proof?.header.run_id }));
}

export const describeSigner = (key: string, name: string | undefined): string =>
  name ? `${name} (key ${fingerprintOf(key)})` : `the key ${fingerprintOf(key)}`;

function loss(lost: AuditedRun, refused: SignedExplanation[]): AuditFinding {
  const { runId, signer, signerName, state, at, revokedProofs } = lost;
  const lack = revokedProofs ? "has a proof here, but the key that signed it is revoked" : "has no proof here";
  const run = `${runId} of ${describeSigner(signer, signerName)}`;
  const when =
    state === "live"
      ? `put in a statement at ${at}, while it was recorded`
      : `${state === "stated" ? "put in a statement" : "sealed"} at ${at}`;
  const { code, message } =
    state === "unsealed"
      ? doubt("UNSEALED", `${run} began but was never sealed; it was last heard of at ${at}`)
      : doubt("MISSING", `${run} ${lack}; it was ${when}`);
  const notes = refused.map(
    ({ signer }) =>
      `. An explanation excuses nothing, since ${describeSigner(signer.publicKey, signer.name)} is ${objectionTo(signer)}`,
  );
  return { ...doubt(code, message + [...new Set(notes)].join("")), runId };
}

function byRun<T>(items: T[], runOf: (item: T) => string | undefined): Map<string | undefined, T[]> {
  const groups = new Map<string | undefined, T[]>();
  for (const item of items) if (!groups.get(runOf(item))?.push(item)) groups.set(runOf(item), [item]);
  return groups;
}
