// Verifying a bundle with no ledger and no clone: its manifest, its files, and then the whole audit again.
import { join } from "node:path";
import type { Bundle, Manifest, Subject } from "../../format/statement.ts";
import { type AuditFinding, failure } from "../../ledger/audit/finding.ts";
import { UsageError } from "../../lib/errors.ts";
import { readChunks } from "../../lib/files/read.ts";
import { decode } from "../../lib/json/bytes.ts";
import { envelopeOf } from "../../seal/envelope.ts";
import { isInBucket } from "../../store/bucket/address.ts";
import type { SignedBy } from "../../verify/result.ts";
import { bytesOf, verifyStatement } from "../../verify/statement.ts";
import type { VerifyOptions } from "../../verify/verify.ts";
import { type Audit, verdictOf } from "../audit.ts";
import { limitOf } from "../wording.ts";
import { auditContents, digestsIn } from "./contents.ts";
import { MANIFEST } from "./layout.ts";

export interface BundleResult extends Audit {
  /** These once its manifest and files have passed. `limit` says what the bundle cannot show. */
  signer?: SignedBy;
  bundle?: Manifest & { limit?: string };
}

export async function verifyBundle(folder: string, options: VerifyOptions): Promise<BundleResult> {
  const { findings: ofFiles, passed } = await checkFiles(folder, options);
  if (!passed) return { verdict: "failed", findings: ofFiles };
  const { names, bundle, signer } = passed;
  const { audit, evidence } = await auditContents(folder, names, bundle, options);
  const findings = [...ofFiles, ...audit.findings];
  return {
    ...audit,
    verdict: verdictOf(findings),
    findings,
    signer,
    bundle: { ...bundle, limit: evidence && limitOf(audit) },
  };
}

interface CheckedFiles {
  /** Their paths are from the top of the bundle. */
  findings: AuditFinding[];
  /** There unless a finding fails the bundle. */
  passed?: { names: string[]; bundle: Manifest; signer?: SignedBy };
}

/** Checks the manifest, and that the folder holds just the files that it lists. */
export async function checkFiles(folder: string, options: VerifyOptions): Promise<CheckedFiles> {
  const ofManifest = (message: string): AuditFinding => ({ ...failure("MANIFEST", message), path: MANIFEST });
  if (isInBucket(folder)) throw new UsageError(`${folder} is a bundle. Download it, to verify it`);
  const digests = await digestsIn(folder);
  if (!digests.get(MANIFEST))
    return { findings: [ofManifest("it was taken out, so nothing says what the bundle held")] };
  digests.delete(MANIFEST);

  const bytes = await bytesOf(readChunks(join(folder, MANIFEST)));
  const { verdict, errors, signer, manifest } = await verifyStatement(bytes, options);
  const findings = errors.map(({ verdict, message }) => ({ ...ofManifest(message), verdict }));
  if (verdict === "failed") return { findings };
  if (!manifest) return { findings: [ofManifest("it is not a manifest")] };
  if (!isAsWritten(bytes)) return { findings: [ofManifest("it was changed")] };
  const { files, ...bundle } = manifest;
  const differences = [...differencesFrom(files, digests)];
  if (differences.length > 0) return { findings: differences };
  return { findings, passed: { names: [...digests.keys()], bundle, signer } };
}

/** The signature leaves the envelope's own layout free. */
function isAsWritten(bytes: Uint8Array): boolean {
  const { verificationMaterial, dsseEnvelope }: Bundle = JSON.parse(decode(bytes).trimStart());
  const [payload, signature] = [dsseEnvelope.payload, dsseEnvelope.signatures[0]!.sig].map((text) =>
    Buffer.from(text, "base64"),
  );
  return Buffer.compare(bytes, envelopeOf(payload!, signature!, verificationMaterial.publicKey.hint)) === 0;
}

function* differencesFrom(files: Subject[], found: Map<string, string | undefined>): Iterable<AuditFinding> {
  const differs = (path: string, how: string): AuditFinding => ({
    ...failure("BUNDLE_DIFFERS", `it was ${how}`),
    path,
  });
  for (const { name = "", digest } of files) {
    if (found.get(name) !== digest.sha256) yield differs(name, found.has(name) ? "changed" : "taken out");
  }
  const listed = new Set(files.map(({ name }) => name));
  for (const name of found.keys()) if (!listed.has(name)) yield differs(name, "added");
}
