// HTTP for one URL. Not `fetch`, which gives up on a tool that is silent for five minutes.
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, RunProofError } from "../../../lib/errors.ts";
import type { HttpHeaders } from "./http-headers.ts";

const MAX_REDIRECTS = 5;
/** The timeout is under the five seconds after which common servers drop an idle connection. */
const POOL = { keepAlive: true, timeout: 4000 };
/** How long a server that has answered before may refuse connections, and how often it is tried meanwhile. */
const RESTART_MS = { limit: 5000, pause: 200 };

interface EndpointRequest {
  method: "GET" | "POST" | "DELETE";
  headers: HttpHeaders;
  body?: Uint8Array;
  signal?: AbortSignal;
  /** Called once the body has left. */
  sent?(): void;
}

export class Endpoint {
  readonly #url: URL;
  readonly #headers: HttpHeaders;
  readonly #agents = { http: new http.Agent(POOL), https: new https.Agent(POOL) };
  /** Until when a refused connection is tried again. Requests share it, so that their waits do not add up. */
  #awaitedUntil: number | undefined = 0;
  #closed = false;

  constructor(url: URL, headers: HttpHeaders) {
    this.#url = url;
    // Firewalls turn away a request that names no program.
    this.#headers = { "user-agent": "runproof", ...headers };
  }

  async request(request: EndpointRequest): Promise<IncomingMessage> {
    for (let url = this.#url, redirects = 0; ; redirects++) {
      const response = await this.#awaitingRestart(url, request);
      const target = redirects < MAX_REDIRECTS && redirectOf(url, request.method, response);
      if (!target) return response;
      response.resume();
      url = target;
    }
  }

  close(): void {
    this.#closed = true;
    for (const agent of Object.values(this.#agents)) agent.destroy();
  }

  /** Only a refused connection shows that nothing was sent. After any other failure a call may have run. */
  async #awaitingRestart(url: URL, request: EndpointRequest): Promise<IncomingMessage> {
    for (;;) {
      try {
        const response = await this.#send(url, request);
        this.#awaitedUntil = undefined;
        return response;
      } catch (error) {
        if (codeOf(error) !== "ECONNREFUSED") throw error;
        this.#awaitedUntil ??= performance.now() + RESTART_MS.limit;
        if (performance.now() > this.#awaitedUntil) throw error;
        await sleep(RESTART_MS.pause, undefined, { signal: request.signal, ref: false });
      }
    }
  }

  #send(url: URL, { method, headers, body, signal, sent }: EndpointRequest): Promise<IncomingMessage> {
    if (this.#closed) throw new RunProofError("the proxy is closing");
    signal?.throwIfAborted();
    const [protocol, agent] = url.protocol === "https:" ? [https, this.#agents.https] : [http, this.#agents.http];
    const options = { method, headers: { ...this.#headers, ...headers }, agent, signal };
    return new Promise((resolve, reject) => {
      protocol.request(url, options, resolve).on("error", reject).end(body, sent);
    });
  }
}

/**
 * Where a redirect leads, if the official clients would follow it: it keeps the method, and stays within the origin or
 * goes to its HTTPS form, since the headers may hold credentials.
 */
export function redirectOf(
  from: URL,
  method: EndpointRequest["method"],
  { statusCode = 0, headers: { location } }: IncomingMessage,
): URL | undefined {
  const keepsMethod = [307, 308, ...(method === "GET" ? [301, 302, 303] : [])].includes(statusCode);
  if (!keepsMethod || !location || !URL.canParse(location, from.href)) return undefined;
  const to = new URL(location, from);
  if (to.origin !== from.origin && (from.port !== "" || to.origin !== `https://${from.hostname}`)) return undefined;
  return Object.assign(to, { username: from.username, password: from.password });
}

export const succeeded = ({ statusCode = 0 }: IncomingMessage): boolean => statusCode >= 200 && statusCode < 300;

export const isEventStream = (response: IncomingMessage): boolean =>
  succeeded(response) && /^text\/event-stream\b/i.test(response.headers["content-type"] ?? "");
