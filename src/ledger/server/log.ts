// The log. Entries, tiles and the signed checkpoint change in one transaction, so whatever is read is durable.

import { fromBase64, sha256 } from "#platform";
import { bytesOfKey } from "../../format/keys.ts";
import { ENTRY_SCHEMA, type Report } from "../../format/ledger-entry.ts";
import type { Signer } from "../../format/signer.ts";
import { now } from "../../format/time.ts";
import { EMPTY_ROOT, leafHash, type Tree } from "../../format/tlog/merkle.ts";
import {
  formatCheckpoint,
  formatNote,
  formatNoteKey,
  type NoteKey,
  noteKeyOf,
  parseCheckpoint,
  parseNoteKey,
} from "../../format/tlog/note.ts";
import { Edge, encodeBundle, encodeTile, type TileId, type TileReader } from "../../format/tlog/tiles.ts";
import { RunProofError, UsageError } from "../../lib/errors.ts";
import { encode } from "../../lib/json/bytes.ts";
import { canonicalText } from "../../lib/json/canonical.ts";
import { type VerifyingKey, verifyingKeyOf } from "../../lib/platform/ed25519.ts";
import { withReport } from "../entry.ts";
import type { Database } from "./database.ts";
import { type EntryRow, type HeadRow, type Tables, tablesOn } from "./tables.ts";
import { Writes } from "./writes.ts";

/** `entry` is the leaf's text. */
export type PlacedEntry = Pick<EntryRow, "leaf" | "entry">;

const shortHash = (text: string): string => sha256(text).slice(0, 32);

export class TileLog {
  readonly verifierKey: string;
  readonly writes: Writes;
  readonly #committed: Tables;
  readonly #signer: Signer;
  readonly #noteKey: NoteKey;
  readonly #verify: VerifyingKey;
  /** The latest tree known to be committed. Every later one must extend it. */
  #seen: Tree = new Edge();
  /** Saves reading the edge again, for as long as no other server appends. */
  #kept?: { note: string; edge: Edge };

