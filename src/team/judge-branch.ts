// The gate on statements, as a clone runs it. The policy and the keys are the base's, which the change cannot alter.
import { isDeepStrictEqual } from "node:util";
import { Clone } from "../git/clone.ts";
import { fetchStatements } from "../git/statement-refs.ts";
import { reasonOf } from "../lib/errors.ts";
import { testsOf } from "../review/gate/checks.ts";
import { noted, type RuleFinding, refused, shortId, withRemedy } from "../review/gate/finding.ts";
import type { Policy } from "../review/gate/policy.ts";
import { type GatedRange, gateStatements, type StatementsResult } from "../review/gate/statements.ts";
import { Published } from "../review/statements/published.ts";
import { loadTrust } from "../store/verify.ts";
import type { VerifyOptions } from "../verify/verify.ts";
import { fetchedStatements } from "./statement-files.ts";
import { defaultBranchOf, faultsAfter, POLICY_PATH, policyAt, TRUST_PATH, trustAt } from "./team-files.ts";

export interface BranchRequest {
  /** Revisions. */
  base: string;
  tree?: string;
  exempt?: string[];
  /** A trust file to use in place of the base's. */
  trust?: string;
  /** Where else statements may be, such as a fork. */
  remote?: string[];
  offline?: boolean;
  policyFrom(ofBase: () => Promise<Policy | undefined>): Promise<Policy>;
  signersUnder(policy: Policy): VerifyOptions["signers"];
}

export async function judgeBranch(request: BranchRequest): Promise<StatementsResult> {
  const clone = await Clone.open();
  const [base, tip] = [await clone.commit(request.base), await clone.commit(request.tree ?? "HEAD")];
  const exempt = await Promise.all((request.exempt ?? []).map((name) => clone.commit(name)));
  const remarks: RuleFinding[] = [];
  function lacking(path: string, instead: string): undefined {
    remarks.push(noted("statements", `the base has no ${path}, so ${instead}`));
  }

  const policy = await request.policyFrom(
    async () => (await policyAt(clone, base)) ?? lacking(POLICY_PATH, "none of its rules applies"),
  );
  const signers = request.signersUnder(policy);
  if (signers === "any") remarks.push(noted("statements", "who signed them was not checked"));
  const ofTeam =
    request.trust === undefined
      ? ((await trustAt(clone, base)) ?? lacking(TRUST_PATH, "the keys that this machine trusts were used"))
      : undefined;
  const trust = ofTeam ?? (await loadTrust(request.trust));

  const own = await clone.remotes();
  const remotes = [...new Set([...own, ...(request.remote ?? [])])];
  for (const remote of request.offline ? [] : remotes)
    await fetchStatements(clone, remote).catch((error) => remarks.push(unreached(own.includes(remote), error)));

  const published = new Published(await fetchedStatements(clone, remotes), { trust, signers });
  const main = await clone.mainRemote();
  const isOtherBase = main !== undefined && (await defaultBranchOf(clone, main)) !== base;
  return adding(remarks, await gateBranch(clone, { base, tip, exempt, isOtherBase }, published, policy));
}

/** The gate on statements, which also keeps the files that it goes by readable. */
export async function gateBranch(
  clone: Clone,
  range: GatedRange,
  published: Published,
  policy: Policy,
): Promise<StatementsResult> {
  const faults = (await faultsAfter(clone, range)).map((fault) => refused("policy", fault));
  const result = await gateStatements(clone, range, published, policy);
  return adding(faults.length > 0 ? faults : await aboutNewRules(clone, range, policy), result);
}

/** Whoever tries a rule out on a branch would otherwise think that it does not work. */
async function aboutNewRules(clone: Clone, { base, tip }: GatedRange, applied: Policy): Promise<RuleFinding[]> {
  const text = await clone.textAt(tip, POLICY_PATH);
  if (text === undefined || text === (await clone.textAt(base, POLICY_PATH))) return [];
  const fork = (await clone.git(["merge-base", base, tip]).catch(() => base)).trim();
  const rulesOf = (policy: Policy = {}): Policy => ({ ...policy, tests: testsOf(policy) });
  const proposed = rulesOf(await policyAt(clone, tip));
  if ([applied, await policyAt(clone, fork)].some((other) => isDeepStrictEqual(rulesOf(other), proposed))) return [];
  const note = noted("policy", `this change edits ${POLICY_PATH}, and the new rules apply only once it is merged`);
  const trial = `runproof gate --base ${shortId(base)} --policy ${"../".repeat(clone.prefix.split("/").length - 1)}${POLICY_PATH}`;
  return [withRemedy(note, `To try them on this branch, run \`${trial}\``)];
}

function adding(more: RuleFinding[], result: StatementsResult): StatementsResult {
  const passed = result.passed && more.every(({ outcome }) => outcome !== "refused");
  return { ...result, passed, findings: [...result.findings, ...more] };
}

/** The team's remote may hold a finding that nobody else has. A fork's owner could withdraw its statements anyway. */
function unreached(isOwn: boolean, error: unknown): RuleFinding {
  const what = `a remote's statements could not be fetched (${reasonOf(error)})`;
  return isOwn
    ? refused("statements", `cannot be decided: ${what}. To go by those fetched before, add --offline`)
    : noted("statements", what);
}
