// A bad network on loopback, between a command and MinIO.
import { request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "../support/reporting.js";

/** Each is given `pass`, which asks the server, the client's `answer`, and `part`, which cuts bytes at a seeded place. */
const FATES = {
  "request lost": ({ answer }) => answer.destroy(),
  "request cut": ({ pass, answer, part }) => pass(part).finally(() => answer.destroy()),
  // The client has by then tried again, or ended.
  async "request late"({ pass, answer, pause }) {
    answer.destroy();
    await pause();
    await pass();
  },
  "answer lost": ({ pass, answer }) => pass().finally(() => answer.destroy()),
  async "answer late"({ pass, answer, pause }) {
    const [{ status, headers, body }] = await Promise.all([pass(), pause()]);
    answer.writeHead(status, headers).end(body);
  },
  async "answer cut"({ pass, answer, part, pause }) {
    const { status, headers, body } = await pass();
    answer.writeHead(status, headers).write(part(body));
    await pause();
    answer.destroy();
  },
  // As a proxy does that ends each answer by closing the connection. HTTP then shows no fault.
  async "answer cut unseen"({ pass, answer, part }) {
    const { status, headers, body } = await pass();
    if (body.length > 0) delete headers["content-length"];
    answer.removeHeader("transfer-encoding");
    answer.writeHead(status, { ...headers, connection: "close" }).end(part(body));
  },
  "request stalled"() {},
  async "answer stalled"({ pass, answer, part }) {
    const { status, headers, body } = await pass();
    if (body.length > 0) answer.writeHead(status, headers).write(part(body));
  },
};

async function unharmed({ pass, answer }) {
  const { status, headers, body } = await pass();
  answer.writeHead(status, headers).end(body);
}

/** A stall lasts until the client gives up, which takes it up to 20 s, so it is left to be asked for by name. */
const BREAKS = Object.keys(FATES).filter((name) => !name.includes("stalled"));

/** Chooses a fault for this share of the requests. */
export const atRate = (rate, random) => () => random() < rate && BREAKS[Math.floor(random() * BREAKS.length)];

/** Half of the cuts fall within the first or the last few bytes. */
function cutAt(share, length) {
  const few = Math.floor(share * 1e4) % 20;
  return share < 0.25
    ? Math.min(few, length - 1)
    : share < 0.5
      ? length - 1 - few
      : Math.floor((share - 0.5) * 2 * length);
}

function ask(server, { method, url: path, headers }, body, sent) {
  return new Promise((resolve, reject) => {
    const passed = request(server, { method, path, headers, agent: false }, (reply) => {
      const { "transfer-encoding": _, ...headers } = reply.headers;
      reply
        .toArray()
        .then((chunks) => resolve({ status: reply.statusCode, headers, body: Buffer.concat(chunks) }), reject);
    }).on("error", reject);
    if (sent.length === body.length) passed.end(body);
    else passed.write(sent, () => passed.destroy());
  });
}

/**
 * `fateOf(request)` may name a fault, and may be replaced at any time. `met` counts the faults, and `idle()` waits for
 * the requests that are still on their way.
 */
export async function badNetwork(minio, random, met = {}) {
  const underWay = [];
  const network = { fateOf() {}, onRequest() {}, idle: () => Promise.all(underWay.splice(0)) };

  async function relay(asked, answer) {
    network.onRequest();
    const fate = network.fateOf(asked);
    const [share, body] = [random(), Buffer.concat(await asked.toArray())];
    if (fate) met[fate] = (met[fate] ?? 0) + 1;
    await (FATES[fate] ?? unharmed)({
      answer,
      pass: (cut = (whole) => whole) => ask(minio.url, asked, body, cut(body)),
      part: (bytes) => bytes.subarray(0, cutAt(share, bytes.length)),
      pause: () => sleep(share * 150),
    });
  }
  const url = await serve((asked, answer) => underWay.push(relay(asked, answer).catch(() => answer.destroy())));
  return Object.assign(network, { env: { ...minio.env, AWS_ENDPOINT_URL: url } });
}