  /** `originFor` is told the origin of the log that the database holds, if it holds one. */
  static open(database: Database, signer: Signer, originFor: (stored?: string) => string): Promise<TileLog> {
    return database.write(async (query) => {
      const tables = tablesOn(query);
      await tables.migrate(database.types);
      const stored = await tables.head();
      const log = new TileLog(database, signer, originFor(stored && parseNoteKey(stored.verifier_key)?.name));
      const emptyTree = { size: 0, root: EMPTY_ROOT };
      if (stored) await log.#edgeOf(await log.#head(tables), tables);
      else await tables.setHead({ verifier_key: log.verifierKey, note: await log.#sign(emptyTree), received_at: "" });
      return log;
    });
  }

  private constructor(database: Database, signer: Signer, origin: string) {
    this.writes = new Writes(database);
    this.#committed = tablesOn(database.read);
    this.#signer = signer;
    this.#noteKey = noteKeyOf(origin, bytesOfKey(signer.publicKey));
    this.#verify = verifyingKeyOf(this.#noteKey.publicKey)!;
    this.verifierKey = formatNoteKey(this.#noteKey);
  }

  /** The number of entries when this server last read or wrote the database. */
  get size(): number {
    return this.#seen.size;
  }

  async checkpoint(): Promise<string> {
    const seen = this.#seen;
    const { note } = await this.#head(this.#committed);
    const tree = parseCheckpoint(note);
    const same = tree?.size === seen.size && tree.root === seen.root;
    if (!same) await this.#checkedEdge(note, seen, this.#committed);
    return note;
  }

  /** Undefined if the log has not reached it. */
  async tile({ level, index, width }: TileId): Promise<Uint8Array | undefined> {
    const items = await (level === "entries"
      ? this.#committed.bundle(index, width)
      : this.#committed.tile(level, index));
    if (items.length < width) return undefined;
    return level === "entries" ? encodeBundle(items.map((entry) => encode(entry))) : encodeTile(items.slice(0, width));
  }

  /** Where each report is, durably; or undefined for a new one that `admit` turned down. One call at a time. */
  async append(reports: Report[], admit: (report: Report) => boolean): Promise<(PlacedEntry | undefined)[]> {
    const asked = reports.map((report) => ({
      report,
      run: shortHash(report.signer + report.run_id),
      digest: shortHash(canonicalText(report)),
    }));
    const work = async (tables: Tables) => {
      const head = await this.#head(tables);
      const edge = await this.#edgeOf(head, tables);
      const placed = await tables.find(asked);
      const heard = await tables.heard(asked.filter(({ report }) => report.kind === "seal").map(({ run }) => run));
      // Another server's clock may be ahead of this one's.
      const received_at = [now(), head.received_at].sort()[1]!;
      const rows: EntryRow[] = [];
      for (const { report, run, digest } of asked) {
        if (placed.has(digest) || !admit(report)) continue;
        const before = report.kind === "seal" ? heard.get(run) : undefined;
        const entry = canonicalText({ schema: ENTRY_SCHEMA, received_at, report, heard: before });
        const delay_ms = Date.parse(received_at) - Date.parse(report.at);
        const row = { leaf: edge.size + rows.length, run, digest, received_at, delay_ms, entry };
        rows.push(row);
        placed.set(digest, row);
        heard.set(run, withReport(heard.get(run), received_at, report));
      }
      if (rows.length === 0) return { placed, edge, note: head.note, tree: undefined };
      await tables.addEntries(rows);
      await tables.setTiles(edge.append(rows.map(({ entry }) => leafHash(encode(entry)))));
      const tree = { size: edge.size, root: edge.root };
      const note = await this.#sign(tree);
      await tables.setHead({ ...head, note, received_at });
      return { placed, edge, note, tree };
    };
    const { placed, tree, ...kept } = await this.writes.run(work, ({ tree }) => tree !== undefined);
    this.#kept = kept;
    if (tree) this.#see(tree);
    return asked.map(({ digest }) => placed.get(digest));
  }

  async #head(tables: Tables): Promise<HeadRow> {
    const head = await tables.head();
    if (head?.verifier_key === this.verifierKey) return head;
    throw new UsageError(
      `this database holds the ledger ${head?.verifier_key}, not ${this.verifierKey}. ` +
        "Give every server the same --key and --origin",
    );
  }

  /** The caller may change the edge, so it is kept again only after a commit. */
  async #edgeOf({ note }: HeadRow, tables: Tables): Promise<Edge> {
    const kept = this.#kept;
    this.#kept = undefined;
    const current = kept?.note === note && kept.edge.size === this.#seen.size;
    return current ? kept.edge : this.#checkedEdge(note, this.#seen, tables);
  }

  /** Building on damaged tiles, or on a database that went back in time, would sign a fork. */
  async #checkedEdge(note: string, seen: Tree, tables: Tables): Promise<Edge> {
    const read: TileReader = ({ level, index }) => tables.tile(level, index);
    const edge = await Edge.read(parseCheckpoint(note)?.size ?? 0, read);
    const tree = { size: edge.size, root: edge.root };
    if (!(await this.#isSignedAs(tree, note)))
      throw new RunProofError("the database is damaged: its tiles do not match its checkpoint");
    if (tree.size < seen.size || (await Edge.read(seen.size, read)).root !== seen.root) {
      throw new RunProofError(`the database no longer holds the first ${seen.size} entries; was a backup restored?`);
    }
    this.#see(tree);
    return edge;
  }

  #see(tree: Tree): void {
    if (tree.size > this.#seen.size) this.#seen = tree;
  }

  async #sign(tree: Tree): Promise<string> {
    const text = formatCheckpoint({ origin: this.#noteKey.name, ...tree });
    return formatNote(text, this.#noteKey, await this.#signer.sign(encode(text)));
  }

  async #isSignedAs(tree: Tree, note: string): Promise<boolean> {
    const text = formatCheckpoint({ origin: this.#noteKey.name, ...tree });
    const signature = fromBase64(note.slice(note.lastIndexOf(" "))).subarray(-64);
    return note === formatNote(text, this.#noteKey, signature) && this.#verify(encode(text), signature);
  }
}
