// Talking to a ledger. Every answer is bounded in size and time, and no redirect is followed.

import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import type { Socket } from "node:net";
import type { LedgerAnchor, LedgerEntry, Report } from "../format/ledger-entry.ts";
import { inclusionRanges, leafHash, type Range, verifyInclusion } from "../format/tlog/merkle.ts";
import { type Checkpoint, openNote, parseCheckpoint } from "../format/tlog/note.ts";
import {
  decodeBundle,
  decodeTile,
  rootOfRange,
  TILE_WIDTH,
  type TileId,
  type TileReader,
  tilePath,
} from "../format/tlog/tiles.ts";
import { codeOf, RunProofError, reasonOf } from "../lib/errors.ts";
import { readAnswer } from "../lib/http.ts";
import { decode } from "../lib/json/bytes.ts";
import { canonical, canonicalText } from "../lib/json/canonical.ts";
import { tryParse } from "../lib/json/json.ts";
import { ledgerAddress } from "./address.ts";
import { parseEntry } from "./entry.ts";

const TIMEOUT_MS = 10_000;
/** A socket that is still connecting keeps the process alive even after `unref`, so it gets only this long. */
const BACKGROUND_CONNECT_MS = 2000;
const TILES_KEPT = 256;
const MAX_ANSWER_BYTES = 2 ** 16;
/** An entry is well under a kilobyte. */
const MAX_BUNDLE_BYTES = 2 ** 20;

/** The ledger could not be reached, refused, or gave an answer that makes no sense. */
export class LedgerError extends RunProofError {
  /** The HTTP status of a refusal. */
  status?: number;
  retryAfterMs?: number;
}

export interface AddedEntry {
  index: number;
  entry: LedgerEntry;
}

export class LedgerClient {
  readonly url: string;
  readonly #background: boolean;

  /** A `background` client's requests do not keep the process alive. */
  constructor(url: string, { background = false } = {}) {
    this.url = ledgerAddress(url);
    this.#background = background;
  }

