// A recorder can be killed after its events are safe, in a journal or a proof, and before it has noted how far it
// read. The proofs themselves then say which events not to seal again.

import { existsSync } from "node:fs";
import { idOf } from "../../agents/fields.ts";
import type { CallId } from "../../format/events.ts";
import { RunProofError } from "../../lib/errors.ts";
import { lock } from "../../lib/files/lock.ts";
import { journalPath } from "../../seal/journal.ts";
import { recoverJournals } from "../../seal/recover.ts";
import { ownProof } from "../../store/find-proof.ts";
import { signingKey } from "../../store/own-key.ts";
import { hasRecordersName, isNamedFor, recordedIn, storeAt, storeOf } from "../../store/store.ts";
import { orphaned } from "../logs/pairing.ts";
import type { LogEvent } from "../logs/session-events.ts";
import type { Begun } from "./stretches.ts";

/** A shared folder's clock may differ from this machine's. */
const CLOCK_SLACK_MS = 600_000;

const markOf = (type: string, call_id?: CallId, role?: string, log_time?: string): string =>
  JSON.stringify([type, call_id, role, log_time]);

export class SealedEvents {
  /** The `proof_hash` of the last of those proofs. */
  proofHash: string | undefined;
  readonly paths: string[] = [];
  readonly #counts = new Map<string, number>();
  readonly #openCalls = new Set<CallId>();

  static async of(runs: Begun[], warn: (message: string) => void = process.emitWarning): Promise<SealedEvents> {
    const sealed = new SealedEvents();
    await recoverJournals(warn);
    for (const run of runs) {
      await awaitRecovery(run);
      await sealed.#add(run);
    }
    return sealed;
  }

  /** The event, unless a proof holds it. A result whose call is in such a proof has no call in this one. */
  sift(event: LogEvent): LogEvent | undefined {
    const { call_id, role, log_time } = event as { call_id?: CallId; role?: string; log_time?: string };
    const mark = markOf(event.type, call_id, role, log_time);
    const left = this.#counts.get(mark) ?? 0;
    const answersSealedCall = event.type === "tool_result" && this.#openCalls.delete(event.call_id);
    if (left === 0) return answersSealedCall ? orphaned(event) : event;
    this.#counts.set(mark, left - 1);
    if (event.type === "tool_called") this.#openCalls.add(event.call_id);
    return undefined;
  }

  async #add({ runId, at, folder }: Begun): Promise<void> {
    const key = await signingKey();
    const mayBeRenamed = async (path: string): Promise<boolean> =>
      !hasRecordersName(path) && ((await storeOf({ file: path }).stat(path))?.mtimeMs ?? 0) >= at - CLOCK_SLACK_MS;
    for (const path of new Set([...(await recordedIn(storeAt())), ...(await recordedIn(storeAt(folder)))])) {
      // Either may point to the proof: its name if the clock was set back, and its date if it was renamed.
      if (!isNamedFor(runId, path) && !(await mayBeRenamed(path))) continue;
      const marks: string[] = [];
      const proof = await ownProof(path, key, { runId, allowRunning: true, allowWithheld: true }, ({ type, json }) => {
        marks.push(markOf(type, idOf(json.get("call_id")), json.get("role").string(), json.get("log_time").string()));
      });
      if (!proof) continue;
      for (const mark of marks) this.#counts.set(mark, (this.#counts.get(mark) ?? 0) + 1);
      this.proofHash = proof.commitments.proof_hash;
      this.paths.push(path);
      return;
    }
  }
}

async function awaitRecovery({ runId }: Begun): Promise<void> {
  const journal = journalPath(runId);
  if (!existsSync(journal)) return;
  const held = await lock(journal);
  if (!held) throw new RunProofError(`another process is sealing ${journal}; try again when it has finished`);
  held.release();
}
