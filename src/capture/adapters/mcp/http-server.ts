// A Streamable HTTP server, made to look like one that speaks in lines.

import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { createParser } from "eventsource-parser";
import { codeOf, RunProofError, reasonOf } from "../../../lib/errors.ts";
import { readAnswer } from "../../../lib/http.ts";
import { concat, decode, encode } from "../../../lib/json/bytes.ts";
import { ABSENT, type Json, MAX_LINE_BYTES } from "../../../lib/json/json.ts";
import { trim } from "../../../lib/json/lines.ts";
import { type Fault, settlesWithin } from "../../process/child.ts";
import { credentialsIn } from "./credentials.ts";
import { Endpoint, isEventStream, succeeded } from "./http-endpoint.ts";
import { type HttpHeaders, ProtocolHeaders, versionOf } from "./http-headers.ts";
import * as rpc from "./messages.ts";
import type { McpClient, McpServer, ServerSource } from "./server.ts";

const POST_HEADERS = { "content-type": "application/json", accept: "application/json, text/event-stream" };
const RETRY_MS = 1000;
/** How many times in a row reopening a stream may fail. */
const MAX_RETRIES = 3;
const CLOSE_MS = 500;
const MAX_QUEUED_BYTES = 2 ** 20;
const TOO_LONG = `its reply is over ${MAX_LINE_BYTES >> 20} MiB`;
const MAX_QUOTED_BYTES = 500;

/** One POST, or the standing GET, through all its resumptions. */
interface ReplyStream {
  abort: AbortController;
  retryMs: number;
  lastEventId?: string;
  /** The requests that it has yet to answer. The standing GET has no such end. */
  unanswered?: Map<rpc.RequestKey, Json>;
  answered?(): void;
}

export const httpServer = (url: URL, headers: HttpHeaders): ServerSource => ({
  // The rest of a URL may hold credentials.
  description: { url: url.origin + url.pathname },
  secrets: credentialsIn(url, headers),
  connect: async (client) => new HttpServer(new Endpoint(url, headers), client),
});

class HttpServer implements McpServer {
  readonly #sessionLost = new AbortController();
  readonly ended = once(this.#sessionLost.signal, "abort");
  fault: Fault | undefined;
  readonly #endpoint: Endpoint;
  readonly #client: McpClient;
  readonly #headers = new ProtocolHeaders();
  readonly #streams = new Set<ReplyStream>();
  readonly #streamOf = new Map<rpc.RequestKey, ReplyStream>();
  /** Each message leaves once the one before it has, and none overtakes the handshake. */
  #queue: Promise<void> = Promise.resolve();
  #queuedBytes = 0;
  #closed = false;

  constructor(endpoint: Endpoint, client: McpClient) {
    this.#endpoint = endpoint;
    this.#client = client;
  }

  send(line: rpc.RpcLine): void {
    if (line.messages.length === 0) return;
    const post = (): Promise<void> => new Promise((next) => void this.#post(line, next));
    // A server may wait for a reply before it ends the handshake.
    const turn = line.messages.every(rpc.isReply) ? Promise.all([this.#queue, post()]) : this.#queue.then(post);
    this.#queuedBytes += line.bytes.length;
    this.#queue = turn.then(() => {
      this.#queuedBytes -= line.bytes.length;
    });
  }

  drained(): Promise<void> | undefined {
    return this.#queuedBytes > MAX_QUEUED_BYTES ? this.#queue : undefined;
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const { abort } of this.#streams) abort.abort();
    if (this.#headers.session) {
      await settlesWithin(CLOSE_MS, this.#endpoint.request({ method: "DELETE", headers: this.#headers.ofSession() }));
    }
    this.#endpoint.close();
  }

  async #post({ bytes, messages, batch }: rpc.RpcLine, next: () => void): Promise<void> {
    const [first = ABSENT] = messages;
    const initializing = first.get("method").is("initialize");
    const initialized = first.get("method").is("notifications/initialized");
    const onlyClosesStream = messages.map((message) => this.#cancel(message)).every(Boolean);
    if (onlyClosesStream || this.#closed) return next();
    const unanswered = new Map(
      messages.filter(rpc.isRequest).map((request) => [rpc.keyOf(request.get("id")), request]),
    );
    const stream = this.#open({ unanswered, answered: next });
    try {
      const response = await this.#endpoint.request({
        method: "POST",
        headers: { ...POST_HEADERS, ...(!initializing && this.#headers.of(first)) },
        body: trim(bytes),
        signal: stream.abort.signal,
        sent: initializing || initialized ? undefined : next,
      });
      if (initializing) this.#headers.session = response.headers["mcp-session-id"] as string | undefined;
      if (initialized && succeeded(response)) void this.#listen();
      await (isEventStream(response) ? this.#follow(stream, response) : this.#readWhole(stream, response));
      if (unanswered.size > 0) throw new RunProofError("it sent no reply");
    } catch (error) {
      this.#fail([...unanswered.values()], batch, error);
    } finally {
      this.#streams.delete(stream);
      next();
    }
  }

  /** Drops a cancelled request's stream. Returns true where there is no session, since nothing need be sent then. */
  #cancel(message: Json): boolean {
    const key = rpc.cancelledBy(message);
    const stream = key === undefined ? undefined : this.#streamOf.get(key);
    const request = stream && this.#settle(key!);
    if (stream?.unanswered?.size === 0) stream.abort.abort();
    return request !== undefined && versionOf(request) !== undefined;
  }

  #open(parts: Partial<ReplyStream>): ReplyStream {
    const stream = { abort: new AbortController(), retryMs: RETRY_MS, ...parts };
    this.#streams.add(stream);
    for (const key of stream.unanswered?.keys() ?? []) this.#streamOf.set(key, stream);
    return stream;
  }

  /** The stream for the server's own requests and notifications. A server need not offer one. */
  async #listen(): Promise<void> {
    const stream = this.#open({});
    await this.#follow(stream, await this.#get(stream)).catch(() => {});
    this.#streams.delete(stream);
  }

  async #get({ lastEventId, abort }: ReplyStream): Promise<IncomingMessage | undefined> {
    const resumed = lastEventId ? { "last-event-id": lastEventId } : undefined;
    const headers = { accept: "text/event-stream", ...this.#headers.ofSession(), ...resumed };
    return this.#endpoint.request({ method: "GET", headers, signal: abort.signal }).catch(() => undefined);
  }

  /** Reads events, and reopens the stream where it broke off for as long as more is due. A POST is never repeated. */
  async #follow(stream: ReplyStream, first: IncomingMessage | undefined): Promise<void> {
    const { unanswered, abort } = stream;
    for (let response = first, failures = 0; ; response = await this.#get(stream)) {
      if (response && isEventStream(response)) {
        failures = 0;
        await this.#readEvents(stream, response, response !== first);
      } else {
        response?.resume();
        if (response?.statusCode === 405 || ++failures === MAX_RETRIES) return;
      }
      if (unanswered && (unanswered.size === 0 || !stream.lastEventId)) return;
      await sleep(stream.retryMs, undefined, { signal: abort.signal });
    }
  }

  async #readEvents(stream: ReplyStream, response: IncomingMessage, resumed: boolean): Promise<void> {
    let overflowed = false;
    const parser = createParser({
      maxBufferSize: MAX_LINE_BYTES,
      onError: ({ type }) => {
        overflowed ||= type === "max-buffer-size-exceeded";
      },
      onRetry: (ms) => {
        stream.retryMs = ms;
      },
      onEvent: ({ id, event, data }) => {
        stream.lastEventId = id ?? stream.lastEventId;
        if (data && (event || "message") === "message") this.#deliver(lineOf(encode(data)));
      },
    });
    try {
      for await (const text of response.setEncoding("utf8")) {
        parser.feed(text);
        // A server may leave a resumed stream open after its last reply.
        if (overflowed || (resumed && stream.unanswered?.size === 0)) break;
        await this.#client.drained();
      }
    } catch {
      // A broken stream is resumed like one that was closed.
    }
    if (overflowed) throw new RunProofError(TOO_LONG);
  }

