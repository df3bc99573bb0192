// All of a repository's statements, and the keys that its team trusts, for an audit.
import type { Clone } from "../git/clone.ts";
import { fetchStatements } from "../git/statement-refs.ts";
import { reasonOf, UsageError } from "../lib/errors.ts";
import type { StatementFile } from "../review/statements/published.ts";
import type { TrustEntry } from "../verify/trust.ts";
import { type PushTarget, shownAddress } from "./remote.ts";
import { fetchedStatements } from "./statement-files.ts";
import { defaultBranchOf, trustAt } from "./team-files.ts";

/** A remote that cannot be reached is an error: an old copy would lack the latest runs. */
export async function statementsOf(
  clone: Clone,
  remote: PushTarget,
  offline = false,
): Promise<{ files: StatementFile[]; teamTrust?: TrustEntry[] }> {
  if (!offline) {
    await fetchStatements(clone, remote.address, { withHead: true }).catch((error) => {
      throw new UsageError(
        `cannot fetch the statements of ${shownAddress(remote)} (${reasonOf(error)}). --offline goes by those last fetched`,
      );
    });
  }
  const base = await defaultBranchOf(clone, remote.address, { justFetched: !offline });
  return {
    files: await fetchedStatements(clone, [remote.address]),
    teamTrust: base ? await trustAt(clone, base) : undefined,
  };
}
