// What the index keeps of one proof: enough to choose runs and to total them. All of it comes from verified events.

import { sha256 } from "#platform";
import type { Header } from "../../format/document.ts";
import { projectOfRun } from "../../format/project.ts";
import { timeOf } from "../../model/events.ts";
import { type Labels, labelsOf } from "../../model/labels.ts";
import { type RunView, readRun } from "../../model/reader.ts";
import { clip } from "../../model/text.ts";
import { FaultyProof, type Reading } from "../../store/cache/readings.ts";
import { verifyProofFile } from "../../store/verify.ts";
import type { IntactProof } from "../../verify/result.ts";
import { ItemReader } from "../stats/items.ts";
import { rowsForStats } from "../stats/sums.ts";
import { hasFailed } from "../timeline/entry.ts";
import { DeedReader, type Unseen } from "./deeds.ts";
import { marksOf } from "./label-marks.ts";
import { type SieveKey, SieveWriter } from "./sieve.ts";
import { addToSieve } from "./step-filter.ts";

export interface RunFacts {
  file: string;
  runId: string;
  /** The end of its `proof_hash`, which a copy shares. */
  hash: string;
  status: Header["status"];
  events: number;
  signer: string;
  agent: string;
  project: string;
  models: string[];
  /** The marks of its tags and metadata, if it has any. */
  labels?: string[];
  /** It may have others, which are withheld or too many to keep. */
  moreLabels?: true;
  /** The run's first and last times, in Unix milliseconds. */
  from: number;
  to: number;
  /** Something in it failed. */
  failed?: true;
  /** Only the counts above 0. */
  unseen: Partial<Unseen>;
  /** Stands for which events are withheld, if any are. */
  gaps?: string;
  sieve: SieveKey;
  /** Proofs with the same one get the same verdict, whatever is trusted. */
  standing: string;
}

const NAME_LENGTH = 100;
const MODELS_KEPT = 32;

const sieve = new SieveWriter();

export const intactKeyOf = ({ tag }: SieveKey): string => `intact ${tag}`;

/** Who signed is asked later, since trust changes. */
export async function readRunFacts(file: string): Promise<Reading<RunFacts>> {
  const [deeds, items, models] = [new DeedReader(), new ItemReader(), new Set<string>()];
  let [from, to] = [Infinity, -Infinity];
  let failed: true | undefined;
  let cwd: string | undefined;
  let labels: Labels = { tags: [], metadata: [] };
  const withheld: number[] = [];
  const view: RunView = (event) => {
    addToSieve(sieve, event, deeds.read(event));
    const time = timeOf(event);
    [from, to] = [Math.min(from, time), Math.max(to, time)];
    if (event.type === "run_started") [cwd, labels] = [event.cwd, labelsOf(event)];
    if (event.withheld) withheld.push(event.seq);
    if (hasFailed(event)) failed = true;
    if (event.type === "message" && event.model && models.size < MODELS_KEPT)
      models.add(clip(event.model, NAME_LENGTH));
  };
  sieve.clear();
  const { proof, errors } = await verifyProofFile(file, { signers: "any", trust: [] }, readRun(view, items.view));
  if (!proof) throw new FaultyProof(errors[0]!.message);
  const intact = { ...proof, outputs: null };
  // Two processes that read the same proof must name their rows alike.
  const { key, pages } = sieve.finish(sha256(JSON.stringify([file, intact, withheld])));
  const { header, commitments, identity } = proof;
  const marks = marksOf(labels);
  const head: RunFacts = {
    file,
    runId: clip(header.run_id, NAME_LENGTH),
    hash: commitments.proof_hash.slice(-32),
    status: header.status,
    events: commitments.event_count,
    signer: identity.signer.public_key,
    agent: clip(header.agent_id, NAME_LENGTH),
    project: clip(projectOfRun(header, cwd), NAME_LENGTH),
    models: [...models],
    labels: marks.length > 0 ? marks : undefined,
    moreLabels: withheld[0] === 1 || labels.cut,
    from,
    to,
    failed,
    unseen: Object.fromEntries(Object.entries(deeds.unseen(proof)).filter(([, count]) => count > 0)),
    gaps: withheld.length > 0 ? sha256(withheld.join()).slice(0, 32) : undefined,
    sieve: key,
    standing: standingOf(proof, key),
  };
  const totals = rowsForStats(head, items, proof);
  return { head, rows: [[intactKeyOf(key), intact], ...totals], pages };
}

/** With the signer, this is all that a verdict on an intact proof depends on. */
const standingOf = ({ header, withheld, anchors }: IntactProof, { tag }: SieveKey): string =>
  anchors?.length ? `${tag}` : `${header.status === "running"} ${withheld.events} ${withheld.outputs}`;