  async #readWhole({ unanswered }: ReplyStream, response: IncomingMessage): Promise<void> {
    await this.#client.drained();
    const body = await readAnswer(response, MAX_LINE_BYTES);
    if (!body) throw new RunProofError(TOO_LONG);
    const line = lineOf(body);
    if (line.messages.some((reply) => rpc.isReply(reply) && unanswered?.has(rpc.keyOf(reply.get("id"))))) {
      this.#deliver(line);
    } else if (!succeeded(response) || unanswered?.size) {
      // Only the client can open a new session, which it does by starting the proxy again.
      if (response.statusCode === 404 && this.#headers.session) setImmediate(() => this.#sessionLost.abort());
      throw new RunProofError(`HTTP ${response.statusCode} ${decode(trim(body).subarray(0, MAX_QUOTED_BYTES))}`.trim());
    }
  }

  #deliver(line: rpc.RpcLine): void {
    for (const reply of line.messages.filter(rpc.isReply)) {
      const request = this.#settle(rpc.keyOf(reply.get("id")));
      if (request) this.#headers.learn(request.get("method"), reply.get("result"));
    }
    this.fault = undefined;
    this.#client.send(line);
  }

  /** Expects no more of that request, and returns it. */
  #settle(key: rpc.RequestKey): Json | undefined {
    const stream = this.#streamOf.get(key);
    const request = stream?.unanswered?.get(key);
    this.#streamOf.delete(key);
    stream?.unanswered?.delete(key);
    if (stream?.unanswered?.size === 0) stream.answered?.();
    return request;
  }

  #fail(requests: Json[], batch: boolean, error: unknown): void {
    if (requests.length === 0) return;
    const reason = `the request to the server failed: ${reasonOf(error) || codeOf(error)}`;
    this.#deliver(rpc.readLine(rpc.errorLine(requests, batch, rpc.ERROR.internal, reason)));
    this.fault = { reason, exitCode: 1 };
  }
}

/** A body may be laid out over several lines, which stdio does not allow. */
function lineOf(body: Uint8Array): rpc.RpcLine {
  const flat = trim(body).map((byte) => (byte === 0x0a || byte === rpc.CARRIAGE_RETURN ? 0x20 : byte));
  return rpc.readLine(concat([flat, encode("\n")]));
}
