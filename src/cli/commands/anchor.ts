import { existsSync } from "node:fs";
import { type Command, Option } from "commander";
import type { Anchor, ProofDocument } from "../../format/document.ts";
import { beforeEvent, proofEnd } from "../../format/layout.ts";
import { type LedgerAnchor, sealReportOf, signReport } from "../../format/ledger-entry.ts";
import { LedgerClient } from "../../ledger/client.ts";
import { flushOutbox } from "../../ledger/outbox.ts";
import { RunProofError, reasonOf, UsageError } from "../../lib/errors.ts";
import { isSameFile } from "../../lib/files/paths.ts";
import { Spool } from "../../lib/files/spool.ts";
import { writeAtomically } from "../../lib/files/write.ts";
import { canonicalText } from "../../lib/json/canonical.ts";
import { toBase64 } from "../../lib/platform/encodings.ts";
import { checkDestination } from "../../seal/proof-file.ts";
import { homePaths } from "../../store/folders.ts";
import { keyFromEnvironment, signingKey } from "../../store/own-key.ts";
import { queueAgain } from "../../store/sending/queue.ts";
import { sendAndTell } from "../../store/sending/send.ts";
import { proofName, storeAt, storeOf, wholePath } from "../../store/store.ts";
import { loadTrust } from "../../store/verify.ts";
import { checkAnchors, timestampedOf } from "../../verify/anchors.ts";
import type { IntactProof } from "../../verify/result.ts";
import { describeAnchor } from "../../verify/wording.ts";
import { proofNamed } from "../folders.ts";
import { note, print, warn } from "../terminal.ts";
import { acceptOrRefuse, verifyFile } from "../verifying.ts";

type AnchorFlags = { ledger?: string; tsa?: string; out?: string; trust?: string };
type Ask = (proof: IntactProof) => Promise<Anchor>;

export function define(command: Command): void {
  command
    .description("add to a proof a ledger's or a timestamp authority's word that it exists")
    .argument("<proof>", "a file, or a stored run's id or its start")
    .option("--ledger <url>", "the ledger to report the seal to; only hashes and times are sent")
    .addOption(new Option("--tsa <url>", "the RFC 3161 authority to ask; only one hash is sent").conflicts("ledger"))
    .option("--out <file>", "write a copy, and leave the proof as it is")
    .option("--trust <file>", "a trust file to use in place of this machine's trust store")
    .action(anchor);
}

async function anchor(named: string, { ledger, tsa, out, trust }: AnchorFlags): Promise<void> {
  if (ledger === undefined && tsa === undefined) throw new UsageError("name where to ask: --ledger URL or --tsa URL");
  const { file, runId } = await proofNamed(named);
  if (out !== undefined) checkDestination({ file: out }, "Name another file.");
  else if (!file.endsWith(".json")) throw new UsageError("only a .json file is changed in place: give --out FILE");
  const ask: Ask = (proof) =>
    tsa === undefined ? askLedger(new LedgerClient(ledger!), proof) : askAuthority(tsa, proof);
  const { proof, added, said } = await addAnchor(file, ask, { runId, trust, out });
  print(`${out ?? file}: ${said}`);

  // A push judges the copy that `run --out` kept in this machine's store.
  const stored = storeAt().pathOf(proofName(proof.header));
  if (out !== undefined || !existsSync(stored) || isSameFile(stored, file)) return;
  await addAnchor(stored, async () => added, { trust }).catch((error) => note(reasonOf(error)));
}

async function addAnchor(file: string, ask: Ask, { runId, trust, out }: AnchorFlags & { runId?: string }) {
  const trace = new Spool();
  try {
    const flags = { runId, trust, anySigner: true, allowRunning: true, allowWithheld: true } as const;
    const result = await verifyFile(file, flags, ({ seq, json }) => {
      trace.write(beforeEvent(seq - 1));
      trace.write(json.source);
    });
    const { proof } = acceptOrRefuse(file, result);
    if (proof.dialect === "substr8") throw new UsageError("a proof in Substr8's dialect cannot be anchored");
    const added = await ask(proof);
    const earlier = proof.anchors ?? [];
    const sameEntry = (one: Anchor): boolean => canonicalText(one.entry ?? one) === canonicalText(added.entry ?? added);
    const anchors = earlier.some(sameEntry) ? earlier : [...earlier, added];
    const checked = await checkAnchors({ ...proof, anchors }, await loadTrust(trust));
    if (checked.problems[0]) throw new RunProofError(`${file} is left as it was: ${checked.problems[0].message}`);
    const content = withEnd(trace, { ...proof, anchors });
    if (out !== undefined) await writeAtomically(out, content);
    else if (anchors !== earlier) {
      await storeOf({ file }).replace(file, content);
      await queueAgain(wholePath(file));
      await sendAndTell({ warn, hurried: true, own: wholePath(file) });
    }
    return { proof, added, said: describeAnchor(checked.anchors[anchors.findIndex(sameEntry)]!) };
  } finally {
    trace.close();
  }
}

async function askAuthority(url: string, proof: IntactProof): Promise<Anchor> {
  const { requestTimestamp } = await import("../../ledger/timestamp-request.ts");
  return { kind: "rfc3161", token: toBase64(await requestTimestamp(url, timestampedOf(proof))) };
}

async function askLedger(client: LedgerClient, proof: IntactProof): Promise<LedgerAnchor> {
  const key = existsSync(homePaths().key) ? await signingKey() : keyFromEnvironment();
  if (key?.publicKey !== proof.identity.signer.public_key) {
    throw new UsageError("a ledger takes a seal only from the proof's signer, and this machine's key did not sign it");
  }
  // The run's waiting reports go first, so that the seal's entry says how late they were.
  await flushOutbox(client.url);
  return client.anchorOf(await client.add(await signReport(sealReportOf(proof), key)));
}

async function* withEnd(trace: Spool, document: ProofDocument): AsyncGenerator<Uint8Array> {
  yield* trace.read();
  yield proofEnd(document);
}
