// The evidence that the reader has opened, and all that the page can ask about it.

import { unpack } from "../../src/format/embedded.ts";
import type { StatedRun } from "../../src/format/statement.ts";
import { reasonOf } from "../../src/lib/errors.ts";
import { chunksOf } from "../../src/lib/json/input.ts";
import { JsonError } from "../../src/lib/json/scan.ts";
import { type CheckedProof, type DelegationTree, followDelegations } from "../../src/review/delegation/tree.ts";
import type { Selection } from "../../src/review/redact/selection.ts";
import { Checks } from "../../src/verify/checks.ts";
import { describeMistake } from "../../src/verify/file-kind.ts";
import type { Integrity } from "../../src/verify/integrity.ts";
import { type VerifyReceiptsOptions, verifyReceipts } from "../../src/verify/receipts/verify.ts";
import { judgeProof } from "../../src/verify/verify.ts";
import { type Evidence, evidenceOf, type Given, type Item, itemsOf, trustOf } from "../given.ts";
import type { FileResult, Judged } from "../outcome.ts";
import type { Filter, Matches, Overview, PageStep, Progress } from "../protocol.ts";
import { partsOf } from "./events.ts";
import { OpenedProof } from "./opened-proof.ts";
import { standInFor } from "./receipt-calls.ts";
import { redactFile } from "./redact.ts";
import { heldProofs, judgeStatement } from "./statement.ts";

const UNREADABLE = "the file cannot be read: it was changed or moved. Remove it, and give it again";

/** What is kept of a file between verdicts. `failure` is why it could not be unpacked or read. */
type Kept = {
  id: number;
  file?: Blob;
  failure?: unknown;
  integrity?: Integrity;
  opened?: OpenedProof;
  overview?: Overview;
};

async function blobOf(chunks: AsyncIterable<Uint8Array>): Promise<Blob> {
  const parts: Blob[] = [];
  for await (const chunk of chunksOf(chunks)) parts.push(new Blob([chunk as Uint8Array<ArrayBuffer>]));
  return new Blob(parts);
}

const flattened = (tree: DelegationTree): DelegationTree[] => [tree, ...tree.children.flatMap(flattened)];

/** Every proof, as a root unless it is under another. */
async function forestOf(proofs: CheckedProof[]): Promise<DelegationTree[]> {
  const trees = await Promise.all(proofs.map((proof) => followDelegations(proof, async () => proofs)));
  const roots: DelegationTree[] = [];
  const placed = new Set<string | undefined>();
  for (const tree of trees.sort((a, b) => flattened(b).length - flattened(a).length)) {
    if (placed.has(tree.file)) continue;
    roots.push(tree);
    for (const { file } of flattened(tree)) placed.add(file);
  }
  return roots;
}

async function receiptOptionsOf(given: Given): Promise<VerifyReceiptsOptions> {
  const close = itemsOf(given, "close")[0]?.content as Blob | undefined;
  return { ...given.options, key: given.secret, close: close && new Uint8Array(await close.arrayBuffer()) };
}

export class OpenedEvidence {
  readonly #onProgress: (progress: Progress) => void;
  readonly #proofs = new Map<string, Kept>();
  #lastHeld: { ids: string; proofs: ReturnType<typeof heldProofs> } | undefined;
  #judging: Promise<unknown> = Promise.resolve();

  constructor(onProgress: (progress: Progress) => void) {
    this.#onProgress = onProgress;
  }

  /** What the verifiers make of all that is given. A proof is read only once, whatever else changes. */
  judge(given: Given): Promise<Judged> {
    const judged = this.#judging.then(() => this.#judge(given));
    this.#judging = judged.catch(() => {});
    return judged;
  }

