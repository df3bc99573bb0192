// Listening, turning failures into statuses, and stopping without dropping an answer.
import { createServer, type IncomingMessage } from "node:http";
import { codeOf, reasonOf } from "../../lib/errors.ts";
import { HttpRefusal, listenOn } from "../../lib/http.ts";
import type { Metrics } from "./metrics.ts";
import { type HttpAnswer, JSON_TYPE, type Route } from "./routes.ts";

/** How long a request gets to arrive, and to finish when the server stops. */
const REQUEST_MS = 10_000;
/** Longer than a proxy keeps an idle connection, so that it never reuses one just as it closes. */
const KEEP_ALIVE_MS = 75_000;

export type Logger = (level: "info" | "warn" | "error", message: string, facts?: object) => void;

export interface ListeningServer {
  url: string;
  close(): Promise<void>;
}

export async function listen(
  { host, port, logger }: { host: string; port: number; logger: Logger },
  routes: Record<string, Route>,
  metrics: Metrics,
): Promise<ListeningServer> {
  const loggedAt = new Map<number, number>();
  /** Each status is logged once a second at most, so that a flood cannot fill the disk. The metrics count them all. */
  function logFailure(request: IncomingMessage, status: number, error: unknown): void {
    if (status === 404 || performance.now() - (loggedAt.get(status) ?? -Infinity) < 1000) return;
    loggedAt.set(status, performance.now());
    const facts = { status, client: request.socket.remoteAddress, reason: reasonOf(error) || codeOf(error) };
    logger(status < 500 ? "warn" : "error", status < 500 ? "request refused" : "request failed", facts);
  }

  const timeouts = { requestTimeout: REQUEST_MS, connectionsCheckingInterval: 1000, keepAliveTimeout: KEEP_ALIVE_MS };
  const server = createServer(timeouts, async (request, response) => {
    const started = performance.now();
    const path = request.url!.slice(1).split("?")[0]!;
    const name = path.startsWith("tile/") ? "tile" : path;
    const route = Object.hasOwn(routes, name) ? routes[name] : undefined;
    const methods = name === "add" ? ["POST"] : ["GET", "HEAD"];
    let [status, answer] = [200, undefined as HttpAnswer | undefined];
    try {
      if (!route) throw new HttpRefusal(404, "this is a RunProof ledger; start at /checkpoint");
      if (!methods.includes(request.method!)) throw new HttpRefusal(405, `the method must be ${methods[0]}`);
      answer = await route(request, path);
    } catch (error) {
      const refusal =
        error instanceof HttpRefusal ? error : new HttpRefusal(503, "the ledger's database is not available");
      [status, answer] = [refusal.status, answerTo(refusal, methods)];
      logFailure(request, status, error);
    }
    if (!server.listening || status === 413) response.setHeader("Connection", "close");
    response.writeHead(status, {
      "Content-Type": answer.type,
      "Content-Length": Buffer.byteLength(answer.body),
      "Cache-Control": "no-store",
      ...answer.headers,
    });
    response.end(answer.body);
    metrics.answered(route ? name : "other", status, (performance.now() - started) / 1000);
  });

  return {
    url: await listenOn(server, host, port),
    async close() {
      const timer = setTimeout(() => server.closeAllConnections(), REQUEST_MS);
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(timer);
    },
  };
}

const answerTo = ({ status, message }: HttpRefusal, methods: string[]): HttpAnswer => ({
  type: JSON_TYPE,
  body: `${JSON.stringify({ error: message })}\n`,
  headers: {
    ...((status === 429 || status === 503) && { "Retry-After": 1 }),
    ...(status === 405 && { Allow: methods.join(", ") }),
  },
});
