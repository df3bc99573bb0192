// Reading what an HTTP server answers, as lines.
import type { IncomingMessage } from "node:http";
import { createParser } from "eventsource-parser";
import { RunProofError } from "../../../lib/errors.ts";
import { readAnswer } from "../../../lib/http.ts";
import { concat, encode } from "../../../lib/json/bytes.ts";
import { MAX_LINE_BYTES } from "../../../lib/json/json.ts";
import { trim } from "../../../lib/json/lines.ts";
import { CARRIAGE_RETURN, type RpcLine, readLine } from "./messages.ts";
import type { Peer } from "./server.ts";

const TOO_LONG = `its reply is over ${MAX_LINE_BYTES >> 20} MiB`;

/** Where a stream of events broke off, and how long the server wants us to wait before resuming it. */
export interface StreamPosition {
  lastEventId?: string;
  retryMs?: number;
}

/** Hands over the messages of a stream until it ends, breaks or is `done`. */
export async function readEvents(
  response: IncomingMessage,
  position: StreamPosition,
  to: Peer,
  done?: () => boolean,
): Promise<void> {
  let overflowed = false;
  const parser = createParser({
    maxBufferSize: MAX_LINE_BYTES,
    onError: ({ type }) => {
      overflowed ||= type === "max-buffer-size-exceeded";
    },
    onRetry: (ms) => {
      position.retryMs = ms;
    },
    onEvent: ({ id, event, data }) => {
      position.lastEventId = id ?? position.lastEventId;
      if (data && (event || "message") === "message") to.send(lineOf(encode(data)));
    },
  });
  try {
    for await (const text of response.setEncoding("utf8")) {
      parser.feed(text);
      if (overflowed || done?.()) break;
      await to.drained();
    }
  } catch {
    // A broken stream is resumed like one that was closed.
  }
  if (overflowed) throw new RunProofError(TOO_LONG);
}

export async function readWhole(response: IncomingMessage): Promise<RpcLine> {
  const body = await readAnswer(response, MAX_LINE_BYTES);
  if (!body) throw new RunProofError(TOO_LONG);
  return lineOf(body);
}

/** A body may be laid out over several lines, which stdio does not allow. */
function lineOf(body: Uint8Array): RpcLine {
  const flat = trim(body).map((byte) => (byte === 0x0a || byte === CARRIAGE_RETURN ? 0x20 : byte));
  return readLine(concat([flat, encode("\n")]));
}
