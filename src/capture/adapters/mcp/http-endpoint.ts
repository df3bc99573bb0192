// HTTP for one URL. Not `fetch`, which gives up on a tool that is silent for five minutes.
import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import type { HttpHeaders } from "./http-headers.ts";

const MAX_REDIRECTS = 5;
/** Under the five seconds after which common servers drop an idle connection. */
const IDLE_MS = 4000;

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
  readonly #protocol: typeof http | typeof https;
  readonly #agent: http.Agent;

  constructor(url: URL, headers: HttpHeaders) {
    this.#url = url;
    this.#headers = headers;
    this.#protocol = url.protocol === "https:" ? https : http;
    this.#agent = new this.#protocol.Agent({ keepAlive: true, timeout: IDLE_MS });
  }

  /** Follows redirects that keep the method, and only within the origin, since the headers may hold credentials. */
  async request({ method, headers, body, signal, sent }: EndpointRequest): Promise<IncomingMessage> {
    const options = { method, headers: { ...this.#headers, ...headers }, agent: this.#agent, signal };
    for (let url = this.#url, redirects = 0; ; redirects++) {
      const response = await new Promise<IncomingMessage>((resolve, reject) => {
        this.#protocol.request(url, options, resolve).on("error", reject).end(body, sent);
      });
      const { statusCode, headers } = response;
      if ((statusCode !== 307 && statusCode !== 308) || redirects === MAX_REDIRECTS) return response;
      url = new URL(headers.location ?? "", url);
      if (url.origin !== this.#url.origin) return response;
      response.resume();
    }
  }

  close(): void {
    this.#agent.destroy();
  }
}

export const succeeded = ({ statusCode = 0 }: IncomingMessage): boolean => statusCode >= 200 && statusCode < 300;

export const isEventStream = (response: IncomingMessage): boolean =>
  succeeded(response) && /^text\/event-stream\b/i.test(response.headers["content-type"] ?? "");
