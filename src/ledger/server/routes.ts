// The HTTP interface: c2sp.org/tlog-tiles to read, and `/add` to write.
import type { IncomingMessage, OutgoingHttpHeaders } from "node:http";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { parseTilePath } from "../../format/tlog/tiles.ts";
import { HttpRefusal, readBody } from "../../lib/http.ts";
import type { TileLog } from "./log.ts";
import type { Metrics } from "./metrics.ts";
import type { CommitQueue } from "./queue.ts";
import type { Signers } from "./signers.ts";

/** The largest report has about 650 bytes. */
const MAX_BODY_BYTES = 4096;
const TEXT = "text/plain; charset=utf-8";
export const JSON_TYPE = "application/json";

export type HttpAnswer = { type: string; body: string | Uint8Array; headers?: OutgoingHttpHeaders };
export type Route = (request: IncomingMessage, path: string) => Promise<HttpAnswer>;

/** By name, which is the path without its slash; `tile` stands for all the tiles' paths. */
export const routesOf = (
  log: TileLog,
  queue: CommitQueue,
  signers: Signers,
  metrics: Metrics,
): Record<string, Route> => ({
  async add(request) {
    const { leaf, entry } = await queue.add(await signers.check(await bodyOf(request)));
    return { type: JSON_TYPE, body: `{"index":${leaf},"entry":${entry}}\n` };
  },
  checkpoint: async () => ({ type: TEXT, body: await log.checkpoint() }),
  tile: (request, path) => tileAnswer(log, request, path),
  key: async () => ({ type: TEXT, body: `${log.verifierKey}\n` }),
  async health() {
    await log.checkpoint();
    await log.writes.check();
    return { type: JSON_TYPE, body: `{"status":"ok","size":${log.size}}\n` };
  },
  async metrics() {
    const { length: waiting, transactions } = queue;
    const body = metrics.format({ entries: log.size, signers: signers.count, waiting, transactions });
    return { type: "text/plain; version=0.0.4; charset=utf-8", body };
  },
});

async function tileAnswer(log: TileLog, request: IncomingMessage, path: string): Promise<HttpAnswer> {
  const id = parseTilePath(path);
  const bytes = id && (await log.tile(id));
  if (!bytes) throw new HttpRefusal(404, "the ledger has no such tile");
  const type = "application/octet-stream";
  const headers = { "Cache-Control": "max-age=31536000, immutable", Vary: "Accept-Encoding" };
  const takesGzip = /\bgzip\b(?!\s*;\s*q=0(\.0*)?\s*(,|$))/i.test(String(request.headers["accept-encoding"]));
  if (id.level !== "entries" || !takesGzip) return { type, headers, body: bytes };
  return { type, headers: { ...headers, "Content-Encoding": "gzip" }, body: await promisify(gzip)(bytes) };
}

const tooLarge = (): HttpRefusal => new HttpRefusal(413, `a report may have at most ${MAX_BODY_BYTES} bytes`);

const bodyOf = (request: IncomingMessage): Promise<Uint8Array> =>
  readBody(request, (length) => (length > MAX_BODY_BYTES ? tooLarge() : undefined)).catch((error) => {
    throw error instanceof HttpRefusal ? error : new HttpRefusal(400, "the request was cut short");
  });
