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

export interface PushTarget {
  /** The remote's name, or else its address. */
  name: string;
  /** What git is told to reach: the name, unless pushes go elsewhere than fetches do. */
  address: string;
}

/** `given` is a name or an address. Git runs a hook once for each address that it pushes to, and says which. */
export async function targetOf(clone: Clone, given: string, pushedTo?: string): Promise<PushTarget> {
  for (const name of await clone.remotes()) {
    const urls = await clone.settings(`remote.${name}.url`);
    const pushUrls = await clone.settings(`remote.${name}.pushurl`);
    const targets = pushUrls.length > 0 ? pushUrls : urls;
    if (name !== given && !targets.includes(given)) continue;
    const address = name !== given ? given : targets.length > 1 ? (pushedTo ?? targets[0]!) : targets[0]!;
    if (address === urls[0] && targets.length === 1) return { name, address: name };
    return { name, address };
  }
  return { name: given, address: given };
}

/** An address may hold a password. */
export const shownAddress = ({ address }: PushTarget): string => address.replace(/(?<=:\/\/)[^/]*@/, "");

/** What advice must give as `--remote`. */
export const unusualRemote = (to: PushTarget): string | undefined =>
  to.address === "origin" ? undefined : shownAddress(to);

export interface Remote extends PushTarget {
  /** Why it could not be reached. All else is then as it was last fetched. */
  fault?: string;
  /** The tip of its default branch, and of the branch whose gate is meant. The policy and the keys are the latter's. */
  main: string | undefined;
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

interface Opening {
  /** A revision to go by in place of the default branch. */
  base?: string;
  /** Until the default branch has a policy, that of this commit stands in for it. */
  tip?: string;
  offline?: boolean;
  /** Other remotes, whose statements count as last fetched. */
  others?: string[];
}

export async function openRemote(clone: Clone, destination: PushTarget, opening: Opening = {}): Promise<Remote> {
  const { address } = destination;
  const { tip, offline, others = [] } = opening;
  const fetching = offline ? undefined : fetchStatements(clone, address, { withHead: true });
  const fault = await fetching?.then(() => undefined, reasonOf);
  const [main, unsent, files] = await Promise.all([
    baseOf(clone, destination, !offline && fault === undefined),
    Unsent.of(clone, address),
    fetchedStatements(clone, [address, ...others]),
  ]);
  const base = opening.base === undefined ? main : await clone.commit(opening.base);
  const teamTrust = base === undefined ? undefined : await trustAt(clone, base);
  const trust = teamTrust ?? (await loadTrust());
  const policy = (base && (await policyAt(clone, base))) || (tip && (await policyAt(clone, tip))) || {};
  const published = new Published([...files, ...unsent.files()], { trust });
  return { ...destination, fault, main, base, policy, teamTrust, trust, published, unsent };
}

/** A fork's default branch lags behind that of `upstream`, by which its pull requests are judged. */
async function baseOf(clone: Clone, { name, address }: PushTarget, justFetched: boolean): Promise<string | undefined> {
  const own = await defaultBranchOf(clone, address, { justFetched });
  const isFork = name !== "upstream" && (await clone.remotes()).includes("upstream");
  const upstream = isFork ? await defaultBranchOf(clone, "upstream") : undefined;
  if (!own || !upstream) return own;
  return (await clone.git(["rev-list", "-1", own, `^${upstream}`])) === "" ? upstream : own;
}

/** `unlisted` is a key that the team's file or the policy's `signers` lacks, and `no keys` that there is no such file. */
export type Standing = "trusted" | "unlisted" | "retired" | "revoked" | "no keys";

export function standingOf(key: string, { teamTrust, policy }: Pick<Remote, "teamTrust" | "policy">): Standing {
  if (teamTrust === undefined) return "no keys";
  const roles = teamTrust.filter((entry) => entry.key === key).map(({ role }) => role);
  const barred = (["revoked", "retired"] as const).find((role) => roles.includes(role));
  return barred ?? ((policy.signers?.includes(key) ?? roles.includes("signer")) ? "trusted" : "unlisted");
}
