// A scripted model. A request gets the next unused turn of the script whose key occurs in the latest user message
// that holds a key, so a sub-agent or a resumed session can follow a script of its own.
//
//   turn: { text?, calls?, inputTokens? }, or { httpStatus }, or a function from the request's body to a turn
//   call: { name, args, id?, namespace? }; a string as `args` makes a free-form call in the Responses API
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { APIS } from "./model-apis.js";

const offersTools = (body) =>
  body.tools?.length > 0 || (Array.isArray(body.input) && body.input.some((item) => item.tools?.length > 0));

/** A request for a title or a summary offers no tools, or, as Codex's does, sets the form of its answer. */
const isAside = (body) => !offersTools(body) || body.text?.format?.type === "json_schema";

function sendJson(response, status, value) {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(value));
}

function sendStream(response, events, end = "") {
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of events) {
    response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
  }
  response.end(end);
}

/** Serves `scripts`, `{ prompt: turns }`, on the Unix socket `socket`, or else at `url` on loopback. */
export async function startMock({ scripts, socket }) {
  const queues = new Map(Object.entries(scripts).map(([key, turns]) => [key, [...turns]]));
  const requests = [];
  let current; // kept when no key is found, as after a compaction

  function nextTurn(api, body) {
    // An aside may overtake the request that the next turn is meant for, so it must use up none.
    if (isAside(body)) return { text: "Summary: the work so far went as planned." };
    for (const prompt of api.prompts(body)) {
      const found = [...queues.keys()].filter((key) => prompt.includes(key));
      current = found.sort((a, b) => prompt.lastIndexOf(b) - prompt.lastIndexOf(a))[0] ?? current;
    }
    const turn = queues.get(current)?.shift() ?? { text: "Done." };
    return typeof turn === "function" ? turn(body) : turn;
  }

  async function answer(request, response) {
    const body = JSON.parse((await text(request)) || "{}");
    const [path] = request.url.split("?");
    requests.push({ path, body });
    if (/count_?tokens$/i.test(path)) return sendJson(response, 200, { input_tokens: 100, totalTokens: 100 });
    const api = APIS.find((candidate) => candidate.path.test(path));
    if (!api) return sendJson(response, 404, { error: { message: "no such route" } });
    const turn = await nextTurn(api, body);
    if (turn.httpStatus) {
      return sendJson(response, turn.httpStatus, { error: { type: "api_error", message: "scripted failure" } });
    }
    const { whole, events } = api.reply({ calls: [], inputTokens: 100, ...turn }, body);
    if (body.stream || path.includes(":stream")) sendStream(response, events, api.endOfStream);
    else sendJson(response, 200, whole);
  }

  const server = createServer((request, response) => {
    answer(request, response).catch((error) => sendJson(response, 400, { error: { message: String(error) } }));
  });
  await once(server.listen(socket ?? { port: 0, host: "127.0.0.1" }), "listening");
  return {
    url: socket ? undefined : `http://127.0.0.1:${server.address().port}`,
    requests,
    /** Adds a script, for a prompt that is decided later. */
    learn: (key, turns) => queues.set(key, [...turns]),
    unusedTurns: () => [...queues.values()].flat().length,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
