// What attribution needs of this machine's proofs. It is only a cache: all in it comes from verified events.
import { execFileSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { posix } from "node:path";
import { fileURLToPath } from "node:url";
import { ifThere } from "../capture/process/processes.ts";
import { reasonOf } from "../lib/errors.ts";
import type { RecordedEdit } from "../review/attribution/recorded-calls.ts";
import { type RunShelf, startsOf } from "../review/attribution/recorded-evidence.ts";
import type { RunHead } from "../review/attribution/recorded-run.ts";
import { CacheTable, DamagedCache, type Row } from "./cache-table.ts";
import { FaultyProof, readRecordedRun } from "./proof-runs.ts";

/** A proof as it was when it was read: its run, or why it fails verification. */
type IndexedProof = { file: string; stamp: string; head?: RunHead; fault?: string };

type OfFile = { file: string; path: string };

export class RunIndex implements RunShelf {
  /** The runs whose signers are believed. */
  heads: RunHead[] = [];
  /** The other runs. */
  disbelieved: RunHead[] = [];
  /** The proofs that fail verification, or cannot be read just now. */
  faults: { file: string; reason: string }[] = [];
  #table = new CacheTable();
  #byFile = new Map<string, RunHead>();

  /** Opens it as it matches these proofs now. One that is not there is left out. */
  static async open(files: Iterable<string>, believes: (signer: string) => boolean): Promise<RunIndex> {
    try {
      return await new RunIndex().#update(files, believes);
    } catch (error) {
      if (!(error instanceof DamagedCache)) throw error;
      return new RunIndex().#update(files, believes);
    }
  }

  async #update(files: Iterable<string>, believes: (signer: string) => boolean): Promise<RunIndex> {
    const known = new Map(this.#table.get<IndexedProof>("proofs").map((proof) => [proof.file, proof]));
    for (const file of files) {
      const found = ifThere(() => statSync(file, { throwIfNoEntry: false }));
      if (!found?.isFile()) continue;
      const [stamp, old] = [`${found.size} ${found.ctimeMs}`, known.get(file)];
      const { head, fault } = old?.stamp === stamp ? old : await this.#add(file, stamp);
      known.delete(file);
      if (!head) this.faults.push({ file, reason: fault! });
      else (believes(head.signer) ? this.heads : this.disbelieved).push(head);
    }
    // Another process may have added a proof since these were listed.
    for (const file of known.keys()) if (!existsSync(file)) this.#table.replace(file, []);
    this.#byFile = new Map(this.heads.map((head) => [head.file, head]));
    return this;
  }

  async #add(file: string, stamp: string): Promise<IndexedProof> {
    const run = await readRecordedRun(file).catch((error: Error) => error);
    if (run instanceof Error) {
      const proof = { file, stamp, fault: reasonOf(run) };
      if (run instanceof FaultyProof) this.#table.replace(file, [["proofs", proof]]);
      return proof;
    }
    const { head, touches, prompts, stated } = run;
    const rows: Row[] = [
      ["proofs", { file, stamp, head }],
      [`rest ${file}`, { touches, prompts, stated }],
    ];
    for (const [path, edits] of run.edits) {
      rows.push([`edits ${posix.basename(path)}`, { file, path, edits }]);
      for (const start of startsOf(edits)) rows.push([`start ${start}`, { file, path }]);
    }
    this.#table.replace(file, rows);
    return { file, stamp, head };
  }

  editsNamed(name: string): ReturnType<RunShelf["editsNamed"]> {
    return this.#ofBelieved<OfFile & { edits: RecordedEdit[] }>(`edits ${name}`);
  }

  writesStarting(start: string): ReturnType<RunShelf["writesStarting"]> {
    return this.#ofBelieved<OfFile>(`start ${start}`);
  }

  restOf({ file }: RunHead): ReturnType<RunShelf["restOf"]> {
    return this.#mending(() => this.#table.getOne(`rest ${file}`));
  }

  /** The result of some work on proofs, which is done once. The key must name all that the result depends on. */
  async remembered<T>(key: string, file: string, work: () => Promise<T>): Promise<T> {
    const [known] = this.#mending(() => this.#table.get<T>(`result ${key}`));
    if (known !== undefined) return known;
    const value = await work();
    this.#mending(() => this.#table.add(file, [[`result ${key}`, value]]));
    return value;
  }

  #ofBelieved<T extends OfFile>(key: string): (T & { head: RunHead })[] {
    return this.#mending(() => this.#table.get<T>(key)).flatMap((row) =>
      this.#byFile.has(row.file) ? { ...row, head: this.#byFile.get(row.file)! } : [],
    );
  }

  /** Damage may show only now. The caller cannot wait for a promise, so another process fills the index again. */
  #mending<T>(query: () => T): T {
    try {
      return query();
    } catch (error) {
      if (!(error instanceof DamagedCache)) throw error;
      const program = fileURLToPath(new URL("./index-worker.js", import.meta.url));
      // An agent can open its debugger with a signal, and must not learn the address.
      execFileSync(process.execPath, ["--inspect-publish-uid=stderr", program], {
        input: JSON.stringify([...this.#byFile.keys()]),
      });
      this.#table = new CacheTable();
      return query();
    }
  }
}