  /** Resolves once the ledger says that the report is durable. Adding it again gives the same answer. */
  async add(report: Report): Promise<AddedEntry> {
    const text = canonicalText(report);
    const answer = tryParse(await this.#request("add", MAX_ANSWER_BYTES, text));
    const index = answer?.get("index").number() ?? -1;
    const entry = answer?.get("entry").present ? parseEntry(canonical(answer.get("entry")).bytes) : undefined;
    if (!Number.isSafeInteger(index) || index < 0 || !entry || canonicalText(entry.report) !== text) {
      throw this.#error("answered with something other than the entry of the report");
    }
    return { index, entry };
  }

  /** The latest signed note, and what it claims. Believe that only once `openNote` has verified the note. */
  async checkpoint(): Promise<{ note: string; claimed: Checkpoint }> {
    const note = decode(await this.#request("checkpoint", MAX_ANSWER_BYTES));
    const claimed = parseCheckpoint(note);
    if (!claimed || (await openNote(note, [])).status === "invalid")
      throw this.#error("answered with something other than a checkpoint");
    return { note, claimed };
  }

  /** The roots of subtrees of the tree of that size, as its tiles have them. */
  async rootsOf(ranges: readonly Range[], size: number, read = this.tileReader()): Promise<string[]> {
    const roots: string[] = [];
    for (const range of ranges) roots.push(await rootOfRange(range, size, read));
    return roots;
  }

  /** It keeps the tiles that it has read lately, since proofs share most of theirs. */
  tileReader(): TileReader {
    const tiles = new Map<string, string[]>();
    return async (tile) => {
      const path = tilePath(tile);
      const hashes = tiles.get(path) ?? (await this.tile(tile));
      if (tiles.size >= TILES_KEPT) tiles.clear();
      tiles.set(path, hashes);
      return hashes;
    };
  }

  async tile(tile: TileId): Promise<string[]> {
    return this.#exactly(tile, decodeTile(await this.#tileBytes(tile, MAX_ANSWER_BYTES)));
  }

  /** The first `width` entries of a bundle, as the bytes that are hashed. */
  async entries(index: number, width: number): Promise<Uint8Array[]> {
    const tile = { level: "entries", index, width } as const;
    return this.#exactly(tile, decodeBundle(await this.#tileBytes(tile, MAX_BUNDLE_BYTES)) ?? []);
  }

  /** The entry's place in the latest tree, checked against its root. The checkpoint's signature is not checked. */
  async anchorOf({ index, entry }: AddedEntry): Promise<LedgerAnchor> {
    const { note, claimed } = await this.checkpoint();
    const inclusion =
      index < claimed.size ? await this.rootsOf(inclusionRanges(index, claimed.size), claimed.size) : [];
    if (!verifyInclusion(leafHash(canonical(entry).bytes), index, inclusion, claimed)) {
      throw this.#error(`acknowledged entry ${index}, but cannot prove that its checkpoint holds it`);
    }
    return { kind: "ledger", entry, index, inclusion, checkpoint: note };
  }

  /** A log may drop a partial tile once the full one exists. */
  #tileBytes(tile: TileId, limit: number): Promise<Uint8Array> {
    return this.#request(tilePath(tile), limit).catch((error: LedgerError) => {
      if (error.status !== 404 || tile.width === TILE_WIDTH) throw error;
      return this.#request(tilePath({ ...tile, width: TILE_WIDTH }), limit);
    });
  }

  #exactly<Item>(tile: TileId, items: Item[]): Item[] {
    if (items.length < tile.width) throw this.#error(`served ${tilePath(tile)} cut short`);
    return items.slice(0, tile.width);
  }

  // Not `fetch`: an aborted one goes on trying to connect, which would hold up the agent's exit.
  async #request(path: string, limit: number, body?: string): Promise<Uint8Array> {
    const request = (this.url.startsWith("https:") ? https : http).request(`${this.url}/${path}`, {
      method: body === undefined ? "GET" : "POST",
      headers: body === undefined ? {} : { "content-type": "application/json" },
    });
    if (this.#background) request.on("socket", detach);
    let fault: LedgerError | undefined;
    const timer = setTimeout(() => {
      fault = this.#error(`did not answer within ${TIMEOUT_MS / 1000} s`);
      request.destroy(fault);
    }, TIMEOUT_MS).unref();
    try {
      const response = await new Promise<IncomingMessage>((resolve, reject) =>
        request.on("response", resolve).on("error", reject).end(body),
      );
      const answer = await readAnswer(response, limit);
      if (!answer) throw this.#error(`answered /${path} with more than ${limit} bytes`);
      if (response.statusCode !== 200) throw this.#refusal(path, response, answer);
      return answer;
    } catch (error) {
      if (error instanceof LedgerError) throw error;
      // The server had just closed a connection that was kept open. Every request is safe to repeat.
      if (!fault && request.reusedSocket && codeOf(error) === "ECONNRESET") return this.#request(path, limit, body);
      throw fault ?? this.#error(`cannot be reached (${codeOf(error) ?? reasonOf(error)})`);
    } finally {
      clearTimeout(timer);
    }
  }

  #refusal(path: string, { statusCode: status = 0, headers }: IncomingMessage, body: Uint8Array): LedgerError {
    const said = (tryParse(body)?.get("error").string() ?? "").slice(0, 200).replace(/[^ -~]/g, "?");
    const reason = status >= 300 && status < 400 ? "a redirect, which is not followed" : said;
    const error = this.#error(`answered /${path} with ${status}${reason && ` (${reason})`}`);
    return Object.assign(error, { status, retryAfterMs: 1000 * Number(headers["retry-after"]) || undefined });
  }

  #error(problem: string): LedgerError {
    return new LedgerError(`the ledger at ${this.url} ${problem}`);
  }
}

function detach(socket: Socket): void {
  socket.unref();
  if (!socket.connecting) return;
  setTimeout(() => socket.connecting && socket.destroy(new Error("no connection")), BACKGROUND_CONNECT_MS).unref();
}
