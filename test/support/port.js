import { once } from "node:events";
import { createServer } from "node:net";

const [FIRST, EACH, WORKERS] = [20_000, 1000, 12];
const own = FIRST + EACH * (Number(process.env.VITEST_POOL_ID ?? 0) % WORKERS);
let taken = Math.floor(Math.random() * EACH);

/**
 * A loopback port for a server that starts later, or stops and starts again. Meanwhile the system could give one of its
 * own choosing to another test, so this lies below those, in a range that no other worker uses.
 */
export async function freePort() {
  for (;;) {
    const port = own + (taken++ % EACH);
    const server = createServer().listen(port, "127.0.0.1");
    try {
      await once(server, "listening");
      await once(server.close(), "close");
      return port;
    } catch (error) {
      if (error.code !== "EADDRINUSE") throw error;
    }
  }
}
