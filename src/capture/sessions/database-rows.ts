// Runs an agent's `SessionQueries` on its database.
import type { SessionQueries } from "../../agents/database.ts";
import { Unpacker } from "../../lib/files/zstd.ts";
import { UnknownFormatError } from "../logs/log-reader.ts";
import { readDatabase, type Select, tablesIn } from "./database-file.ts";
import type { LocalAgent } from "./places.ts";

/** The agent cannot empty its journal while it is being read, so one reading fetches about this much. */
const BATCH_BYTES = 4 * 2 ** 20;
const BATCH_RECORDS = 500;

export type SessionRow = { id: string; parent: string | null; cwd: string | null; size: number; written: number };
export type ListedRecord = { session: string; key: string; at: number };
export type Progress = { size: number; writtenAt: number };
/** A record's JSON, as text or packed. Undefined if its row has gone since it was listed. */
export type StoredRecord = { json: ArrayBuffer | null; zstd: ArrayBuffer | null } | undefined;

const SESSION_COLUMNS = "id, parent, cwd, size, written";

export const progressOf = (family: SessionRow[]): Progress => ({
  size: family.reduce((sum, { size }) => sum + size, 0),
  writtenAt: family.reduce((latest, { written }) => Math.max(latest, written), 0),
});

/** A family is a session, followed by its sub-agents and theirs. */
export class AgentDatabase {
  readonly file: string;
  readonly agent: LocalAgent;
  readonly #queries: SessionQueries;

  constructor(file: string, agent: LocalAgent) {
    this.file = file;
    this.agent = agent;
    this.#queries = agent.folders.queries!;
  }

  /** A sub-agent whose parent is gone heads a family of its own. */
  families(): SessionRow[][] {
    const rows = this.#read((select, tables) =>
      tables.size > 0 ? select<SessionRow>(`SELECT ${SESSION_COLUMNS} FROM (${this.#queries.sessions})`) : [],
    );
    const children = new Map<string | null, SessionRow[]>(rows.map(({ id }) => [id, []]));
    for (const row of rows) children.get(row.parent)?.push(row);
    return rows
      .filter(({ parent }) => !children.has(parent))
      .map((head) => familyOf([head], (id) => children.get(id)!));
  }

  /** Empty if there is no such session. */
  family(id: string): SessionRow[] {
    return this.#read((select) => this.#family(select, id));
  }

  /** A family with the record that opens each of its logs, and its other records in the order of their times. */
  list(id: string, since: number): { family: (SessionRow & { opening: string })[]; records: ListedRecord[] } {
    return this.#read((select, tables) => {
      const family = this.#family<SessionRow & { opening: string }>(select, id, `${SESSION_COLUMNS}, opening`);
      const records = family.flatMap(({ id: session }) => {
        this.#refuseUnread(select, tables, session);
        let place = 0;
        // Each log keeps its own order, whatever its times say.
        return select<ListedRecord>(this.#queries.keys, { session, since }).map(({ key, at }) => {
          place = Math.max(place, at);
          return { session, key, at, place };
        });
      });
      return { family, records: records.sort((a, b) => a.place - b.place) };
    });
  }

  /** As many of the records, from that one on, as make one batch. */
  fetch(records: ListedRecord[], from: number): StoredRecord[] {
    const query = `SELECT CAST(json AS BLOB) AS json, zstd FROM (${this.#queries.record})`;
    return this.#read((select) => {
      const batch: StoredRecord[] = [];
      let bytes = 0;
      for (const { session, key } of records.slice(from, from + BATCH_RECORDS)) {
        const [row] = select<StoredRecord>(query, { session, key });
        batch.push(row);
        bytes += (row?.json ?? row?.zstd)?.byteLength ?? 0;
        if (bytes > BATCH_BYTES) break;
      }
      return batch;
    });
  }

  #family<Row extends SessionRow>(select: Select, id: string, columns = SESSION_COLUMNS): Row[] {
    const where = (column: string, id: string): Row[] =>
      select(`SELECT ${columns} FROM (${this.#queries.sessions}) WHERE ${column} = :id`, { id });
    return familyOf(where("id", id), (parent) => where("parent", parent));
  }

  /** The agent may change its tables at any time, when it is updated. One that is just starting has none yet. */
  #read<Result>(work: (select: Select, tables: Set<string>) => Result): Result {
    return readDatabase(this.file, (select) => {
      const tables = tablesIn(select);
      this.#refuseUnread(select, tables);
      const missing = tables.size > 0 && this.#queries.tables.find((table) => !tables.has(table));
      if (!missing) return work(select, tables);
      throw new UnknownFormatError(
        this.file,
        `has no table "${missing}": RunProof cannot read this ${this.agent.name}`,
      );
    });
  }

  #refuseUnread(select: Select, tables: Set<string>, session?: string): void {
    const sign = this.#queries.unread.find(
      ({ table, query }) => tables.has(table) && (!query || (session && select(query, { session }).length > 0)),
    );
    if (sign) throw new UnknownFormatError(session ? `${this.file}#${session}` : this.file, sign.problem);
  }
}

function familyOf<Row extends SessionRow>(head: Row[], childrenOf: (id: string) => Row[]): Row[] {
  const family = new Map(head.map((row) => [row.id, row]));
  for (const id of family.keys()) for (const child of childrenOf(id)) family.set(child.id, child);
  return [...family.values()];
}

/** A record's JSON in pieces, with no line feed, so that it is one line of a log. */
export function* bytesOf({ json, zstd }: NonNullable<StoredRecord>, name: string): Generator<Uint8Array> {
  for (const bytes of json ? [new Uint8Array(json)] : unpacked(new Uint8Array(zstd ?? new ArrayBuffer(0)), name)) {
    // A copy, for the unpacker may look back at what it gave.
    yield Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).includes(0x0a) ? bytes.map(asSpace) : bytes;
  }
}

const asSpace = (byte: number): number => (byte === 0x0a ? 0x20 : byte);

function* unpacked(packed: Uint8Array, name: string): Generator<Uint8Array> {
  const unpacker = new Unpacker(name);
  yield* unpacker.unpack(packed);
  yield* unpacker.unpack();
}
