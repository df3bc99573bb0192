// Which runs there are, by a repository's statements. A run is of each period in which a statement that names it was signed.
import type { StatedRun } from "../format/statement.ts";
import { nameOfStatement } from "../git/statement-refs.ts";
import { type AuditFinding, doubt, failure } from "../ledger/audit/finding.ts";
import { isWithin } from "../lib/period.ts";
import type { StatementFile } from "../review/statements/published.ts";
import { verifyStatement } from "../verify/statement.ts";
import type { EvidenceReader, KnownRun } from "./evidence.ts";

type Mention = Pick<StatedRun, "proof_hash" | "entry_hash"> & Pick<KnownRun, "runId" | "signer" | "at" | "events">;

/** Whoever signed a statement, its runs count: taking a key out of the trust file must not hide them. */
export const statedEvidence =
  (files: StatementFile[]): EvidenceReader =>
  async (_, period) => {
    if (files.length === 0)
      return doubt("NO_STATEMENTS", "there are no statements, so nothing says which runs there were");
    const findings: AuditFinding[] = [];
    const used = new Map<string, Uint8Array>();
    const mentions = new Map<string, Mention[]>();
    for (const { name, bytes } of files) {
      const { intact, errors, statement, signer } = await verifyStatement(bytes, { signers: "any" });
      if (!intact)
        findings.push({ ...failure("STATEMENT", `${errors[0]!.message}, so its runs are unknown`), path: name });
      if (!statement || !isWithin(Date.parse(statement.signed_at), period)) continue;
      used.set(nameOfStatement(bytes), bytes);
      for (const { run_id: runId, proof_hash, entry_hash, counts } of [
        ...statement.sessions.flatMap(({ runs }) => runs),
        ...statement.checked,
      ]) {
        if (!mentions.has(runId)) mentions.set(runId, []);
        mentions.get(runId)!.push({
          runId,
          signer: signer!.publicKey,
          at: statement.signed_at,
          events: counts.events,
          proof_hash,
          entry_hash,
        });
      }
    }
    const headsOf = (runId: string): Mention[] => mentions.get(runId)?.filter(({ entry_hash }) => entry_hash) ?? [];
    return {
      about: { statements: used.size },
      findings,
      runs: [...mentions.values()].flatMap(runsAmong).sort(byTime),
      files: () => [...used],
      concerns: ({ header }) => mentions.has(header.run_id),
      headsOf: ({ header }) => headsOf(header.run_id).map(({ events }) => events),
      *judge({ header }, hashes) {
        const head = headsOf(header.run_id).find(
          ({ events, entry_hash }) => hashes.has(events) && hashes.get(events) !== entry_hash,
        );
        if (head)
          yield failure("HEAD_DIFFERS", `its first ${head.events} events are not those in the statement of ${head.at}`);
      },
    };
  };

const byTime = (a: { at: string }, b: { at: string }): number => a.at.localeCompare(b.at);

/** Each proof that was stated under one id, or else the run as far as it was stated while it was recorded. */
function runsAmong(mentions: Mention[]): KnownRun[] {
  const ended = new Map<string, KnownRun>();
  for (const { proof_hash, entry_hash, ...run } of mentions.sort(byTime)) {
    if (proof_hash && !ended.has(proof_hash))
      ended.set(proof_hash, { ...run, state: "stated", proofHashes: [proof_hash] });
  }
  if (ended.size > 0) return [...ended.values()];
  const { proof_hash, entry_hash, ...run } = mentions.reduce((one, other) => (other.events > one.events ? other : one));
  return [{ ...run, state: "live", proofHashes: [], entryHash: entry_hash }];
}
