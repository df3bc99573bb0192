// The policy's rules on calls, and the view that feeds them.
import type { RunView } from "../../model/reader.ts";
import { Activity } from "./activity.ts";
import { commandsRule, limitsRule, type PolicyRule, toolsRule, vouchedBy } from "./conduct.ts";
import type { Placer } from "./folders.ts";
import type { Landmarks } from "./landmarks.ts";
import { pathsRule } from "./paths.ts";
import type { Policy } from "./policy.ts";

export type CallRules = { rules: PolicyRule[]; view: RunView };

/** The landmarks must be given each event first. */
export function makeCallRules(policy: Policy, landmarks: Landmarks, place?: Placer): CallRules {
  const rules = [
    policy.tools && toolsRule(policy.tools),
    policy.commands && commandsRule(policy.commands),
    policy.reads && pathsRule("reads", policy.reads, landmarks, place),
    policy.limits && limitsRule(policy.limits),
    policy.changes && pathsRule("changes", policy.changes, landmarks, place),
  ].filter((rule) => rule !== undefined);
  return { rules, view: new Activity(landmarks, rules, vouchedBy(policy)).view };
}
