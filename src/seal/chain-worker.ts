// The second thread of a `BatchRecorder`: it masks and hashes drafts, and sends back the trace's lines.
import { BETWEEN_EVENTS } from "../format/layout.ts";
import { ByteWriter } from "../lib/json/bytes.ts";
import { serve } from "../lib/thread.ts";
import { type ChainState, EventChain } from "./chain.ts";
import type { DraftBatch } from "./drafts.ts";
import { type MaskSettings, maskerFor } from "./masking/masker.ts";

/** `state` is the chain so far. It is left out while the thread is ahead of its caller. */
export type ChainRequest = DraftBatch & { state?: ChainState };
export type ChainedBatch = { lines: Uint8Array; state: ChainState };

serve((settings: MaskSettings) => {
  const chain = new EventChain(maskerFor(settings));
  return ({ bytes, state, ...batch }: ChainRequest): ChainedBatch => {
    if (state) chain.state = state;
    // A new buffer each time, which is handed over instead of being copied.
    const out = new ByteWriter(2 * bytes.length + Buffer.poolSize);
    chain.link({ ...batch, bytes: Buffer.from(bytes.buffer) }, () => {
      out.ascii(BETWEEN_EVENTS);
      return out;
    });
    return { lines: out.view(), state: chain.state };
  };
});
