// Holding proofs to what the ledger heard of their runs.
import { Spool } from "../../lib/files/spool.ts";
import { decode } from "../../lib/json/bytes.ts";
import { Lines, trim } from "../../lib/json/lines.ts";
import type { Verification } from "../../verify/accepted.ts";
import type { IntactProof, ProofResult } from "../../verify/result.ts";
import { type AuditFinding, doubt, failure } from "./finding.ts";
import { type ReportedRun, runKey } from "./runs.ts";

interface ShownProof {
  path: string;
  result: ProofResult;
  /** The `runKey` of an intact proof. */
  key: string | undefined;
  /** How many hashes the proofs before it have in the spool. */
  offset: number;
  /** Its `entry_hash` at each reported `event_count`. */
  hashes: Map<number, string | undefined>;
}

/** A proof names its run only after its events, so their hashes are set aside until the heads are known. */
export class ShownProofs {
  readonly all: ShownProof[] = [];
  readonly #spool = new Spool();
  #count = 0;

  async add(path: string, verify: Verification): Promise<void> {
    const offset = this.#count;
    const result = await verify(({ json }) => {
      this.#spool.write(`${JSON.stringify(json.get("entry_hash").string() ?? "")}\n`);
      this.#count++;
    });
    const key = result.proof && runKey(result.signer!.publicKey, result.proof.header.run_id);
    this.all.push({ path, result, key, offset, hashes: new Map() });
  }

  /** Fills in each proof's `hashes`. */
  async lookUp(runs: ReadonlyMap<string, ReportedRun>): Promise<void> {
    const wanted = new Map<number, ShownProof>();
    for (const shown of this.all) {
      for (const count of runs.get(shown.key ?? "")?.heads?.keys() ?? []) {
        if (count >= 1 && count <= shown.result.proof!.commitments.event_count) wanted.set(shown.offset + count, shown);
      }
    }
    let place = 0;
    const line = (hash: Uint8Array): void => {
      const shown = wanted.get(++place);
      shown?.hashes.set(place - shown.offset, JSON.parse(decode(trim(hash))));
    };
    const lines = new Lines({ line, oversized() {} });
    for await (const chunk of this.#spool.read()) lines.push(chunk);
  }

  close(): void {
    this.#spool.close();
  }
}

export function judgeShown({ path, result, hashes }: ShownProof, run: ReportedRun | undefined): AuditFinding[] {
  const { proof, errors } = result;
  const findings = [
    ...errors.map(({ verdict, message }): AuditFinding => ({ code: "PROOF", verdict, message })),
    ...(proof ? judgeReported(proof, hashes, run) : []),
  ];
  return findings.map((finding) => ({ ...finding, path, runId: proof?.header.run_id }));
}

function* judgeReported(proof: IntactProof, hashes: ShownProof["hashes"], run?: ReportedRun): Iterable<AuditFinding> {
  if (!run) return yield doubt("NOT_WITNESSED", "the ledger has never heard of this run from the key that signed it");
  const { event_count: events, proof_hash, signature } = proof.commitments;
  const running = proof.header.status === "running";
  const heads = [...run.heads!].sort(([a], [b]) => a - b);
  const [differs] = heads.find(([count, told]) => count <= events && told.some((h) => h !== hashes.get(count))) ?? [];
  if (differs !== undefined) {
    yield failure("HEAD_DIFFERS", `its first ${differs} events are not those that the ledger was told of at the time`);
  }
  const furthest = run.events;
  const reported = run.seals.some((seal) => seal.proof_hash === proof_hash && seal.proof_signature === signature.value);
  if (running && furthest > events) {
    yield doubt("PARTIAL", `it has ${events} events of a run that went on to ${furthest}; ask for the final proof`);
  } else if (furthest > events) {
    yield failure("HEAD_DIFFERS", `it ends after ${events} events, but the ledger was told of ${furthest}`);
  }
  if (run.ending && (running ? events >= run.ending.event_count : proof_hash !== run.ending.proof_hash)) {
    yield failure("SEAL_DIFFERS", `the run was sealed as ${run.ending.proof_hash}, which is not this proof`);
  } else if (!reported && !(running && furthest > events)) {
    yield doubt("SEAL_NOT_REPORTED", "the ledger has not been told of this seal; `runproof anchor` tells it");
  }
}
