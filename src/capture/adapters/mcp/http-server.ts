// A Streamable HTTP server, made to look like one that speaks in lines and whose session never expires.
import { codeOf, RunProofError, reasonOf } from "../../../lib/errors.ts";
import { ABSENT, type Json } from "../../../lib/json/json.ts";
import { type Fault, settlesWithin } from "../../process/child.ts";
import { credentialsIn } from "./credentials.ts";
import { Endpoint } from "./http-endpoint.ts";
import { type HttpHeaders, ProtocolHeaders, versionOf } from "./http-headers.ts";
import { HttpSession, type Post, postOf, SessionExpired } from "./http-session.ts";
import * as rpc from "./messages.ts";
import type { McpClient, McpServer, ServerSource } from "./server.ts";
import { ServerRequests } from "./server-requests.ts";
import { SessionSetup } from "./session-setup.ts";

const CLOSE_MS = 500;
const MAX_QUEUED_BYTES = 2 ** 20;
/** How many sessions are opened with no request waiting, while each expires so soon after the last. */
const IDLE_RENEWALS = { limit: 3, withinMs: 60_000 };

/** A line of the client's, on its way. */
interface Delivery extends Post {
  /** The session that it was last sent in. */
  session?: HttpSession;
  answered?(): void;
}

export const httpServer = (url: URL, headers: HttpHeaders): ServerSource => ({
  // The rest of a URL may hold credentials.
  description: { url: url.origin + url.pathname },
  secrets: credentialsIn(url, headers),
  connect: async (client, warn) => new HttpServer(new Endpoint(url, headers), client, warn),
});

class HttpServer implements McpServer {
  /** A server that has gone may be back for the next request. */
  readonly ended = new Promise(() => {});
  fault: Fault | undefined;
  readonly #endpoint: Endpoint;
  readonly #client: McpClient;
  readonly #warn: (message: string) => void;
  readonly #headers = new ProtocolHeaders();
  readonly #setup = new SessionSetup();
  readonly #serverRequests = new ServerRequests();
  readonly #deliveryOf = new Map<rpc.RequestKey, Delivery>();
  #session: HttpSession;
  /** The session that is being opened in place of an expired one. Every message waits for the same one. */
  #renewal: Promise<HttpSession> | undefined;
  #idleRenewals = { count: 0, last: 0 };
  /** Each message leaves once the one before it has, and none overtakes the handshake. */
  #queue: Promise<void> = Promise.resolve();
  #queuedBytes = 0;
  #closed = false;

  constructor(endpoint: Endpoint, client: McpClient, warn: (message: string) => void) {
    this.#endpoint = endpoint;
    this.#client = client;
    this.#warn = warn;
    this.#session = this.#newSession();
  }

