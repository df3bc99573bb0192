// One proof, as attribution and statements need it.
import type { StatedRun } from "../../format/statement.ts";
import { readRun } from "../../model/reader.ts";
import { Masker } from "../../seal/masking/masker.ts";
import type { EventListener } from "../../verify/event.ts";
import type { IntactProof } from "../../verify/result.ts";
import { Landmarks } from "../gate/landmarks.ts";
import { CallReader, type CallsOfRun } from "./recorded-calls.ts";
import { StatedRunReader } from "./stated-run.ts";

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

const EDITED_KEPT = 8;

/** Give `listen` to the verifier, and ask for the run once the proof has proved intact. */
export class RunReader {
  readonly #landmarks = new Landmarks();
  readonly #calls = new CallReader(this.#landmarks);
  readonly #stated = new StatedRunReader();
  readonly listen: EventListener = readRun(this.#landmarks.view, this.#calls.view, this.#stated.view);

  run(file: string, proof: IntactProof): RecordedRun {
    const { header, commitments, context, grade } = proof;
    const { kernel } = this.#stated.summarizer.summary(proof);
    const mask = (command: string): string => new Masker({}).maskString(command).text;
    const stated = this.#stated.stated(proof, context.unmasked ? mask : undefined);
    const { run_id: runId, agent, inner, checks } = stated;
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
      stated,
    };
  }
}
