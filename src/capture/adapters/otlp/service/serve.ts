// The receiver as a service: each trace becomes its own proof.
import { checkDestination } from "../../../../seal/proof-file.ts";
import { newId } from "../../../../seal/random.ts";
import { recoverJournals } from "../../../../seal/recover.ts";
import { placementOf } from "../../../../store/sending/placement.ts";
import { keepSending, type Sending, sendAndTell } from "../../../../store/sending/send.ts";
import type { Fault } from "../../../process/child.ts";
import { checkListening, type ListenOptions, listen, nothingIn } from "../listen.ts";
import { type ProofSettings, Sealer, type SealerOptions } from "./sealer.ts";

interface ServeOptions extends ListenOptions, SealerOptions {
  onSent(sending: Sending): void;
}

/** Receives spans until the command ends or, with no command, until a signal comes. Resolves to what went wrong. */
export async function serveTraces(settings: ProofSettings, options: ServeOptions): Promise<Fault[]> {
  const { command, warn, onSent } = options;
  checkListening(options);
  checkDestination(await placementOf(settings.out));
  await recoverJournals(warn);
  let [spans, proofs] = [0, 0];
  const sealer = await Sealer.start(settings, {
    ...options,
    onSealed(sealed, traceId) {
      proofs++;
      options.onSealed(sealed, traceId);
    },
  });
  const stop = new AbortController();
  const working = Promise.all([
    Sealer.recover(options),
    sealer.keepSealing(stop.signal),
    keepSending(stop.signal, { warn, onSent }),
  ]);
  let finishing: Promise<Fault[]> | undefined;
  async function finish(faults: Fault[]): Promise<Fault[]> {
    stop.abort();
    await working;
    if ((await sealer.close()) > 0) faults.push({ exitCode: 1, reason: "some spans are in no proof yet" });
    else if (command && proofs === 0) faults.push({ exitCode: 1, reason: nothingIn(spans) });
    for (const last of await sendAndTell({ warn, hurried: true })) if (last.sent > 0) onSent(last);
    return faults;
  }

  try {
    return await listen(options, {
      runId: newId("run"),
      async add(batch) {
        const added = await sealer.add(batch);
        spans += added;
      },
      spans: () => spans,
      lost: () => sealer.noteLoss(),
      // A service that has run for weeks does not fail, at its end, for a batch that it told of at the time.
      finish: (faults, refusal) => (finishing = finish(command && refusal ? [...faults, refusal] : faults)),
    });
  } finally {
    if (!finishing) await finish([]);
  }
}
