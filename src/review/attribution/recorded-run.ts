// One proof, as attribution and statements need it.
import { sha256 } from "#platform";
import { HASH_PREFIX } from "../../format/hashes.ts";
import type { StatedRun } from "../../format/statement.ts";
import { readRun } from "../../model/reader.ts";
import { Summarizer } from "../../model/summary.ts";
import { clip } from "../../model/text.ts";
import { Masker } from "../../seal/masking/masker.ts";
import type { EventListener } from "../../verify/event.ts";
import { type IntactProof, runAround } from "../../verify/result.ts";
import { recordersChecks } from "../gate/checks.ts";
import { Landmarks } from "../gate/landmarks.ts";
import { publicModelName } from "./call-models.ts";
import { CallReader, type CallsOfRun } from "./recorded-calls.ts";

/** What places a run among the others. */
export interface RunHead {
  /** The path of its proof. */
  file: string;
  runId: string;
  proofHash: string;
  /** The `proof_hash` of its session's previous run. */
  continues?: string;
  signer: string;
  agent: string;
  receipted: boolean;
  /** It may have been made up inside another run's shield. */
  inner?: true;
  /** The kernel contradicts its log. */
  contradicted?: true;
  /** Its proof was made with masking off. */
  unmasked?: boolean;
  cwd: string;
  /** The trees that its checks ran on. */
  checked: string[];
  /** In Unix milliseconds. */
  startedAt: number;
  endedAt: number;
  /** No call that changes a file was earlier. It is 0 if the log does not date one. */
  firstCallAt: number;
  /** A few of the files that it edited. */
  edited: string[];
}

export interface RecordedRun extends CallsOfRun {
  head: RunHead;
  /** All that may be made public of it. */
  stated: StatedRun;
}

export const hashOfCommand = (command: string): string => HASH_PREFIX + sha256(command);

const NAME_LENGTH = 100;
const EDITED_KEPT = 8;

/** Give `listen` to the verifier, and ask for the run once the proof has proved intact. */
export class RunReader {
  readonly #landmarks = new Landmarks();
  readonly #calls = new CallReader(this.#landmarks);
  readonly #summarizer = new Summarizer({ brief: true });
  readonly listen: EventListener = readRun(this.#landmarks.view, this.#calls.view, this.#summarizer.view);

  run(file: string, proof: IntactProof): RecordedRun {
    const { header, commitments, context, grade } = proof;
    const { models, counts, kernel } = this.#summarizer.summary(proof);
    const { calls, commands, failures, unreadable } = counts;
    const [runId, agent] = [header.run_id, header.agent_id].map((name) => clip(name, NAME_LENGTH)) as [string, string];
    const checks = recordersChecks(this.#landmarks, proof).map(
      ({ seq, command = "", exitCode = -1, tree, folder, strict }) => ({
        event: seq,
        command: hashOfCommand(context.unmasked ? new Masker({}).maskString(command).text : command),
        exit_code: exitCode,
        tree,
        at_top: folder === "",
        strict,
      }),
    );
    const inner = runAround(proof) ? true : undefined;
    const recorded = this.#calls.end();
    const dated = [...recorded.touches, ...[...recorded.edits.values()].flat()];
    return {
      ...recorded,
      head: {
        file,
        runId,
        proofHash: commitments.proof_hash,
        continues: context.continues,
        signer: proof.identity.signer.public_key,
        agent,
        inner,
        contradicted: kernel?.mismatches ? true : undefined,
        unmasked: context.unmasked,
        receipted: grade === "receipted",
        checked: checks.flatMap(({ tree }) => tree ?? []),
        cwd: this.#landmarks.root,
        startedAt: Date.parse(header.started_at),
        edited: [...recorded.edits.keys()].slice(0, EDITED_KEPT),
        firstCallAt: dated.reduce((first, { at = 0 }) => Math.min(first, at), Number.MAX_SAFE_INTEGER),
        endedAt: Date.parse(header.ended_at ?? "") || Date.now(),
      },
      stated: {
        run_id: runId,
        proof_hash: commitments.proof_hash,
        agent,
        models: models.map(publicModelName),
        grade,
        inner,
        started_at: header.started_at,
        ended_at: header.ended_at ?? undefined,
        counts: { events: commitments.event_count, calls, commands, failures, unreadable },
        checks,
      },
    };
  }
}
