// Anchors are outside the signature, so each must prove by itself that it is of this proof.
import { fromBase64 } from "#platform";
import type { Anchor, ProofDocument } from "../format/document.ts";
import { verifySignature } from "../format/keys.ts";
import { ENTRY, type LedgerAnchor, REPORT_SCHEMA, sealReportOf, signedTextOf } from "../format/ledger-entry.ts";
import { signatureValue } from "../format/schema.ts";
import { leafHash, verifyInclusion } from "../format/tlog/merkle.ts";
import { openNote, parseCheckpoint, parseNoteKey } from "../format/tlog/note.ts";
import { canonical, canonicalText } from "../lib/json/canonical.ts";
import { parseStrictly } from "../lib/json/json.ts";
import { closed, findMismatch, object, type Shape } from "../lib/json/shape.ts";
import { CannotCheck } from "../lib/pki/scheme.ts";
import type { AnchorResult, Problem } from "./result.ts";
import { CERTIFICATE, type TrustEntry, trustedAs } from "./trust.ts";

const MAX_ANCHORS = 16;

const LEDGER_ANCHOR: Shape = object({
  entry: { ...ENTRY, properties: { ...ENTRY.properties, report: object({ sig: signatureValue }) } },
  index: { type: "integer" },
  inclusion: { type: "array", items: { type: "string" } },
  checkpoint: { type: "string" },
});

const TIMESTAMP: Shape = closed(object({ kind: { type: "string" }, token: { type: "string" } }));
const MAX_TOKEN_LENGTH = 2 ** 16;

/** Gives what an anchor proves, or why it is false. */
type AnchorCheck = (anchor: Anchor, proof: ProofDocument, trust: readonly TrustEntry[]) => Promise<AnchorOrFault>;
type AnchorOrFault = AnchorResult | string;

const CHECKS = new Map<string, AnchorCheck>([
  ["ledger", checkLedgerAnchor],
  ["rfc3161", checkTimestamp],
]);

/** What a timestamp is of. */
export const timestampedOf = ({ header, identity, commitments }: ProofDocument): Uint8Array =>
  canonical({
    schema: "anchor/1",
    public_key: identity.signer.public_key,
    run_id: header.run_id,
    proof_hash: commitments.proof_hash,
    signature: commitments.signature.value,
  }).bytes;

/** A false anchor is a problem whomever the reader trusts, and so is one that may be false. */
export async function checkAnchors(
  proof: ProofDocument,
  trust: readonly TrustEntry[],
): Promise<{ anchors: AnchorResult[]; problems: Problem[] }> {
  const given = proof.anchors ?? [];
  const anchors: AnchorResult[] = [];
  const problems: Problem[] = [];
  const fail = (message: string): void => void problems.push({ code: "ANCHOR", verdict: "failed", message });
  if (given.length > MAX_ANCHORS) fail(`it has more than ${MAX_ANCHORS} anchors`);
  for (const [index, anchor] of given.slice(0, MAX_ANCHORS).entries()) {
    try {
      const found = await (CHECKS.get(anchor.kind) ?? unchecked)(anchor, proof, trust);
      if (typeof found === "string") fail(`anchor ${index + 1} is false: ${found}`);
      else anchors.push(found);
    } catch (error) {
      if (!(error instanceof CannotCheck)) throw error;
      const message = `anchor ${index + 1} cannot be checked here: ${error.message}. \`runproof verify\` checks it`;
      problems.push({ code: "ANCHOR", verdict: "unproven", message });
    }
  }
  return { anchors, problems };
}

const unchecked = ({ kind }: Anchor): AnchorResult => ({ kind: kind.slice(0, 40), checked: false });

function misshapen(anchor: Anchor, shape: Shape): string | undefined {
  const mismatch = findMismatch(parseStrictly(canonical(anchor).bytes), shape);
  return mismatch && `${mismatch.member} ${mismatch.problem}`;
}

/** Node's own decoder passes over what a browser's refuses. */
function isBase64(text: string): boolean {
  try {
    return atob(text) !== "";
  } catch {
    return false;
  }
}

async function checkTimestamp(
  anchor: Anchor,
  proof: ProofDocument,
  trust: readonly TrustEntry[],
): Promise<AnchorOrFault> {
  const mismatch = misshapen(anchor, TIMESTAMP);
  if (mismatch) return mismatch;
  const token = anchor.token as string;
  if (token.length > MAX_TOKEN_LENGTH) return `its token is over ${MAX_TOKEN_LENGTH} characters`;
  if (!isBase64(token)) return "its token cannot be read";
  const { openTimestamp } = await import("./timestamps/token.ts");
  const timestamp = await openTimestamp(fromBase64(token), timestampedOf(proof));
  if (typeof timestamp === "string") return timestamp;
  const roots = trustedAs("tsa", trust);
  const under = await Promise.all(roots.map(({ key }) => timestamp.isUnder(key.slice(CERTIFICATE.length))));
  const root = roots[under.indexOf(true)];
  if (!root) return unchecked(anchor);
  const { existedBy } = timestamp;
  // Most authorities cut their time to the second.
  const endsLater = Date.parse(sealReportOf(proof).at) >= Date.parse(existedBy) + 1000;
  return { kind: "rfc3161", checked: true, by: root.name || "without a name", existedBy, endsLater };
}

async function checkLedgerAnchor(
  anchor: Anchor,
  proof: ProofDocument,
  trust: readonly TrustEntry[],
): Promise<AnchorOrFault> {
  const mismatch = misshapen(anchor, LEDGER_ANCHOR);
  if (mismatch) return mismatch;
  const { entry, index, inclusion, checkpoint } = anchor as LedgerAnchor;
  const { report, received_at, heard } = entry;
  const signer = proof.identity.signer.public_key;
  const signed = signedTextOf(report);
  if (signed !== canonicalText({ ...sealReportOf(proof), schema: REPORT_SCHEMA, signer })) {
    return "its entry is not the seal of this proof";
  }
  if (!(await verifySignature(signer, signed, report.sig))) return "its entry is not signed by the proof's signer";
  const tree = parseCheckpoint(checkpoint);
  if (!tree || !verifyInclusion(leafHash(canonical(entry).bytes), index, inclusion, tree)) {
    return "its checkpoint does not hold its entry";
  }
  const keys = trustedAs("ledger", trust).flatMap(({ key, name }) => {
    const parsed = parseNoteKey(key);
    return parsed?.name === tree.origin ? [{ ...parsed, label: name || parsed.name }] : [];
  });
  const opened = await openNote(checkpoint, keys);
  if (opened.status === "invalid") return "its checkpoint's signature is invalid";
  if (opened.status !== "verified") return unchecked(anchor);
  // By the proof's own start, since a signer could report a fresh one just before sealing.
  const unheardMs = Date.parse(heard?.first_at ?? received_at) - Date.parse(proof.header.started_at);
  return {
    kind: "ledger",
    checked: true,
    by: keys.find((key) => key === opened.key)!.label,
    existedBy: received_at,
    firstHeardAt: heard?.reports ? heard.first_at : undefined,
    lateMs: Math.max(0, heard?.longest_delay_ms ?? 0, Date.parse(received_at) - Date.parse(report.at), unheardMs),
    endsLater: report.at > received_at,
  };
}
