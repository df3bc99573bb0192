// The second thread of a `BatchRecorder`: it masks and hashes drafts, and sends back the trace's lines.
import { BETWEEN_EVENTS } from "../format/layout.ts";
import { ByteWriter } from "../lib/json/bytes.ts";
import { serve } from "../lib/thread.ts";
import { type ChainState, EventChain } from "./chain.ts";
import type { DraftBatch } from "./drafts.ts";
import { type MaskSettings, RunMasker } from "./masking/run-masker.ts";

/** `state` is the chain so far. It is left out while the thread is ahead of its caller. */
export type ChainRequest = DraftBatch & Learnt & { state?: ChainState };
export type ChainedBatch = Learnt & { lines: Uint8Array; state: ChainState };
/** The secrets that the other thread does not know yet. */
type Learnt = { learnt?: string[] };

serve((settings: MaskSettings | undefined) => {
  const masker = settings && new RunMasker(settings);
  const chain = new EventChain(masker);
  const out = new ByteWriter();
  return ({ state, learnt, ...batch }: ChainRequest): ChainedBatch => {
    masker?.hear(learnt);
    if (state) chain.state = state;
    out.clear();
    chain.link(batch, () => {
      out.ascii(BETWEEN_EVENTS);
      return out;
    });
    return { lines: out.view(), state: chain.state, learnt: masker?.news() };
  };
});
