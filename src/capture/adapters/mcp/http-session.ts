// One session with a Streamable HTTP server: its POSTs, its standing GET, and noticing that the server has forgotten it.
import { randomUUID } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { RunProofError } from "../../../lib/errors.ts";
import { decode } from "../../../lib/json/bytes.ts";
import type { Json } from "../../../lib/json/json.ts";
import { trim } from "../../../lib/json/lines.ts";
import { type Endpoint, isEventStream, succeeded } from "./http-endpoint.ts";
import type { HttpHeaders } from "./http-headers.ts";
import { readEvents, readWhole, type StreamPosition } from "./http-replies.ts";
import * as rpc from "./messages.ts";
import type { Peer } from "./server.ts";

const POST_HEADERS = { "content-type": "application/json", accept: "application/json, text/event-stream" };
const RETRY_MS = { usual: 1000, longest: 30_000 };
/** How many times in a row resuming a reply may fail, or the standing GET be refused. */
const MAX_RETRIES = 3;
/** How long the server has to answer a message of the proxy's own. */
const OWN_MESSAGE_MS = 30_000;
/** How long a new session waits for its standing GET, whose headers a server may hold back until the first event. */
const LISTEN_MS = 1000;
const MAX_QUOTED_BYTES = 8192;
/** Starts the id of each request of the proxy's own, and so of none of the client's. */
const OWN_ID = `runproof-${randomUUID()}-`;

/** The server refused a message without acting on it, as it does not know the session. */
export class SessionExpired extends RunProofError {}

export interface Post {
  line: rpc.RpcLine;
  /** The requests that have yet to be answered. Whoever takes the session's lines strikes them off. */
  unanswered: Map<rpc.RequestKey, Json>;
  abort: AbortController;
  /** In place of the session's. */
  headers?: HttpHeaders;
  sent?(): void;
}

export const postOf = (line: rpc.RpcLine): Post => ({
  line,
  unanswered: new Map(line.messages.filter(rpc.isRequest).map((request) => [rpc.keyOf(request.get("id")), request])),
  abort: new AbortController(),
});

/** Where a server keeps no sessions, this is one with no id, which never expires. */
export class HttpSession {
  version: string | undefined;
  #id: string | undefined;
  readonly #endpoint: Endpoint;
  readonly #client: Peer;
  readonly #over = new AbortController();
  readonly #ownRequests = new Map<rpc.RequestKey, (reply: Json) => void>();
  #ownCount = 0;

  constructor(endpoint: Endpoint, client: Peer) {
    this.#endpoint = endpoint;
    this.#client = client;
  }

  /** It has expired or been ended. Replies that are on their way still arrive. */
  get over(): boolean {
    return this.#over.signal.aborted;
  }

  /** Resolves once the line's requests are answered. It is sent once, whatever happens. */
  async post(post: Post): Promise<void> {
    const response = await this.#request(post);
    if (post.line.messages[0]?.get("method").is("initialize")) {
      this.#id = response.headers["mcp-session-id"] as string | undefined;
    }
    await (isEventStream(response) ? this.#follow(post, response) : this.#readWhole(post, response));
    if (post.unanswered.size > 0) throw new RunProofError("it sent no reply");
  }

  /** Makes a request that the client does not hear of, and returns its result. */
  async ask(method: string, params?: string): Promise<Json> {
    const id = this.#ownId();
    const post = postOf(rpc.ownLine(method, params, id));
    const reply = await inTime(post, () => {
      return new Promise<Json>((resolve, reject) => {
        this.#ownRequests.set(id, (reply) => {
          post.unanswered.clear();
          resolve(reply);
        });
        this.post(post).catch(reject);
      });
    }).finally(() => this.#ownRequests.delete(id));
    if (!reply.has("result")) throw new RunProofError(`it refused ${method}: ${quoted(reply.get("error").source)}`);
    return reply.get("result");
  }

  notify(method: string): Promise<void> {
    const post = postOf(rpc.ownLine(method));
    return inTime(post, () => this.post(post));
  }

  /**
   * Keeps the stream for the server's own messages open while the session lasts, and calls `expired` if that is how the
   * session's end is found. Resolves once the server has answered the first GET. It need not offer such a stream.
   */
  listen(expired: () => void): Promise<void> {
    return new Promise((answered) => {
      setTimeout(answered, LISTEN_MS).unref();
      this.#listen(answered, expired).catch(() => {});
    });
  }

