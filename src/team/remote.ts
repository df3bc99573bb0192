// A remote as a command finds it: its default branch, that branch's policy and keys, and its statements.
import type { Clone } from "../git/clone.ts";
import { fetchStatements } from "../git/statement-refs.ts";
import { reasonOf } from "../lib/errors.ts";
import type { Policy } from "../review/gate/policy.ts";
import { Published } from "../review/statements/published.ts";
import { loadTrust } from "../store/verify.ts";
import type { TrustEntry } from "../verify/trust.ts";
import { fetchedStatements, Unsent } from "./statement-files.ts";
import { defaultBranchOf, policyAt, trustAt } from "./team-files.ts";

export interface Remote {
  /** Its name, or its address. */
  name: string;
  /** Why it could not be reached. All else is then as it was last fetched. */
  fault?: string;
  /** The tip of its default branch. */
  base: string | undefined;
  policy: Policy;
  /** Undefined while its default branch has no trusted keys. */
  teamTrust: TrustEntry[] | undefined;
  /** The team's keys, or else this machine's. */
  trust: readonly TrustEntry[];
  /** Its statements, and those that wait to be sent to it. */
  published: Published;
  unsent: Unsent;
}

/** Until the default branch has a policy, that of the commit `tip` stands in for it. */
export async function openRemote(clone: Clone, name: string, tip: string | undefined): Promise<Remote> {
  const fault = await fetchStatements(clone, name, { withHead: true }).then(() => undefined, reasonOf);
  const [base, unsent, files] = await Promise.all([
    defaultBranchOf(clone, name, { justFetched: fault === undefined }),
    Unsent.of(clone, name),
    fetchedStatements(clone, [name]),
  ]);
  const teamTrust = base === undefined ? undefined : await trustAt(clone, base);
  const trust = teamTrust ?? (await loadTrust());
  const policy = (base && (await policyAt(clone, base))) || (tip && (await policyAt(clone, tip))) || {};
  const published = new Published([...files, ...unsent.files()], { trust });
  return { name, fault, base, policy, teamTrust, trust, published, unsent };
}
