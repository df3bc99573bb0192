// The proofs that a statement is held against. The page uses this too, so nothing here may use Node.
import type { StatedRun } from "../../../format/statement.ts";
import { RunProofError } from "../../../lib/errors.ts";
import type { EventListener } from "../../../verify/event.ts";
import type { IntactProof, ProofResult } from "../../../verify/result.ts";

export type GivenProof = { file: string; proof: IntactProof };

type Verifier = (file: string, listen: EventListener) => Promise<ProofResult>;

/** The least that must be read of a run. */
export type HeldRun = {
  stated: StatedRun;
  head: { file: string; proofHash: string; continues?: string; signer: string };
};

type NewReader<Run> = () => { listen: EventListener; run(file: string, proof: IntactProof): Run };

/** `lastHash` is the `entry_hash` of the last event that was read. */
type ReadRun<Run> = Run & { lastHash?: string };

export class GivenProofs<Run extends HeldRun> {
  /** Those that hold all their content. No other can show what a run did. */
  readonly all: GivenProof[];
  readonly #verify: Verifier;
  readonly #newReader: NewReader<Run>;
  readonly #read = new Map<string, Promise<ReadRun<Run>>>();

  constructor(proofs: GivenProof[], verify: Verifier, newReader: NewReader<Run>) {
    this.all = proofs.filter(({ proof }) => proof.withheld.events === 0);
    this.#verify = verify;
    this.#newReader = newReader;
  }

  /** A run that was still being recorded is the start of a later proof, which may be any of those with its id. */
  async runStatedAs({ run_id, proof_hash, entry_hash, counts }: StatedRun): Promise<Run | "missing" | "other"> {
    if (entry_hash === undefined) {
      const given = this.all.find(({ proof }) => proof.commitments.proof_hash === proof_hash);
      return given ? this.read(given.file) : "missing";
    }
    const ofRun = this.all.filter(({ proof }) => proof.header.run_id === run_id);
    for (const { file } of ofRun) {
      const run = await this.read(file, counts.events);
      if (run.lastHash === entry_hash) return run;
    }
    // A run's own early proof, with fewer events, contradicts nothing.
    const isLongEnough = ({ proof }: GivenProof): boolean =>
      proof.header.status !== "running" || proof.commitments.event_count >= counts.events;
    return ofRun.some(isLongEnough) ? "other" : "missing";
  }

  read(file: string, events?: number): Promise<ReadRun<Run>> {
    const work = async (): Promise<ReadRun<Run>> => {
      const reader = this.#newReader();
      let lastHash: string | undefined;
      const { verdict, proof } = await this.verifier(() => events)(file, (event) => {
        lastHash = event.json.get("entry_hash").string();
        reader.listen(event);
      });
      if (verdict === "failed") throw new RunProofError(`${file} changed while it was read`);
      return { ...reader.run(file, proof!), lastHash };
    };
    const key = `${events} ${file}`;
    return this.#read.get(key) ?? this.#read.set(key, work()).get(key)!;
  }

  /** Verifies all of a proof, but shows it as it stood after so many events. */
  verifier(eventsOf: (file: string) => number | undefined): Verifier {
    return async (file, listen) => {
      const events = eventsOf(file);
      if (events === undefined) return this.#verify(file, listen);
      const result = await this.#verify(file, (event) => void (event.seq <= events && listen(event)));
      return { ...result, proof: result.proof && cut(result.proof, events) };
    };
  }
}

const cut = (proof: IntactProof, events: number): IntactProof => ({
  ...proof,
  header: { ...proof.header, status: "running", ended_at: null },
  commitments: { ...proof.commitments, event_count: Math.min(events, proof.commitments.event_count) },
});
