// What a team keeps in its repository: the policy and the trusted keys.
import type { Clone } from "../git/clone.ts";
import { fetchedHeadOf } from "../git/statement-refs.ts";
import type { Policy } from "../review/gate/policy.ts";
import { parseTrust, type TrustEntry } from "../verify/trust.ts";

export const POLICY_PATH = ".runproof/policy.yml";
export const TRUST_PATH = ".runproof/trusted-keys";

/** Each is undefined if the commit lacks its file. */
export async function policyAt(clone: Clone, commit: string): Promise<Policy | undefined> {
  const text = await clone.textAt(commit, POLICY_PATH);
  if (text === undefined) return undefined;
  return (await import("../review/gate/policy.ts")).parsePolicy(text, `${commit.slice(0, 12)}:${POLICY_PATH}`);
}

export async function trustAt(clone: Clone, commit: string): Promise<TrustEntry[] | undefined> {
  const text = await clone.textAt(commit, TRUST_PATH);
  return text === undefined ? undefined : parseTrust(text, `${commit.slice(0, 12)}:${TRUST_PATH}`);
}

/** The tip of a remote's default branch, as last fetched. Undefined while the remote is empty. */
export async function defaultBranchOf(
  clone: Clone,
  remote: string,
  { justFetched = false } = {},
): Promise<string | undefined> {
  const tracking = ["HEAD", "main", "master"].map((branch) => `refs/remotes/${remote}/${branch}`);
  const names = justFetched ? [fetchedHeadOf(remote), ...tracking] : [...tracking, fetchedHeadOf(remote)];
  return (await Promise.all(names.map((name) => clone.find(name)))).find(Boolean);
}

/** The remote that `git push` would use. */
export async function pushRemoteOf(clone: Clone): Promise<string | undefined> {
  const branch = await clone.branch();
  const names = [`branch.${branch}.pushremote`, "remote.pushdefault", `branch.${branch}.remote`];
  const chosen = (await Promise.all(names.map((name) => clone.setting(name)))).find((name) => name && name !== ".");
  const remotes = await clone.remotes();
  return chosen ?? (remotes.includes("origin") ? "origin" : remotes[0]);
}
