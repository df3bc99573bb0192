// A statement names its policy only by the hashes of its rules.
import { isDeepStrictEqual } from "node:util";
import type { Statement } from "../format/statement.ts";
import type { Clone } from "../git/clone.ts";
import { readText } from "../lib/files/read.ts";
import { type Policy, parsePolicy } from "../review/gate/policy.ts";
import { sessionRulesOf } from "../review/gate/session.ts";
import { POLICY_PATH, policyAt } from "./team-files.ts";

/** The named file if it has those rules, or else any version of the repository's policy that does. */
export async function policyOf(
  { rules }: Statement,
  clone: Clone | undefined,
  file: string | undefined,
): Promise<Policy | undefined> {
  const fitting = (policy: Policy | undefined): Policy | undefined =>
    policy && isDeepStrictEqual(sessionRulesOf(policy), rules) ? policy : undefined;
  if (file !== undefined) return fitting(parsePolicy(await readText(file), file));
  if (rules.length === 0) return {};
  const changes = (await clone?.git(["rev-list", "--all", "--full-history", "--", POLICY_PATH])) ?? "";
  for (const commit of changes.split("\n").filter(Boolean)) {
    const policy = fitting(await policyAt(clone!, commit));
    if (policy) return policy;
  }
  return undefined;
}
