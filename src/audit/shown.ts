// The proofs that an audit is shown.
import { forEachLine } from "../ledger/audit/copy.ts";
import { Spool } from "../lib/files/spool.ts";
import { decode } from "../lib/json/bytes.ts";
import type { EventListener } from "../verify/event.ts";
import type { IntactProof, ProofResult } from "../verify/result.ts";

export interface ShownProof {
  path: string;
  result: ProofResult;
  /** `named` by the reader, `listed` in a store, or listed only once the evidence had been read. */
  found: "named" | "listed" | "late";
  /** How many hashes the proofs before it have in the spool. */
  offset: number;
  /** Its `entry_hash` at each count of events that the evidence speaks of. */
  hashes: Map<number, string | undefined>;
}

export interface ProofSource {
  named: readonly string[];
  listed: readonly string[];
  /** The proofs that the stores hold now. */
  listAgain(): Promise<string[]>;
  verify(path: string, onEvent: EventListener): Promise<ProofResult>;
}

/** A proof names its run only after its events, so their hashes are set aside until the heads are known. */
export class ShownProofs {
  readonly all: ShownProof[] = [];
  readonly #source: ProofSource;
  readonly #spool = new Spool();
  #count = 0;

  constructor(source: ProofSource) {
    this.#source = source;
  }

  async read(): Promise<void> {
    await this.#add(this.#source.named, "named");
    await this.#add(this.#source.listed, "listed");
  }

  /** A run that was sealed while the proofs were read must not seem to have none. */
  async catchUp(): Promise<void> {
    await this.#add(await this.#source.listAgain(), "late");
  }

  async #add(paths: readonly string[], found: ShownProof["found"]): Promise<void> {
    const seen = new Set(this.all.map(({ path }) => path));
    for (const path of paths.filter((path) => !seen.has(path))) {
      const offset = this.#count;
      const result = await this.#source.verify(path, ({ json }) => {
        this.#spool.write(`${JSON.stringify(json.get("entry_hash").string() ?? "")}\n`);
        this.#count++;
      });
      // Outputs can be long, and there may be thousands of proofs.
      if (result.proof) result.proof.outputs = null;
      this.all.push({ path, result, found, offset, hashes: new Map() });
    }
  }

  /** Fills in each proof's `hashes`. */
  async lookUp(headsOf: (proof: IntactProof) => Iterable<number>): Promise<void> {
    const wanted = new Map<number, ShownProof>();
    for (const shown of this.all) {
      const { proof } = shown.result;
      for (const count of proof ? headsOf(proof) : []) {
        if (count >= 1 && count <= proof!.commitments.event_count) wanted.set(shown.offset + count, shown);
      }
    }
    let place = 0;
    await forEachLine(this.#spool.read(), (hash) => {
      const shown = wanted.get(++place);
      shown?.hashes.set(place - shown.offset, JSON.parse(decode(hash)));
    });
  }

  close(): void {
    this.#spool.close();
  }
}
