// Writing a period's bundle for an auditor. It takes its name only when it is whole.

import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { Signer } from "../../format/signer.ts";
import { MAX_STATEMENT_BYTES, type Manifest } from "../../format/statement.ts";
import { now } from "../../format/time.ts";
import { eachAtOnce } from "../../lib/at-once.ts";
import { RunProofError, UsageError } from "../../lib/errors.ts";
import { syncFolder, temporaryBeside, writeAtomically, writeError } from "../../lib/files/write.ts";
import { redact } from "../../review/redact/file.ts";
import { cautionsOf } from "../../review/redact/wording.ts";
import { signedAs } from "../../seal/envelope.ts";
import { proofName, readProof } from "../../store/store.ts";
import type { Verification } from "../../verify/accepted.ts";
import { type Audit, type Audited, type AuditRequest, runAudit } from "../audit.ts";
import type { FileContent } from "../evidence.ts";
import { nameOfExplanation } from "../explanations.ts";
import type { ShownProof } from "../shown.ts";
import { auditContents, digestsIn } from "./contents.ts";
import { EVIDENCE, EXPLANATIONS, INDEX, MANIFEST, PROOFS } from "./layout.ts";
import { indexPage } from "./page.ts";

const AT_ONCE = 16;

interface BundleOptions {
  out: string;
  withhold?: boolean;
  signer: Signer;
  warn(message: string): void;
}

/** Resolves to the audit of the bundle; or, with no `path`, to the audit that kept it from being written. */
export async function writeBundle(request: AuditRequest, options: BundleOptions): Promise<Audit & { path?: string }> {
  refuseTaken(options.out);
  const audited = await runAudit(request);
  if (!audited.evidence || audited.audit.verdict === "failed") return audited.audit;
  const path = resolve(options.out);
  const draft = temporaryBeside(path);
  const discard = (): void => rmSync(draft, { recursive: true, force: true });
  process.once("exit", discard);
  try {
    mkdirSync(dirname(path), { recursive: true });
    mkdirSync(draft, { mode: 0o700 });
    await gather(draft, audited, request, options);
    const audit = await close(draft, audited, request, options);
    if (audit.verdict === "failed") return audit;
    // This replaces an empty folder, and fails on any other.
    renameSync(draft, path);
    await syncFolder(dirname(path));
    return { ...audit, path };
  } catch (error) {
    throw writeError(options.out, error);
  } finally {
    discard();
    process.off("exit", discard);
  }
}

function refuseTaken(out: string): void {
  if (out === "" || out.includes("://")) throw new UsageError("--out must name a folder on this machine");
  if (existsSync(out) && !(statSync(out).isDirectory() && readdirSync(out).length === 0))
    throw new UsageError(`${out} already exists, and is never overwritten. Name a new folder`);
}

async function gather(
  draft: string,
  { audit, evidence, proofs }: Audited,
  request: AuditRequest,
  { withhold, warn }: BundleOptions,
): Promise<void> {
  const put = async (folder: string, name: string, content: FileContent): Promise<void> => {
    mkdirSync(join(draft, folder), { recursive: true });
    return writeAtomically(join(draft, folder, name), content);
  };
  for (const [name, content] of evidence!.files()) await put(EVIDENCE, name, content);
  for (const { runId, explanation, revokedProofs = [] } of audit.runs!) {
    if (!explanation) continue;
    const { bytes } = request.beside.find(({ name }) => name === explanation.path)!;
    await put(EXPLANATIONS, nameOfExplanation(runId, bytes), bytes);
    for (const path of revokedProofs) warn(`${path} is left out: its key is revoked, and its run is explained`);
  }
  const named = [...new Map(proofs.map((one) => [nameOf(one), one.path]))];
  if (!withhold) return eachAtOnce(named, AT_ONCE, ([name, path]) => put(PROOFS, name, readProof(path)));
  for (const [name, path] of named) {
    const verification: Verification = (onEvent) => request.proofs.verify(path, onEvent);
    const redaction = await redact(verification, { all: true }, join(draft, PROOFS, name));
    for (const caution of cautionsOf(redaction)) warn(`${path}: ${caution}`);
  }
}

/** By what the proof has in the clear, never by what someone called its file. Copies get one name. */
function nameOf({ result }: ShownProof): string {
  const { header, commitments } = result.proof!;
  return proofName({ ...header, proof_id: commitments.proof_hash }).replace(/[^\w.-]/g, "-");
}

/** The page tells what the auditor will find, so it is made from the draft and not from the store. */
async function close(
  draft: string,
  { audit: first }: Audited,
  request: AuditRequest,
  { signer, withhold }: BundleOptions,
): Promise<Audit> {
  const manifest: Manifest = {
    signed_at: now(),
    evidence: first.log ? "ledger" : "statements",
    since: first.since,
    until: first.until,
  };
  const options = { ...request, allowWithheld: withhold || request.allowWithheld };
  const audited = await auditContents(draft, [...(await digestsIn(draft)).keys()], manifest, options);
  await writeAtomically(join(draft, INDEX), indexPage(audited, manifest, signer.publicKey));
  const files = [...(await digestsIn(draft))].map(([name, sha256]) => ({ name, digest: { sha256 } }));
  const bytes = await signedAs("manifest", manifest, files, signer);
  if (bytes.length > MAX_STATEMENT_BYTES)
    throw new RunProofError(`${files.length} files are too many for one bundle. Give a shorter period`);
  await writeAtomically(join(draft, MANIFEST), bytes);
  return audited.audit;
}
