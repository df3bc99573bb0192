// The server's requests that the client has yet to answer. Each session numbers them afresh, while the client sees one
// connection: an approval that was meant for an old session must not pass for the answer to a new one's question.
import { randomUUID } from "node:crypto";
import { decode } from "../../../lib/json/bytes.ts";
import type { Json } from "../../../lib/json/json.ts";
import type { HttpSession } from "./http-session.ts";
import * as rpc from "./messages.ts";

interface ServerRequest {
  session: HttpSession;
  key: rpc.RequestKey;
  /** Its id, as JSON text, for the server and for the client. */
  id: { server: string; client: string };
  cancelled?: boolean;
}

export class ServerRequests {
  /** By the id that the client knows. Cancelled ones stay, since a client may answer them all the same. */
  readonly #open = new Map<rpc.RequestKey, ServerRequest>();

  /** The line for the client. A request gets another id only if an earlier session's still holds its own. */
  fromServer(line: rpc.RpcLine, session: HttpSession): rpc.RpcLine {
    const edits = line.messages.flatMap((message): [Json, string][] => {
      const asks = rpc.isRequest(message);
      const id = asks ? message.get("id") : message.get("params").get("requestId");
      const request = asks ? this.#add(id, session) : this.#cancel(rpc.cancelledBy(message), session);
      return request && request.id.client !== request.id.server ? [[id, request.id.client]] : [];
    });
    return rpc.edited(line, edits);
  }

  /** The line for the server, and the session that asked, if the line answers one. */
  fromClient(line: rpc.RpcLine): { line: rpc.RpcLine; session?: HttpSession } {
    const edits: [Json, string][] = [];
    let session: HttpSession | undefined;
    for (const id of line.messages.filter(rpc.isReply).map((reply) => reply.get("id"))) {
      const request = this.#open.get(rpc.keyOf(id));
      if (!request) continue;
      this.#open.delete(rpc.keyOf(id));
      if (request.id.client !== request.id.server) edits.push([id, request.id.server]);
      if (!session?.over) session = request.session;
    }
    return { line: rpc.edited(line, edits), session };
  }

  /** The lines that tell the client not to answer a session that is over. */
  withdraw(session: HttpSession): rpc.RpcLine[] {
    const requests = [...this.#open.values()].filter((request) => request.session === session && !request.cancelled);
    return requests.map((request) => {
      request.cancelled = true;
      const params = `{"requestId":${request.id.client},"reason":"runproof: the session expired"}`;
      return rpc.ownLine("notifications/cancelled", params);
    });
  }

  #add(id: Json, session: HttpSession): ServerRequest {
    const [key, server] = [rpc.keyOf(id), decode(id.source)];
    const taken = (this.#open.get(key)?.session ?? session) !== session;
    const alias = taken ? `runproof-${randomUUID()}` : undefined;
    const request = { session, key, id: { server, client: alias ? JSON.stringify(alias) : server } };
    this.#open.set(alias ?? key, request);
    return request;
  }

  #cancel(key: rpc.RequestKey | undefined, session: HttpSession): ServerRequest | undefined {
    if (key === undefined) return undefined;
    const request = [...this.#open.values()].find((request) => request.session === session && request.key === key);
    if (request) request.cancelled = true;
    return request;
  }
}