  async #judge(given: Given): Promise<Judged> {
    const evidence = evidenceOf(given);
    const ids = new Set(evidence.map(({ id }) => id));
    for (const [name, { id }] of this.#proofs) if (!ids.has(id)) this.#proofs.delete(name);
    for (const item of evidence) if (!this.#proofs.has(item.name)) this.#proofs.set(item.name, await this.#open(item));

    const { options } = trustOf(given);
    const proofs: CheckedProof[] = [];
    const others = new Map<string, FileResult>();
    const loose = itemsOf(given, "proof").filter(
      ({ name, apart }) => !apart && !this.#proofs.get(name)!.integrity?.wrongFile,
    );
    const held = loose.length > 0 ? this.#held(loose) : undefined;
    for (const { kind, name, apart } of evidence) {
      const { file, failure, integrity, opened } = this.#proofs.get(name)!;
      try {
        if (failure) throw failure;
        if (integrity?.wrongFile) {
          others.set(name, { kind: "unreadable", reason: describeMistake(integrity.wrongFile) });
        } else if (kind === "proof") {
          const delegations = loose.length > 1 && !apart ? (opened?.delegations ?? []) : [];
          proofs.push({ file: name, result: await judgeProof(integrity!, options), delegations });
        } else if (kind === "statement") {
          others.set(name, { kind, result: await judgeStatement(file!, options, apart ? undefined : held) });
        } else if (kind === "receipts") {
          others.set(name, await this.#judgeReceipts(name, given));
        } else if (itemsOf(given, "receipts").length === 0) others.set(name, { kind: "receipts" });
      } catch (error) {
        others.set(name, { kind: "unreadable", reason: error instanceof DOMException ? UNREADABLE : reasonOf(error) });
      }
    }
    const trees = await forestOf(proofs);
    const results = new Map<string, FileResult>();
    for (const { file, result } of trees.flatMap(flattened))
      if (file && !results.has(file)) results.set(file, { kind: "proof", result });
    return { trees, results: new Map([...results, ...others]) };
  }

  /** The proofs that statements are held against. They are read for that once, and not for each key and option. */
  #held(items: Item<Evidence>[]): ReturnType<typeof heldProofs> {
    const ids = items.map(({ id }) => id).join();
    if (this.#lastHeld?.ids !== ids) {
      const intact = items.flatMap(({ name }) => {
        const proof = this.#proofs.get(name)!.integrity?.proof;
        return proof ? { file: name, proof } : [];
      });
      this.#lastHeld = { ids, proofs: heldProofs(intact, (name) => this.original(name)!) };
    }
    return this.#lastHeld.proofs;
  }

  async #open({ id, kind, name, content }: Item<Evidence>): Promise<Kept> {
    try {
      const file = content instanceof Blob ? content : await blobOf(unpack(content));
      if (kind !== "proof") return { id, file };
      const opened = new OpenedProof(file);
      return { id, file, opened, ...(await opened.check((share) => this.#onProgress({ name, share }))) };
    } catch (failure) {
      if (!(failure instanceof JsonError)) return { id, failure };
      // A report's damaged file fails, as it would if it stood alone.
      const checks = new Checks();
      checks.fail("schema", { problem: failure.message });
      return { id, file: kind === "proof" ? undefined : new Blob(), integrity: { checks } };
    }
  }

  async #judgeReceipts(name: string, given: Given): Promise<FileResult> {
    if (!given.secret) return { kind: "receipts" };
    const chunks = partsOf(this.original(name)!, (share) => this.#onProgress({ name, share }));
    const result = await verifyReceipts(chunks, await receiptOptionsOf(given));
    const mistake = result.errors.find(({ code }) => code === "WRONG_FILE");
    return mistake ? { kind: "unreadable", reason: mistake.message } : { kind: "receipts", result };
  }

  /** Makes the calls of receipts that hold readable as a proof's steps are. Their verdict does not wait for this. */
  async openCalls(name: string, given: Given): Promise<Overview> {
    const kept = this.#proofs.get(name)!;
    if (kept.overview) return kept.overview;
    const standIn = await standInFor(
      partsOf(kept.file!, () => {}),
      await receiptOptionsOf(given),
    );
    const opened = standIn && new OpenedProof(standIn);
    const overview = (await opened?.check(() => {}))?.overview;
    if (!overview) throw new Error("The page cannot show these calls.");
    Object.assign(kept, { opened, overview });
    return overview;
  }

  overview(name: string): Overview | undefined {
    return this.#proofs.get(name)?.overview;
  }

  /** By run id, which of the named proofs is the very one that is stated. An id alone is anyone's to claim. */
  async proofsOf(runs: StatedRun[], names: string[]): Promise<Map<string, string>> {
    const stated = new Map(runs.map((run) => [run.run_id, run]));
    const found = new Map<string, string>();
    for (const name of names) {
      const { header, commitments } = this.#proofs.get(name)?.integrity?.proof ?? {};
      const run = header && stated.get(header.run_id);
      if (!run) continue;
      const { run_id, proof_hash, entry_hash, counts } = run;
      const isIt = entry_hash
        ? counts.events <= commitments!.event_count && (await this.#opened(name).hashOf(counts.events)) === entry_hash
        : commitments!.proof_hash === proof_hash;
      if (isIt) found.set(run_id, name);
    }
    return found;
  }

  promptBefore(name: string, event: number): number | undefined {
    return this.#opened(name).promptBefore(event);
  }

  original(name: string): Blob | undefined {
    return this.#proofs.get(name)?.file;
  }

  redact(name: string, selection: Selection): ReturnType<typeof redactFile> {
    return redactFile(this.#opened(name).file, selection);
  }

  find(name: string, filter: Filter, from: number): Promise<Matches> {
    return this.#opened(name).find(filter, from);
  }

  raw(name: string, seq: number): Promise<string> {
    return this.#opened(name).raw(seq);
  }

  stepOf(name: string, event: number): number | undefined {
    return this.#opened(name).stepOf(event);
  }

  async steps(name: string, seqs: number[], sought: string, whole = false): Promise<PageStep[]> {
    const steps: PageStep[] = [];
    for (const seq of seqs) steps.push(await this.#opened(name).step(seq, sought, whole));
    return steps;
  }

  #opened(name: string): OpenedProof {
    return this.#proofs.get(name)!.opened!;
  }
}
