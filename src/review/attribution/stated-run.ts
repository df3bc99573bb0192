// All that may be made public of one run. The page works it out too, so nothing here may use Node.
import { sha256 } from "#platform";
import { HASH_PREFIX } from "../../format/hashes.ts";
import type { StatedRun } from "../../format/statement.ts";
import type { RunView } from "../../model/reader.ts";
import { Summarizer } from "../../model/summary.ts";
import { clip } from "../../model/text.ts";
import { type IntactProof, runAround } from "../../verify/result.ts";
import { type CheckFacts, checkFactsOf, recordersChecks } from "../gate/checks.ts";
import { publicModelName } from "./call-models.ts";

export const hashOfCommand = (command: string): string => HASH_PREFIX + sha256(command);

const NAME_LENGTH = 100;

export class StatedRunReader {
  readonly summarizer = new Summarizer({ brief: true });
  readonly #recorders = { checks: [] as CheckFacts[], hasSources: false };

  readonly view: RunView = (event) => {
    this.summarizer.view(event);
    if (event.type === "run_ended") this.#recorders.hasSources = event.fromLog;
    else if (event.type === "check") this.#recorders.checks.push(checkFactsOf(event));
  };

  /** `mask` is for the commands of a proof that was made with masking off. */
  stated(proof: IntactProof, mask = (command: string) => command): StatedRun {
    const { header, commitments, grade } = proof;
    const { models, counts } = this.summarizer.summary(proof);
    const { calls, commands, failures, unreadable } = counts;
    return {
      run_id: clip(header.run_id, NAME_LENGTH),
      proof_hash: commitments.proof_hash,
      agent: clip(header.agent_id, NAME_LENGTH),
      models: models.map(publicModelName),
      grade,
      inner: runAround(proof) ? true : undefined,
      started_at: header.started_at,
      ended_at: header.ended_at ?? undefined,
      counts: { events: commitments.event_count, calls, commands, failures, unreadable },
      checks: recordersChecks(this.#recorders, proof).map(
        ({ seq, command = "", exitCode = -1, tree, folder, strict }) => ({
          event: seq,
          command: hashOfCommand(mask(command)),
          exit_code: exitCode,
          tree,
          at_top: folder === "",
          strict,
        }),
      ),
    };
  }
}
