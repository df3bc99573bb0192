// Which runs a question is about.
import type { Period } from "../../lib/period.ts";
import type { SignedBy } from "../../verify/result.ts";
import { matchesWildcards } from "../gate/command-patterns.ts";
import type { RunFacts } from "./run-facts.ts";

/** A run must fit one name of each list that is given, in any case. `*` stands for anything. */
export interface RunQuery extends Period {
  agent?: string[];
  project?: string[];
  /** Any part of a model's name. */
  model?: string[];
  /** A key, the start of its fingerprint, or any part of the reader's name for it. */
  signer?: string[];
}

const fits = (pattern: string, name: string): boolean => matchesWildcards(pattern.toLowerCase(), name.toLowerCase());

/** `claude` is `claude-code`, but the project `api` is not `api-docs`. */
const isAgent = (wanted: string, agent: string): boolean => fits(wanted, agent) || fits(`${wanted}-*`, agent);

export const isModel = (wanted: string, model: string): boolean => fits(`*${wanted}*`, model);

const isSigner = (wanted: string, { publicKey, fingerprint, name }: SignedBy): boolean =>
  fits(wanted, publicKey) ||
  (wanted.length >= 4 && fits(`${wanted}*`, fingerprint)) ||
  (name !== undefined && fits(`*${wanted}*`, name));

export function isChosen(run: RunFacts, signedBy: SignedBy, query: RunQuery): boolean {
  const { agent, project, model, signer, since = -Infinity, until = Infinity } = query;
  return (
    run.to >= since &&
    run.from < until &&
    (!agent || agent.some((wanted) => isAgent(wanted, run.agent))) &&
    (!project || project.some((wanted) => fits(wanted, run.project))) &&
    (!model || model.some((wanted) => run.models.some((one) => isModel(wanted, one)))) &&
    (!signer || signer.some((wanted) => isSigner(wanted, signedBy)))
  );
}
