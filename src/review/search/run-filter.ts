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
