// Words that the terminal and a bundle's page share.
import type { Manifest } from "../format/statement.ts";
import { joined } from "../model/text.ts";
import type { AuditedRun } from "./audit.ts";
import type { Evidence } from "./evidence.ts";

export function describeCoverage(runs: AuditedRun[]): string {
  const count = (fits: (run: AuditedRun) => unknown): number => runs.filter(fits).length;
  const [proved, explained, running] = [
    count(({ proof }) => proof),
    count(({ explanation }) => explanation),
    count(({ state }) => state === "running"),
  ];
  const missing = count(({ proof, explanation, state }) => !proof && !explanation && state !== "running");
  return joined(
    ", ",
    `${proved} with a proof`,
    explained > 0 && `${explained} explained`,
    running > 0 && `${running} probably still running`,
    missing > 0 && `${missing} with no proof`,
  );
}

export function describePeriod({ since, until }: Pick<Manifest, "since" | "until">): string {
  if (since && until) return `from ${since} to before ${until}`;
  return since ? `from ${since} on` : until ? `before ${until}` : "all time";
}

/** What even a verified bundle leaves to its signer's word. */
export const limitOf = ({ log }: Evidence["about"]): string =>
  log
    ? `It cannot show a run that was never reported to the ledger, or one that the ledger heard of ${log.lastEntryAt ? `after its last entry here, of ${log.lastEntryAt}` : "later"}.`
    : "With no ledger, it cannot show that these are all the runs. A run that no statement names is not here, the " +
      "times are the signers' own, and only this bundle's signer says that no statement was left out or withdrawn.";
