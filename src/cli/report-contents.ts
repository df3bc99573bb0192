import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { type BlockKind, blockOf, proofBytes } from "../format/embedded.ts";
import { CHUNK_BYTES } from "../lib/files/read.ts";
import { Spool } from "../lib/files/spool.ts";
import type { Input } from "../lib/json/input.ts";
import type { ProofResult } from "../verify/result.ts";
import type { TrustEntry } from "../verify/trust.ts";
import type { VerifyOptions } from "../verify/verify.ts";
import { acceptOrRefuse, type VerifyFlags, verifyWith } from "./verifying.ts";

export type ReportFlags = VerifyFlags & { json?: true; proofs: boolean; fetch?: true; offline?: true };

/** The verdict on all that a report holds, and the keys that it went by. */
export type Filled = { verdict: ProofResult["verdict"]; trust: readonly TrustEntry[] };

/** With room for all of a packed block, zlib's thread never has to wait for this one. */
const PACKING = { level: 4, chunkSize: CHUNK_BYTES / 2 };
const PACKED_AT_ONCE = 3;

export class Report {
  readonly #spool = new Spool();
  /** The blocks that other threads are packing, oldest first. */
  readonly #packing: Promise<string>[] = [];

  constructor(page: Uint8Array) {
    this.#spool.write(page);
    this.#spool.write("\n");
  }

  async add(kind: BlockKind, data: Uint8Array | string): Promise<void> {
    this.#packing.push(promisify(gzip)(data, PACKING).then((packed) => blockOf(kind, packed.toString("base64"))));
    if (this.#packing.length > PACKED_AT_ONCE) this.#spool.write(await this.#packing.shift()!);
  }

  /** Verifies a proof and takes it in, in one reading. */
  async addProof(file: string, name: string, options: VerifyOptions): Promise<ProofResult> {
    const report = this;
    async function* embedding(input: Input): AsyncGenerator<Uint8Array> {
      for await (const chunk of proofBytes(input)) {
        await report.add("proof", chunk);
        yield chunk;
      }
    }
    await this.add("name", name);
    return acceptOrRefuse(file, await verifyWith(options, file, undefined, embedding));
  }

  /** All of it. Add no more after this. */
  async *read(): AsyncGenerator<Uint8Array> {
    for (const block of this.#packing.splice(0)) this.#spool.write(await block);
    yield* this.#spool.read();
  }

  close(): void {
    this.#spool.close();
  }
}
