// The evidence that the reader has opened, and all that the page can ask about it.

import { proofBytes, unpack } from "../../src/format/embedded.ts";
import { chunksOf } from "../../src/lib/json/input.ts";
import { JsonError } from "../../src/lib/json/scan.ts";
import { type CheckedProof, type DelegationTree, followDelegations } from "../../src/review/delegation/tree.ts";
import type { Selection } from "../../src/review/redact/selection.ts";
import { Checks } from "../../src/verify/checks.ts";
import type { Integrity } from "../../src/verify/integrity.ts";
import { type ReceiptsResult, type VerifyReceiptsOptions, verifyReceipts } from "../../src/verify/receipts/verify.ts";
import { judgeProof, type VerifyOptions } from "../../src/verify/verify.ts";
import type { Filter, Matches, Overview, PageStep, Progress } from "../protocol.ts";
import { partsOf } from "./events.ts";
import { OpenedProof } from "./opened-proof.ts";
import { redactFile } from "./redact.ts";

/** A proof, a report, or the blocks of the report that this page is. */
export type GivenProof = { name: string } & ({ proof: Blob } | { report: Blob } | { blocks: string[] });

const MAX_CLOSE_BYTES = 2 ** 20;

async function blobOf(chunks: AsyncIterable<Uint8Array>): Promise<Blob> {
  const parts: Blob[] = [];
  for await (const chunk of chunksOf(chunks)) parts.push(new Blob([chunk as Uint8Array<ArrayBuffer>]));
  return new Blob(parts);
}

const filesBelow = ({ children }: DelegationTree): (string | undefined)[] =>
  children.flatMap((child) => [child.file, ...filesBelow(child)]);

export class OpenedEvidence {
  readonly #onProgress: (progress: Progress) => void;
  readonly #proofs = new Map<string, { integrity: Integrity; opened?: OpenedProof; overview?: Overview }>();

  constructor(onProgress: (progress: Progress) => void) {
    this.#onProgress = onProgress;
  }

  /** Makes the four checks. The names must differ. */
  async open(sources: GivenProof[]): Promise<void> {
    for (const source of sources) {
      const { name } = source;
      const onProgress = (share: number): void => this.#onProgress({ name, share });
      try {
        const opened = new OpenedProof(
          "proof" in source
            ? source.proof
            : await blobOf("blocks" in source ? unpack(source.blocks) : proofBytes(partsOf(source.report, onProgress))),
        );
        this.#proofs.set(name, { opened, ...(await opened.check(onProgress)) });
      } catch (error) {
        if (!(error instanceof JsonError)) throw error;
        const checks = new Checks();
        checks.fail("schema", { problem: error.message });
        this.#proofs.set(name, { integrity: { checks } });
      }
    }
  }

  /** The verdicts under these options, with no need to read anything again. Several proofs form trees. */
  async judge(options: VerifyOptions): Promise<DelegationTree[]> {
    const all: CheckedProof[] = [];
    for (const [file, { integrity, opened }] of this.#proofs) {
      const delegations = this.#proofs.size > 1 ? (opened?.delegations ?? []) : [];
      all.push({ file, result: await judgeProof(integrity, options), delegations });
    }
    const trees = await Promise.all(all.map((proof) => followDelegations(proof, async () => all)));
    const roots: DelegationTree[] = [];
    const placed = new Set<string | undefined>();
    for (const tree of trees.sort((a, b) => filesBelow(b).length - filesBelow(a).length)) {
      if (placed.has(tree.file)) continue;
      roots.push(tree);
      for (const file of filesBelow(tree)) placed.add(file);
    }
    return roots;
  }

  overview(name: string): Overview | undefined {
    return this.#proofs.get(name)?.overview;
  }

  original(name: string): Blob | undefined {
    return this.#proofs.get(name)?.opened?.file;
  }

  redact(name: string, selection: Selection): ReturnType<typeof redactFile> {
    return redactFile(this.#opened(name).file, selection);
  }

  find(name: string, filter: Filter, from: number): Promise<Matches> {
    return this.#opened(name).find(filter, from);
  }

  stepOf(name: string, event: number): number | undefined {
    return this.#opened(name).stepOf(event);
  }

  async steps(name: string, seqs: number[], sought: string, whole = false): Promise<PageStep[]> {
    const steps: PageStep[] = [];
    for (const seq of seqs) steps.push(await this.#opened(name).step(seq, sought, whole));
    return steps;
  }

  async receipts(file: File, closeFile: File | undefined, options: VerifyReceiptsOptions): Promise<ReceiptsResult> {
    if (closeFile && closeFile.size > MAX_CLOSE_BYTES)
      throw new Error(`${closeFile.name} is too large for a close record.`);
    const close = closeFile && new Uint8Array(await closeFile.arrayBuffer());
    const chunks = partsOf(file, (share) => this.#onProgress({ name: file.name, share }));
    return verifyReceipts(chunks, { ...options, close });
  }

  #opened(name: string): OpenedProof {
    return this.#proofs.get(name)!.opened!;
  }
}
