// Which runs a question is about.
import type { Period } from "../../lib/period.ts";
import type { SignedBy } from "../../verify/result.ts";
import { matchesWildcards } from "../gate/command-patterns.ts";
import { type LabelQuery, marksWanted } from "./label-marks.ts";
import type { StoredRun } from "./stored-runs.ts";

/** A run must fit one name of each list that is given, in any case. `*` stands for anything. */
export interface RunQuery extends Period, LabelQuery {
  agent?: string[];
  project?: string[];
  /** Any part of a model's name. */
  model?: string[];
  /** A key, the start of its fingerprint, or whole words of the reader's name for it. */
  signer?: string[];
}

const fits = (pattern: string, name: string): boolean => matchesWildcards(pattern.toLowerCase(), name.toLowerCase());

/** `claude` is `claude-code`, but the project `api` is not `api-docs`. */
const isAgent = (wanted: string, agent: string): boolean => fits(wanted, agent) || fits(`${wanted}-*`, agent);

export const isModel = (wanted: string, model: string): boolean => fits(`*${wanted}*`, model);

const spaced = (name: string): string => ` ${name.replace(/[^\p{L}\p{N}*]+/gu, " ").trim()} `;

/** `ann` is `Ann Lee`, but not `Joanna`. */
export const isNamed = (wanted: string, name: string): boolean =>
  name !== "" && fits(`*${spaced(wanted)}*`, spaced(name));

const isSigner = (wanted: string, { publicKey, fingerprint, name }: SignedBy): boolean =>
  fits(wanted, publicKey) || (wanted.length >= 4 && fits(`${wanted}*`, fingerprint)) || isNamed(wanted, name ?? "");

/** The `undecided` runs fit all but the tags and metadata that are asked for, and do not show all of theirs. */
export function choose(runs: StoredRun[], query: RunQuery): { chosen: StoredRun[]; undecided: StoredRun[] } {
  const wanted = marksWanted(query);
  const isLabelled = ({ labels = [] }: StoredRun) => wanted.every((any) => any.some((mark) => labels.includes(mark)));
  const fitting = runs.filter((run) => fitsQuery(run, query));
  return { chosen: fitting.filter(isLabelled), undecided: fitting.filter((run) => run.moreLabels && !isLabelled(run)) };
}

function fitsQuery(run: StoredRun, query: RunQuery): boolean {
  const { agent, project, model, signer, since = -Infinity, until = Infinity } = query;
  return (
    run.to >= since &&
    run.from < until &&
    (!agent || agent.some((wanted) => isAgent(wanted, run.agent))) &&
    (!project || project.some((wanted) => fits(wanted, run.project))) &&
    (!model || model.some((wanted) => run.models.some((one) => isModel(wanted, one)))) &&
    (!signer || signer.some((wanted) => isSigner(wanted, run.signedBy)))
  );
}
