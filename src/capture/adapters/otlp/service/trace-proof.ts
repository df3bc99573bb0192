// The proof of one trace, or of the part of it that came after an earlier proof.
import { logTime, OtlpSpan } from "../../../../agents/otlp/span.ts";
import { counted } from "../../../../lib/counted.ts";
import { tryParse } from "../../../../lib/json/json.ts";
import { BatchRecorder } from "../../../../seal/batch-recorder.ts";
import type { RecordingOptions, RunEnding } from "../../../../seal/recorder.ts";
import { sealedBefore } from "../../../../seal/recover.ts";
import type { Sealed } from "../../../../seal/seal.ts";
import { SpanFeed, SpanLabels } from "../span-feed.ts";
import type { Inbox, Part } from "./inbox.ts";
import { PLACE, placeOf, spansWithService } from "./pieces.ts";

/** A sender's clock may be this far ahead of ours. */
const CLOCK_SKEW_MS = 60_000;

/** What has to be known before the first event is recorded. `top` is the outermost span. */
type Outline = {
  labels: SpanLabels;
  start: number;
  end: number;
  top?: { place: number; end: number; service: string | undefined; failed: boolean; error: string | null };
};

/** There is no `sealed` if it has nothing to prove, or was sealed just before the receiver was killed. */
export type PartResult = { part: Part; after: Part["earlier"]; sealed?: Sealed };

export async function sealPart(inbox: Inbox, part: Part, options: RecordingOptions): Promise<PartResult> {
  const { runId, earlier } = part;
  const before = part.isRetry && (await sealedBefore(runId, options));
  if (before) {
    const status = before.header.status === "interrupted" ? "failed" : before.header.status;
    return { part, after: { status, proofHash: before.commitments.proof_hash } };
  }

  const outline = await outlineOf(inbox, part);
  const { service } = outline.top ?? {};
  const ending = endingOf(outline, part);
  const context = { capture: "logged", continues: earlier.proofHash } as const;
  const setup = { runId, context, project: service, backlog: true, sendsLater: true };
  const recorder = await BatchRecorder.start(options, setup);
  let sealed: Sealed | undefined;
  try {
    await recorder.recall(earlier.secrets);
    const feed = new SpanFeed(recorder, options.agentId ?? service, outline.labels.labels, logTime(outline.start));
    for await (const piece of inbox.piecesOf(part)) feed.push(piece);
    feed.end();
    // Most traces of a service tell of no agent. But a run that was sealed as running is owed its end.
    if (!feed.empty || (ending && earlier.proofHash && earlier.status === "running")) {
      for (const text of await gapsOf(inbox, part, outline, ending))
        recorder.record({ type: "unreadable", text, cause: "missing" }, ending?.at);
      const secrets = await recorder.storedSecrets();
      if (secrets) await inbox.keepSecrets(part, secrets);
      sealed = await feed.seal(ending);
    }
  } finally {
    await recorder.abandon({ keep: false });
  }
  return {
    part,
    after: { status: ending?.status ?? "running", proofHash: sealed?.proofHash ?? earlier.proofHash },
    sealed,
  };
}

async function outlineOf(inbox: Inbox, part: Part): Promise<Outline> {
  const outline: Outline = { labels: new SpanLabels(), start: 0, end: 0 };
  outline.labels.set("trace_id", part.trace);
  for await (const piece of inbox.piecesOf(part)) {
    for (const { json, service } of spansWithService(tryParse(piece)!)) {
      const [span, place, { top }] = [new OtlpSpan(json), placeOf(json), outline];
      outline.labels.add(span);
      if (span.start > 0) outline.start = Math.min(outline.start || span.start, span.start);
      outline.end = Math.max(outline.end, span.end);
      // Where a trace has several roots, one that ends well does not hide another's failure.
      const worse = top && place === PLACE.root ? Number(span.failed) - Number(top.failed) : 0;
      if (!top || (place - top.place || worse || span.end - top.end) > 0)
        outline.top = { place, end: span.end, service, failed: span.failed, error: span.error };
    }
  }
  return outline;
}

/** Undefined for a trace that has not been seen to end. */
function endingOf({ top, end }: Outline, { missing, earlier }: Part): RunEnding | undefined {
  const at = logTime(end);
  if (top?.place === PLACE.root || (top?.place === PLACE.entry && missing === 0))
    return top.failed ? { status: "failed", error: top.error ?? undefined, at } : { status: "completed", at };
  return earlier.status === "running" ? undefined : { status: earlier.status, at };
}

/** A running trace lacks its open spans as a matter of course. */
async function gapsOf(
  inbox: Inbox,
  { trace, missing }: Part,
  { start }: Outline,
  ending?: RunEnding,
): Promise<string[]> {
  return [
    ending &&
      missing > 0 &&
      `${counted(missing, "span")} that others name as their parent, or that could not be stored, had not come`,
    trace === "" && "these spans have no trace id, so they may be parts of several traces",
    (await inbox.hasLossSince(start / 1000 - CLOCK_SKEW_MS)) &&
      "a batch was too large, or could not be decoded, while this trace was under way, and may have held some of its spans",
  ].filter((text) => typeof text === "string");
}
