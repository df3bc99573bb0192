// The receiver of one run: all the spans that come, in however many traces, become one proof.
import type { RecordingOptions } from "../../../seal/recorder.ts";
import { recoverJournals } from "../../../seal/recover.ts";
import { endingWith } from "../../process/child.ts";
import type { AgentRun } from "../../run/run-agent.ts";
import { checkListening, type ListenOptions, listen, nothingIn } from "./listen.ts";
import { SpanRun } from "./span-run.ts";

export async function receiveSpans(recording: RecordingOptions, options: ListenOptions): Promise<AgentRun> {
  checkListening(options);
  await recoverJournals(options.warn, recording.signer);
  const run = await SpanRun.start(options.command, recording);
  let isSealing = false;
  try {
    return await listen(options, {
      runId: run.recorder.runId,
      recorder: run.recorder,
      add: (batch) => run.add(batch),
      spans: () => run.spans,
      async finish(faults, refusal) {
        isSealing = true;
        if (refusal) faults.push(refusal);
        if (run.empty) faults.push({ exitCode: 1, reason: nothingIn(run.spans) });
        const sealed = await run.seal(endingWith(faults));
        return { ...sealed, exitCode: faults[0]?.exitCode ?? 0, errors: faults.map(({ reason }) => reason) };
      },
    });
  } finally {
    if (!isSealing) await run.abandon();
  }
}
