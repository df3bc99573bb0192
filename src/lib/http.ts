// What the HTTP servers and clients share.
import { once } from "node:events";
import type { IncomingMessage, Server } from "node:http";
import type { AddressInfo } from "node:net";
import { codeOf, reasonOf, UsageError } from "./errors.ts";

/** A request that is turned down, with the HTTP status that says why. */
export class HttpRefusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Resolves to the server's URL. Port 0 is any free one. */
export async function listenOn(server: Server, host: string, port: number): Promise<string> {
  await once(server.listen(port, host), "listening").catch((error) => {
    const reason = codeOf(error) === "EADDRINUSE" ? "it is in use" : reasonOf(error);
    throw new UsageError(`cannot listen on ${host} port ${port}: ${reason}. Name another with --port`);
  });
  return `http://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
}

/**
 * `refusalAt` is asked as the body grows. It listens for events, since leaving a loop over the request would close the
 * socket before the answer is sent.
 */
export const readBody = (
  request: IncomingMessage,
  refusalAt: (length: number) => HttpRefusal | undefined,
): Promise<Buffer> =>
  new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let length = 0;
    request.on("error", reject).on("end", () => resolve(Buffer.concat(chunks)));
    request.on("data", function take(chunk: Buffer) {
      length += chunk.length;
      chunks.push(chunk);
      const refusal = refusalAt(length);
      if (!refusal) return;
      chunks.length = 0;
      request.off("data", take).resume();
      reject(refusal);
    });
  });

/** The whole body of an answer, or undefined if it is over the limit. */
export async function readAnswer(
  body: AsyncIterable<Uint8Array>,
  limit: number,
): Promise<Buffer<ArrayBuffer> | undefined> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of body) {
    length += chunk.length;
    if (length > limit) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
