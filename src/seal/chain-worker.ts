// The second thread of a `BulkChain`: it masks and hashes drafts, and sends back the trace's lines.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { BETWEEN_EVENTS } from "../format/layout.ts";
import { reasonOf } from "../lib/errors.ts";
import { ByteWriter } from "../lib/json/bytes.ts";
import { type ChainState, EventChain } from "./chain.ts";
import type { DraftBatch } from "./drafts.ts";
import { Masker } from "./masking/masker.ts";
import { newSalt } from "./random.ts";

export interface ChainJob {
  mask: boolean;
  port: MessagePort;
  /** How many batches have been answered. */
  answered: Int32Array;
}

/** The first batch brings the chain so far. */
export type Request = DraftBatch & { state?: ChainState };
export type Answer = { lines: Uint8Array; state: ChainState } | { error: string };

const { mask, port, answered } = workerData as ChainJob;
const chain = new EventChain({ salt: newSalt, masker: mask ? new Masker(process.env) : undefined });
const out = new ByteWriter();

function link(request: Request): Answer {
  try {
    if (request.state) chain.state = request.state;
    out.length = 0;
    const { buffer, byteOffset, length } = request.bytes;
    chain.link({ ...request, bytes: Buffer.from(buffer, byteOffset, length) }, () => {
      out.ascii(BETWEEN_EVENTS);
      return out;
    });
    return { lines: new Uint8Array(out.view()), state: chain.state };
  } catch (error) {
    return { error: reasonOf(error) };
  }
}

port.on("message", (request: Request) => {
  const answer = link(request);
  port.postMessage(answer, "lines" in answer ? [answer.lines.buffer as ArrayBuffer] : []);
  Atomics.add(answered, 0, 1);
  Atomics.notify(answered, 0);
});
parentPort!.postMessage("ready");