  async end(): Promise<void> {
    const known = this.#id && !this.over;
    this.#over.abort();
    if (!known) return;
    await this.#endpoint.request({ method: "DELETE", headers: this.#headers }).then(
      (response) => response.resume(),
      () => {},
    );
  }

  get #headers(): HttpHeaders {
    return {
      ...(this.#id && { "mcp-session-id": this.#id }),
      ...(this.version && { "mcp-protocol-version": this.version }),
    };
  }

  #ownId(): string {
    return OWN_ID + this.#ownCount++;
  }

  #request({ line, headers = this.#headers, abort: { signal }, sent }: Post): Promise<IncomingMessage> {
    const body = trim(line.bytes);
    return this.#endpoint.request({ method: "POST", headers: { ...POST_HEADERS, ...headers }, body, signal, sent });
  }

  #get({ lastEventId }: StreamPosition, signal: AbortSignal): Promise<IncomingMessage | undefined> {
    const resumed = lastEventId ? { "last-event-id": lastEventId } : undefined;
    const headers = { accept: "text/event-stream", ...this.#headers, ...resumed };
    return this.#endpoint.request({ method: "GET", headers, signal }).catch(() => undefined);
  }

  /** The client, less the replies to the proxy's own requests. */
  readonly #receiver: Peer = {
    send: (line) => {
      const own = line.messages.filter((message) => rpc.isReply(message) && message.get("id").startsWith(OWN_ID));
      if (own.length === 0) return this.#client.send(line);
      for (const message of line.messages) {
        if (own.includes(message)) this.#ownRequests.get(rpc.keyOf(message.get("id")))?.(message);
        else this.#client.send(rpc.readLine(Buffer.concat([message.source, Buffer.from("\n")])));
      }
    },
    drained: () => this.#client.drained(),
  };

  async #readWhole({ unanswered, headers }: Post, response: IncomingMessage): Promise<void> {
    await this.#client.drained();
    const line = await readWhole(response);
    const answers = line.messages.some((reply) => rpc.isReply(reply) && unanswered.has(rpc.keyOf(reply.get("id"))));
    const status = (): string => `HTTP ${response.statusCode} ${quoted(line.bytes)}`.trim();
    if (!headers && this.#mayMeanExpiry(response)) {
      // An answer to the request itself may come from a tool that ran, so it has to blame the session.
      const suspected = !answers || /session|not initialized/i.test(status());
      if ((response.statusCode === 404 && !answers) || (suspected && (await this.#isForgotten()))) {
        this.#over.abort();
        throw new SessionExpired(status());
      }
    }
    if (answers) this.#receiver.send(line);
    else if (!succeeded(response) || unanswered.size > 0) throw new RunProofError(status());
  }

  /** Reads events, and resumes the stream where it broke off for as long as a reply is due. */
  async #follow({ unanswered, abort: { signal } }: Post, first: IncomingMessage): Promise<void> {
    const position: StreamPosition = {};
    await readEvents(first, position, this.#receiver);
    for (let failures = 0; unanswered.size > 0 && position.lastEventId && failures < MAX_RETRIES; failures++) {
      await pause(position, failures, signal);
      const response = await this.#get(position, signal);
      if (response && isEventStream(response)) {
        failures = -1;
        // A server may leave a resumed stream open after its last reply.
        await readEvents(response, position, this.#receiver, () => unanswered.size === 0);
      } else if (response?.resume().statusCode === 405) {
        return;
      } else if (response && this.#mayMeanExpiry(response) && (await this.#isForgotten())) {
        throw new RunProofError("the session expired before the reply came, and the request may have run");
      }
    }
  }

  async #listen(answered: () => void, expired: () => void): Promise<void> {
    const { signal } = this.#over;
    const position: StreamPosition = {};
    for (let failures = 0, refusals = 0; ; await pause(position, failures, signal)) {
      const response = await this.#get(position, signal);
      answered();
      if (response && isEventStream(response)) {
        failures = refusals = 0;
        await readEvents(response, position, this.#receiver);
        continue;
      }
      failures++;
      if (!response || isPassing(response.resume())) continue;
      if (this.#mayMeanExpiry(response) && (await this.#isForgotten())) {
        this.#over.abort();
        return expired();
      }
      // The server may have forgotten only the event to resume from, or be a gateway with nothing behind it yet.
      if (response.statusCode === 405 || ++refusals === MAX_RETRIES) return;
      position.lastEventId = undefined;
    }
  }

  /** The specification asks for 404, but the reference server, like the many that copy it, says 400. */
  #mayMeanExpiry({ statusCode }: IncomingMessage): boolean {
    return this.#id !== undefined && (statusCode === 404 || statusCode === 400);
  }

  /** Both also have other meanings, such as a bad request or no route for GET. A ping is refused for no such reason. */
  async #isForgotten(): Promise<boolean> {
    const ping = postOf(rpc.ownLine("ping", undefined, this.#ownId()));
    const response = await inTime(ping, () => this.#request(ping)).catch(() => undefined);
    return response !== undefined && this.#mayMeanExpiry(response.resume());
  }
}

/** A failure that waiting may mend. 409 is a server that has yet to notice that the last stream broke. */
const isPassing = ({ statusCode = 0 }: IncomingMessage): boolean =>
  statusCode >= 500 || [408, 409, 429].includes(statusCode);

/** Waits as long as the server asked, and longer after each failure. */
function pause({ retryMs = RETRY_MS.usual }: StreamPosition, failures: number, signal: AbortSignal): Promise<void> {
  const backoff = Math.min(Math.max(retryMs, 1) * 2 ** failures, RETRY_MS.longest);
  return sleep(Math.min(Math.max(retryMs, backoff), 2 ** 31 - 1), undefined, { signal, ref: false });
}

/** No client can cancel a message of the proxy's own, so it has a time limit. */
async function inTime<T>({ abort }: Post, send: () => Promise<T>): Promise<T> {
  const timer = setTimeout(() => abort.abort(), OWN_MESSAGE_MS).unref();
  try {
    return await send();
  } catch (error) {
    throw abort.signal.aborted ? new RunProofError(`it did not answer in ${OWN_MESSAGE_MS / 1000} s`) : error;
  } finally {
    clearTimeout(timer);
  }
}

/** Whole or not at all, since masking would not know a secret that was cut in two. */
const quoted = (text: Uint8Array): string =>
  text.length > MAX_QUOTED_BYTES ? `(over ${MAX_QUOTED_BYTES >> 10} KiB of text)` : decode(trim(text));
