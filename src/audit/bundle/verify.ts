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
  const refused = (...findings: AuditFinding[]): BundleResult => ({ verdict: "failed", findings });
  const ofManifest = (message: string): AuditFinding => ({ ...failure("MANIFEST", message), path: MANIFEST });
  if (isInBucket(folder)) throw new UsageError(`${folder} is a bundle. Download it, to verify it`);
  const digests = await digestsIn(folder);
  if (!digests.get(MANIFEST)) return refused(ofManifest("it was taken out, so nothing says what the bundle held"));
  digests.delete(MANIFEST);

  const bytes = await bytesOf(readChunks(join(folder, MANIFEST)));
  const { verdict, errors, signer, manifest } = await verifyStatement(bytes, options);
  const doubts = errors.map(({ verdict, message }) => ({ ...ofManifest(message), verdict }));
  if (verdict === "failed") return refused(...doubts);
  if (!manifest) return refused(ofManifest("it is not a manifest"));
  if (!isAsWritten(bytes)) return refused(ofManifest("it was changed"));
  const { files, ...bundle } = manifest;
  const differences = [...differencesFrom(files, digests)];
  if (differences.length > 0) return refused(...differences);

  const { audit, evidence } = await auditContents(folder, [...digests.keys()], bundle, options);
  const findings = [...doubts, ...audit.findings];
  return {
    ...audit,
    verdict: verdictOf(findings),
    findings,
    signer,
    bundle: { ...bundle, limit: evidence && limitOf(audit) },
  };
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
