// OTLP/HTTP on loopback: https://opentelemetry.io/docs/specs/otlp/#otlphttp

import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { gunzipSync } from "node:zlib";
import { codeOf, reasonOf } from "../../../lib/errors.ts";
import { HttpRefusal, listenOn, readBody } from "../../../lib/http.ts";
import type { Json } from "../../../lib/json/json.ts";
import { ENCODINGS, type Encoding, protobuf } from "./encodings.ts";

/** What the specification recommends, before and after decompression. */
const MAX_BODY_BYTES = 20 * 2 ** 20;
const LOOPBACK = /^(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i;
const TRACES = "/v1/traces";
/** Acknowledged and dropped, since an exporter that is refused complains at every interval. */
const OTHER_SIGNALS = ["/v1/metrics", "/v1/logs", "/v1development/profiles"];
/** How long a request that is under way gets to finish. */
const CLOSING_MS = 2000;

interface SpanListener {
  /** The batch is acknowledged when this returns. */
  batch(batch: Json): void;
  /** An exporter's spans were turned away for good. */
  refused(reason: string): void;
}

export interface SpanServer {
  url: string;
  close(): Promise<void>;
}

/** Port 0 is any free one. */
export async function serveSpans(port: number, listener: SpanListener): Promise<SpanServer> {
  let arriving = 0;
  const server = createServer(async (request, response) => {
    arriving++;
    await answer(request, response, listener);
    arriving--;
  });
  return {
    url: await listenOn(server, "127.0.0.1", port),
    async close() {
      const timer = setTimeout(() => {
        if (arriving > 0) listener.refused("it was still arriving when the run ended");
        server.closeAllConnections();
      }, CLOSING_MS);
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(timer);
    },
  };
}

async function answer(request: IncomingMessage, response: ServerResponse, listener: SpanListener): Promise<void> {
  const { headers, method } = request;
  const path = request.url?.split("?")[0] ?? "";
  const encoding = ENCODINGS.find(({ type }) => type === headers["content-type"]?.split(";")[0]?.trim().toLowerCase());
  // Refuses web pages: a browser sends `Origin`, and a site whose name was pointed at loopback shows in `Host`.
  const local = headers.origin === undefined && LOOPBACK.test(headers.host ?? "");
  const { type, success, status } = encoding ?? protobuf;
  response.setHeader("Content-Type", type);
  try {
    if (!local) throw new HttpRefusal(403, "only programs on this machine may send spans, to 127.0.0.1 or localhost");
    if (path !== TRACES && !OTHER_SIGNALS.includes(path)) throw new HttpRefusal(404, `spans go to ${TRACES}`);
    if (method !== "POST") throw new HttpRefusal(405, "the method must be POST");
    if (!encoding)
      throw new HttpRefusal(415, `the content type must be ${ENCODINGS.map((one) => one.type).join(" or ")}`);
    if (path === TRACES) listener.batch(decoded(await bodyOf(request), encoding));
    response.end(success);
  } catch (error) {
    // The sender hung up, and will send the batch again.
    if (codeOf(error) === "ECONNRESET") return;
    response.statusCode = error instanceof HttpRefusal ? error.status : 500;
    if (response.statusCode === 405) response.setHeader("Allow", "POST");
    if (local && method === "POST" && path === TRACES) listener.refused(reasonOf(error));
    response.end(status(reasonOf(error)));
  }
}

async function bodyOf(request: IncomingMessage): Promise<Uint8Array> {
  const tooLarge = (): HttpRefusal => new HttpRefusal(413, `a batch may have at most ${MAX_BODY_BYTES / 2 ** 20} MiB`);
  const compression = request.headers["content-encoding"]?.toLowerCase() || "identity";
  if (compression !== "gzip" && compression !== "identity") throw new HttpRefusal(415, "the only compression is gzip");
  if (Number(request.headers["content-length"]) > MAX_BODY_BYTES) throw tooLarge();
  const body = await readBody(request, MAX_BODY_BYTES, tooLarge);
  try {
    return compression === "gzip" ? gunzipSync(body, { maxOutputLength: MAX_BODY_BYTES }) : body;
  } catch (error) {
    if (codeOf(error) === "ERR_BUFFER_TOO_LARGE") throw tooLarge();
    throw new HttpRefusal(400, `the body is not gzip: ${reasonOf(error)}`);
  }
}

function decoded(body: Uint8Array, encoding: Encoding): Json {
  try {
    return encoding.read(body);
  } catch (error) {
    throw new HttpRefusal(400, `the body is no OTLP batch in ${encoding.type}: ${reasonOf(error)}`);
  }
}
