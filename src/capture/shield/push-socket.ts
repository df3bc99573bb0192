// The socket in a stand-in, through which a push inside the shield reaches its recorder.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { closeSync, openSync, rmSync, unlinkSync, writeFileSync } from "node:fs";
import { connect, type Server, type Socket } from "node:net";
import { join } from "node:path";

const SOCKET = "runproof-push.socket";
const TICKET = /^push-[0-9a-f]{32}$/;

/** A socket's address has room for about 100 bytes, and is looked up at once. So it names the folder briefly. */
function atSocketIn<T>(folder: string, use: (address: string) => T): T {
  if (process.platform === "linux") {
    const fd = openSync(folder, "r");
    try {
      return use(`/proc/self/fd/${fd}/${SOCKET}`);
    } finally {
      closeSync(fd);
    }
  }
  const before = process.cwd();
  process.chdir(folder);
  try {
    return use(SOCKET);
  } finally {
    process.chdir(before);
  }
}

/** Without `exclusive`, a cluster's primary process would listen in a worker's place. */
export const listenIn = (standIn: string, server: Server): Server =>
  atSocketIn(standIn, (path) => server.listen({ path, exclusive: true }));

/**
 * Sends a line with the name of a new file in the stand-in, and a line with the request. The file shows that the sender
 * may write there. One that its agent's own sandbox keeps from that must not get git started outside that sandbox.
 */
export async function sendRequest(standIn: string, request: unknown): Promise<Socket> {
  const ticket = `push-${randomBytes(16).toString("hex")}`;
  writeFileSync(join(standIn, ticket), "", { flag: "wx" });
  process.once("exit", () => rmSync(join(standIn, ticket), { force: true }));
  const socket = atSocketIn(standIn, (path) => connect(path));
  await once(socket, "connect");
  socket.write(`${ticket}\n${JSON.stringify(request)}\n`);
  return socket;
}

/** Throws unless the sender made that file. Each serves once. */
export function takeTicket(standIn: string, ticket: string): void {
  if (!TICKET.test(ticket)) throw new Error("no ticket");
  unlinkSync(join(standIn, ticket));
}
