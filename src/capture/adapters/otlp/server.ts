// OTLP/HTTP: https://opentelemetry.io/docs/specs/otlp/#otlphttp

import { createHash, timingSafeEqual } from "node:crypto";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { gunzipSync } from "node:zlib";
import { codeOf, reasonOf } from "../../../lib/errors.ts";
import { HttpRefusal, listenOn, readBody } from "../../../lib/http.ts";
import type { Json } from "../../../lib/json/json.ts";
import { ENCODINGS, type Encoding, protobuf } from "./encodings.ts";

/** What the specification recommends, before and after decompression. */
const MAX_BODY_BYTES = 64 * 2 ** 20;
/** Of all the bodies that are arriving. A sender beyond it is told to try again. */
const MAX_ARRIVING_BYTES = 2 * MAX_BODY_BYTES;
const TRACES = "/v1/traces";
/** Acknowledged and dropped, since an exporter that is refused complains at every interval. */
const OTHER_SIGNALS = ["/v1/metrics", "/v1/logs", "/v1development/profiles"];
/** How long a request that is under way gets to finish. */
const CLOSING_MS = 2000;

interface SpanListener {
  /** The batch is acknowledged when this is done. */
  batch(batch: Json): unknown;
  /** A batch was turned away, for any reason but that too much was arriving. */
  refused(reason: string, status?: number): Promise<void>;
}

/** Port 0 is any free one. With a token, every request must bear it. */
type Address = { host: string; port: number; token: string | undefined };

class Busy extends HttpRefusal {}

export const isLoopback = (host: string): boolean => /^(localhost|127(\.\d+){3}|::1|\[::1\])$/i.test(host);

export async function serveSpans(
  { host, port, token }: Address,
  listener: SpanListener,
): Promise<{ url: string; close(): Promise<void> }> {
  const answering = new Set<Promise<void>>();
  const bodies = new Bodies();
  const server = createServer((request, response) => {
    const answered = answer(request, response).finally(() => answering.delete(answered));
    answering.add(answered);
  });

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { headers, method } = request;
    // LangSmith's SDK posts to the endpoint as it is given.
    const path = request.url?.split("?")[0]?.replace(/^\/$/, TRACES) ?? "";
    const encoding = ENCODINGS.find(
      ({ type }) => type === headers["content-type"]?.split(";")[0]?.trim().toLowerCase(),
    );
    const { type, success, status } = encoding ?? protobuf;
    response.setHeader("Content-Type", type);
    try {
      admit(request, token);
      if (path !== TRACES && !OTHER_SIGNALS.includes(path)) throw new HttpRefusal(404, `spans go to ${TRACES}`);
      if (method !== "POST") throw new HttpRefusal(405, "the method must be POST");
      if (!encoding)
        throw new HttpRefusal(415, `the content type must be ${ENCODINGS.map((one) => one.type).join(" or ")}`);
      if (path === TRACES) await listener.batch(decoded(await bodies.read(request), encoding));
      response.end(success);
    } catch (error) {
      // The sender hung up, and will send the batch again.
      if (codeOf(error) === "ECONNRESET") return;
      // Exporters send a batch again after a 503, and drop it after a 500.
      const code = error instanceof HttpRefusal ? error.status : 503;
      if (method === "POST" && path === TRACES && code !== 403 && !(error instanceof Busy))
        await listener.refused(reasonOf(error), code).catch(() => {});
      response.writeHead(code, HEADERS[code]).end(status(reasonOf(error)));
    }
  }

  return {
    url: await listenOn(server, host, port),
    async close() {
      const timer = setTimeout(() => {
        if (answering.size > 0) void listener.refused("it was still arriving when the run ended");
        server.closeAllConnections();
      }, CLOSING_MS);
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(timer);
      await Promise.all(answering);
    },
  };
}

const HEADERS: Record<number, Record<string, string>> = {
  401: { "WWW-Authenticate": "Bearer" },
  405: { Allow: "POST" },
  503: { "Retry-After": "1" },
};

const digestOf = (text: string): Buffer => createHash("sha256").update(text).digest();

function admit({ headers }: IncomingMessage, token: string | undefined): void {
  // Refuses web pages: a browser sends `Origin`, and a site whose name was pointed at loopback shows in `Host`.
  if (headers.origin !== undefined) throw new HttpRefusal(403, "a web page may not send spans");
  if (token === undefined) {
    if (isLoopback(headers.host?.replace(/:\d+$/, "") ?? "")) return;
    throw new HttpRefusal(403, "only programs on this machine may send spans, to 127.0.0.1 or localhost");
  }
  const [, given = ""] = /^Bearer +(.*)/i.exec(headers.authorization ?? "") ?? [];
  if (!timingSafeEqual(digestOf(given), digestOf(token)))
    throw new HttpRefusal(401, "it needs the receiver's token, in the header `Authorization: Bearer TOKEN`");
}

const tooLarge = (): HttpRefusal => new HttpRefusal(413, `a batch may have at most ${MAX_BODY_BYTES / 2 ** 20} MiB`);

/** Reads bodies, and keeps the memory of all of them together within a limit. */
class Bodies {
  #arriving = 0;

  async read(request: IncomingMessage): Promise<Uint8Array> {
    const compression = request.headers["content-encoding"]?.toLowerCase() || "identity";
    if (compression !== "gzip" && compression !== "identity")
      throw new HttpRefusal(415, "the only compression is gzip");
    if (Number(request.headers["content-length"]) > MAX_BODY_BYTES) throw tooLarge();
    let held = 0;
    const body = await readBody(request, (length) => {
      [this.#arriving, held] = [this.#arriving + length - held, length];
      if (length > MAX_BODY_BYTES) return tooLarge();
      return this.#arriving > MAX_ARRIVING_BYTES ? new Busy(503, "too many spans are arriving at once") : undefined;
    }).finally(() => {
      this.#arriving -= held;
    });
    try {
      return compression === "gzip" ? gunzipSync(body, { maxOutputLength: MAX_BODY_BYTES }) : body;
    } catch (error) {
      if (codeOf(error) === "ERR_BUFFER_TOO_LARGE") throw tooLarge();
      throw new HttpRefusal(400, `the body is not gzip: ${reasonOf(error)}`);
    }
  }
}

function decoded(body: Uint8Array, encoding: Encoding): Json {
  try {
    return encoding.read(body);
  } catch (error) {
    throw new HttpRefusal(400, `the body is no OTLP batch in ${encoding.type}: ${reasonOf(error)}`);
  }
}
