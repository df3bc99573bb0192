import { gzipSync } from "node:zlib";
import { type BlockKind, blockOf, proofBytes } from "../format/embedded.ts";
import { Spool } from "../lib/files/spool.ts";
import type { Input } from "../lib/json/input.ts";
import type { ProofResult } from "../verify/result.ts";
import type { TrustEntry } from "../verify/trust.ts";
import type { VerifyOptions } from "../verify/verify.ts";
import { acceptOrRefuse, type VerifyFlags, verifyWith } from "./verifying.ts";

export type ReportFlags = VerifyFlags & { json?: true; proofs: boolean; fetch?: true; offline?: true };

/** The verdict on all that a report holds, and the keys that it went by. */
export type Filled = { verdict: ProofResult["verdict"]; trust: readonly TrustEntry[] };

export class Report {
  readonly spool = new Spool();

  add(kind: BlockKind, data: Uint8Array | string): void {
    this.spool.write(blockOf(kind, gzipSync(data, { level: 4 }).toString("base64")));
  }

  /** Verifies a proof and takes it in, in one reading. */
  async addProof(file: string, name: string, options: VerifyOptions): Promise<ProofResult> {
    const report = this;
    async function* embedding(input: Input): AsyncGenerator<Uint8Array> {
      for await (const chunk of proofBytes(input)) {
        report.add("proof", chunk);
        yield chunk;
      }
    }
    this.add("name", name);
    return acceptOrRefuse(file, await verifyWith(options, file, undefined, embedding));
  }
}
