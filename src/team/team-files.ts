// What a team keeps in its repository: the policy and the trusted keys.
import type { Clone } from "../git/clone.ts";
import { fetchedHeadOf } from "../git/statement-refs.ts";
import { reasonOf } from "../lib/errors.ts";
import type { Policy } from "../review/gate/policy.ts";
import { parseTrust, type TrustEntry } from "../verify/trust.ts";

export const POLICY_PATH = ".runproof/policy.yml";
export const TRUST_PATH = ".runproof/trusted-keys";

type Parser<T> = (text: string, name: string) => T;

/** The parser of policies is slow to load, so it waits until there is one. */
const policyParser = async (): Promise<Parser<Policy>> => (await import("../review/gate/policy.ts")).parsePolicy;

function faultIn(text: string, name: string, parse: Parser<unknown>): string | undefined {
  try {
    parse(text, name);
    return undefined;
  } catch (error) {
    return reasonOf(error);
  }
}

async function lastReadable(clone: Clone, commit: string, path: string, parse: Parser<unknown>) {
  const versions = await clone.git(["rev-list", "--first-parent", commit, "--", path]);
  for (const version of versions.split("\n").filter(Boolean)) {
    const text = await clone.textAt(version, path);
    if (text !== undefined && !faultIn(text, path, parse)) return text;
  }
  return undefined;
}

/** Undefined if the commit lacks the file. While it is broken, its last readable version stands, to judge the fix. */
export async function policyTextAt(clone: Clone, commit: string, path = POLICY_PATH): Promise<string | undefined> {
  const text = await clone.textAt(commit, path);
  if (text === undefined || !faultIn(text, path, await policyParser())) return text;
  return (await lastReadable(clone, commit, path, await policyParser())) ?? "statements: required";
}

/** The same for the keys. One that the broken version retires or revokes stays so. */
export async function trustTextAt(clone: Clone, commit: string, path = TRUST_PATH): Promise<string | undefined> {
  const text = await clone.textAt(commit, path);
  if (text === undefined || !faultIn(text, path, parseTrust)) return text;
  const lines = text.split("\n").filter((line) => !faultIn(line, path, parseTrust));
  const earlier = await lastReadable(clone, commit, path, parseTrust);
  const bars = (line: string): boolean => parseTrust(line).some(({ role }) => role === "revoked" || role === "retired");
  return (earlier === undefined ? lines : [earlier, ...lines.filter(bars)]).join("\n");
}

export async function policyAt(clone: Clone, commit: string): Promise<Policy | undefined> {
  const text = await policyTextAt(clone, commit);
  return text === undefined ? undefined : (await policyParser())(text, POLICY_PATH);
}

export async function trustAt(clone: Clone, commit: string): Promise<TrustEntry[] | undefined> {
  const text = await trustTextAt(clone, commit);
  return text === undefined ? undefined : parseTrust(text);
}

/** Why the policy or the keys could not be read once the tip is merged into the base. */
export async function faultsAfter(
  clone: Clone,
  { base, tip }: { base: string; tip: string },
  { policy = POLICY_PATH, trust = TRUST_PATH } = {},
): Promise<string[]> {
  const faults: string[] = [];
  for (const path of [policy, trust].filter(Boolean)) {
    const [ofBase, ofTip] = [await clone.textAt(base, path), await clone.textAt(tip, path)];
    if (ofBase === undefined && ofTip === undefined) continue;
    const parse = path === policy ? await policyParser() : parseTrust;
    const [before, after] = [ofBase, ofTip].map((text) =>
      text === undefined ? undefined : faultIn(text, path, parse),
    );
    if (!before && !after) continue;
    const fork = (await clone.git(["merge-base", base, tip]).catch(() => base)).trim();
    const isChanged = ofTip !== (await clone.textAt(fork, path));
    if (isChanged && after) faults.push(`this change leaves a file that cannot be read: ${after}`);
    else if (before && !isChanged) faults.push(`only a change that mends this file of the base can pass: ${before}`);
    else if (before && clone.isShallow)
      faults.push(
        `the base's ${path} is broken, and this clone may lack its last readable version. Run: git fetch --unshallow`,
      );
  }
  return faults;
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