  send(written: rpc.RpcLine): void {
    if (written.messages.length === 0) return;
    const { line, session: asker } = this.#serverRequests.fromClient(written);
    // In its turn, a cancellation would come only after the request that waits for a new session had been sent.
    if (this.#session.over && cancelledByLine(line) !== undefined) return void this.#cancel(line.messages[0]!);
    const delivery: Delivery = postOf(line);
    for (const key of delivery.unanswered.keys()) this.#deliveryOf.set(key, delivery);
    const post = (): Promise<void> => new Promise((next) => void this.#post(delivery, asker, next));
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
    for (const { abort } of this.#deliveryOf.values()) abort.abort();
    await settlesWithin(CLOSE_MS, Promise.all([this.#session.end(), this.#renewal?.then((session) => session.end())]));
    this.#endpoint.close();
  }

  async #post(delivery: Delivery, asker: HttpSession | undefined, next: () => void): Promise<void> {
    const { line, abort } = delivery;
    const [first = ABSENT] = line.messages;
    const cancels = cancelledByLine(line);
    // An answer or a cancellation means something only to the session of its request.
    const only = cancels === undefined ? asker : (this.#deliveryOf.get(cancels)?.session ?? this.#session);
    const onlyClosesStream = line.messages.map((message) => this.#cancel(message)).every(Boolean);
    if (onlyClosesStream || abort.signal.aborted || this.#closed) return next();
    delivery.headers = this.#headers.of(first);
    delivery.answered = next;
    try {
      if (only?.over) throw new RunProofError("the session expired");
      if (first.get("method").is("initialize")) await this.#initialize(delivery);
      else if (first.get("method").is("notifications/initialized")) await this.#initialized(delivery);
      else await this.#deliver(Object.assign(delivery, { sent: next }), only);
    } catch (error) {
      this.#fail([...delivery.unanswered.values()], line.batch, error);
    } finally {
      next();
    }
  }

  #initialize(delivery: Delivery): Promise<void> {
    void this.#session.end();
    this.#session = this.#newSession();
    return this.#deliver(delivery, this.#session);
  }

  async #initialized(delivery: Delivery): Promise<void> {
    const session = this.#session;
    await this.#deliver(delivery, session);
    void session.listen(this.#renewWhileIdle);
  }

  /** A line is sent a second time only if the server refused the first for its session, and never a third. */
  async #deliver(delivery: Delivery, only: HttpSession | undefined): Promise<void> {
    const attempt = async (): Promise<void> => {
      delivery.session = only ?? (await this.#liveSession());
      await delivery.session.post(delivery);
    };
    await attempt().catch((error) => {
      if (!(error instanceof SessionExpired)) throw error;
      if (!only) return attempt();
      this.#renewWhileIdle();
      throw error;
    });
  }

  #newSession(): HttpSession {
    const session: HttpSession = new HttpSession(this.#endpoint, {
      send: (line) => {
        this.fault = undefined;
        this.#toClient(this.#serverRequests.fromServer(line, session));
      },
      drained: () => this.#client.drained(),
    });
    return session;
  }

  async #liveSession(): Promise<HttpSession> {
    if (!this.#session.over || this.#closed) return this.#session;
    this.#renewal ??= this.#renew().finally(() => {
      this.#renewal = undefined;
    });
    return this.#renewal;
  }

  /** If this fails, so do the requests that waited for it, and the next one tries again. */
  async #renew(): Promise<HttpSession> {
    const [expired, session] = [this.#session, this.#newSession()];
    for (const line of this.#serverRequests.withdraw(expired)) this.#client.send(line);
    try {
      await this.#setup.shakeHands(session);
    } catch (error) {
      void session.end();
      throw new RunProofError(`the session expired, and no new one could be opened: ${describe(error)}`);
    }
    // Listening comes first, since a server drops what it has no stream for.
    await session.listen(this.#renewWhileIdle);
    await this.#setup.restore(session, this.#warn);
    if (this.#session !== expired) {
      // The client has meanwhile opened one of its own.
      void session.end();
      return this.#session;
    }
    this.#session = session;
    for (const line of this.#setup.listsChanged()) this.#client.send(line);
    return session;
  }

  /** A client that only waits for notifications sends nothing that would bring it a new session. */
  readonly #renewWhileIdle = (): void => {
    const now = performance.now();
    const { count, last } = this.#idleRenewals;
    this.#idleRenewals = { count: now - last < IDLE_RENEWALS.withinMs ? count + 1 : 1, last: now };
    if (this.#idleRenewals.count > IDLE_RENEWALS.limit) return;
    this.#liveSession().catch(() => this.#warn("the session expired, and the next request will try for a new one"));
  };

  /** Drops a cancelled request's stream. Returns true where there is no session, since nothing need be sent then. */
  #cancel(message: Json): boolean {
    const key = rpc.cancelledBy(message);
    const delivery = key === undefined ? undefined : this.#deliveryOf.get(key);
    const request = delivery && this.#settle(key!);
    if (delivery?.unanswered.size === 0) delivery.abort.abort();
    return request !== undefined && versionOf(request) !== undefined;
  }

  #toClient(line: rpc.RpcLine): void {
    for (const reply of line.messages.filter(rpc.isReply)) {
      const request = this.#settle(rpc.keyOf(reply.get("id")));
      if (request && reply.has("result")) this.#learn(request, reply.get("result"));
    }
    this.#client.send(line);
  }

  #learn(request: Json, result: Json): void {
    if (request.get("method").is("initialize")) this.#session.version = result.get("protocolVersion").string();
    this.#headers.learn(request.get("method"), result);
    this.#setup.learn(request, result);
  }

  /** Expects no more of that request, and returns it. */
  #settle(key: rpc.RequestKey): Json | undefined {
    const delivery = this.#deliveryOf.get(key);
    const request = delivery?.unanswered.get(key);
    this.#deliveryOf.delete(key);
    delivery?.unanswered.delete(key);
    if (delivery?.unanswered.size === 0) delivery.answered?.();
    return request;
  }

  #fail(requests: Json[], batch: boolean, error: unknown): void {
    if (requests.length === 0) return;
    const reason = `the request to the server failed: ${describe(error)}`;
    this.#toClient(rpc.readLine(rpc.errorLine(requests, batch, rpc.ERROR.internal, reason)));
    this.fault = { reason, exitCode: 1 };
  }
}

const cancelledByLine = ({ messages }: rpc.RpcLine): rpc.RequestKey | undefined =>
  messages.length === 1 ? rpc.cancelledBy(messages[0]!) : undefined;

const describe = (error: unknown): string | undefined => reasonOf(error) || codeOf(error);
