// All that a clone knows of who wrote its lines: this machine's proofs, and the trusted statements.
import type { Clone } from "../git/clone.ts";
import { fetchStatements } from "../git/statement-refs.ts";
import { reasonOf } from "../lib/errors.ts";
import type { Evidence } from "../review/attribution/evidence.ts";
import { type RecordedEvidence, together } from "../review/attribution/recorded-evidence.ts";
import { Published } from "../review/statements/published.ts";
import { statedEvidence } from "../review/statements/stated-evidence.ts";
import { loadTrust } from "../store/verify.ts";
import { type LocalRuns, openLocalRuns } from "./local-runs.ts";
import { fetchedStatements } from "./statement-files.ts";
import { defaultBranchOf, trustAt } from "./team-files.ts";

export interface Known {
  evidence: Evidence;
  recorded: RecordedEvidence;
  local: LocalRuns;
  published: Published;
}

/** It seals what is new in the local logs first. */
export async function openEvidence(clone: Clone, warn: (message: string) => void): Promise<Known> {
  const [local, published] = await Promise.all([openLocalRuns(clone, warn), openPublished(clone, warn)]);
  const recorded = local.evidence();
  return { evidence: together(recorded, statedEvidence(published)), recorded, local, published };
}

/** The keys are this machine's and the default branch's. Those of the branch that is checked out are anyone's to add. */
async function openPublished(clone: Clone, warn: (message: string) => void): Promise<Published> {
  const remotes = await clone.remotes();
  for (const remote of remotes)
    await fetchStatements(clone, remote).catch((error) =>
      warn(`the statements of ${remote} were not fetched (${reasonOf(error)})`),
    );
  const main = ["upstream", "origin", ...remotes].find((name) => remotes.includes(name));
  const base = (main && (await defaultBranchOf(clone, main))) || (await clone.find("HEAD"));
  const trust = [...(await loadTrust()), ...((base && (await trustAt(clone, base))) || [])];
  return new Published(await fetchedStatements(clone, remotes), { trust });
}
