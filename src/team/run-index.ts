// What attribution needs of this machine's proofs. It is only a cache: all in it comes from verified events.
import { execFileSync } from "node:child_process";
import { posix } from "node:path";
import { fileURLToPath } from "node:url";
import type { RecordedEdit } from "../review/attribution/recorded-calls.ts";
import { type RunShelf, startsOf } from "../review/attribution/recorded-evidence.ts";
import type { RunHead } from "../review/attribution/recorded-run.ts";
import { type Indexed, indexProofs, ownerOf } from "../store/cache/proofs.ts";
import type { Fault, Reading } from "../store/cache/readings.ts";
import { CacheTable, DamagedCache, type Row, withTable } from "../store/cache/table.ts";
import { readRecordedRun } from "./proof-runs.ts";

const KIND = "run";
const INDEXER = { kind: KIND, read: readForIndex, script: "./reading-worker.js" };

type OfFile = { file: string; path: string };

export class RunIndex implements RunShelf {
  /** The runs whose signers are believed. */
  readonly heads: RunHead[];
  /** The other runs. */
  readonly disbelieved: RunHead[];
  readonly faults: Fault[];
  readonly #byFile: Map<string, RunHead>;
  #table: CacheTable;

  private constructor(table: CacheTable, { heads, faults }: Indexed<RunHead>, believes: (signer: string) => boolean) {
    this.#table = table;
    // A run may be in this machine's store and in an archive. The first file counts.
    const seen = new Set<string>();
    const runs = heads.filter(({ proofHash }) => !seen.has(proofHash) && seen.add(proofHash));
    this.heads = runs.filter(({ signer }) => believes(signer));
    this.disbelieved = runs.filter(({ signer }) => !believes(signer));
    this.faults = faults;
    this.#byFile = new Map(this.heads.map((head) => [head.file, head]));
  }

  /** Opens it as it matches these proofs now. One that is not there is left out. */
  static open(files: Iterable<string>, believes: (signer: string) => boolean): Promise<RunIndex> {
    const all = [...files];
    return withTable(async (table) => new RunIndex(table, await indexProofs(table, all, INDEXER), believes));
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
    this.#mending(() => this.#table.add(ownerOf(KIND, file), [[`result ${key}`, value]]));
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

export async function readForIndex(file: string): Promise<Reading<RunHead>> {
  const { head, touches, prompts, stated, edits: byPath } = await readRecordedRun(file);
  const rows: Row[] = [[`rest ${file}`, { touches, prompts, stated }]];
  for (const [path, edits] of byPath) {
    rows.push([`edits ${posix.basename(path)}`, { file, path, edits }]);
    for (const start of startsOf(edits)) rows.push([`start ${start}`, { file, path }]);
  }
  return { head, rows };
}
