// A whole session, held against a policy. Its runs are read as one, since a call may begin in one and end in the next.
import { sha256 } from "#platform";
import { HASH_PREFIX } from "../../format/hashes.ts";
import type { StatedFinding, Statement } from "../../format/statement.ts";
import { RunProofError } from "../../lib/errors.ts";
import { canonicalText } from "../../lib/json/canonical.ts";
import { readRun } from "../../model/reader.ts";
import { runAround } from "../../verify/result.ts";
import { changedBy } from "./code.ts";
import { CALL_RULES, callRulesOf, type FileVerifier, requirements } from "./examination.ts";
import { type RuleFinding, refused } from "./finding.ts";
import type { Placer } from "./folders.ts";
import { Landmarks } from "./landmarks.ts";
import type { Policy } from "./policy.ts";

const RUN_RULES = ["grade", "isolated", "ledger", "shielded", "status", "timestamp", "traced"] as const;

/** Its message quotes the proof, so it is private. */
export type SessionFinding = StatedFinding & { message: string };

/** The rules that only the holder of the proofs can apply. `log` is that every line of the log could be read. */
export function sessionRulesOf(policy: Policy): Statement["rules"] {
  const rules: [string, unknown][] = [...CALL_RULES, ...RUN_RULES].flatMap((rule) => {
    // Naming a tool as allowed also vouches for it under these rules.
    const vouched = /^(changes|commands|reads)$/.test(rule) ? policy.tools?.allow?.toSorted() : undefined;
    return policy[rule] ? [[rule, { rule: inOneOrder(rule, policy[rule]), vouched }]] : [];
  });
  if (needsWholeLog(policy)) rules.push(["log", true]);
  return rules.map(([rule, value]) => ({
    rule,
    hash: HASH_PREFIX + sha256(canonicalText(JSON.parse(JSON.stringify(value)))),
  }));
}

const needsWholeLog = (policy: Policy): boolean => Boolean(policy.traced) || CALL_RULES.some((rule) => policy[rule]);

/** The order of a list means nothing, unless a `!` in it takes back part of an earlier path. */
function inOneOrder(rule: string, value: unknown): unknown {
  if (typeof value !== "object" || rule === "limits" || rule === "ledger") return value;
  const lists = Object.entries(value as Record<string, string[]>);
  return Object.fromEntries(
    lists.map(([name, list]) => [name, list.some((one) => one.startsWith("!")) ? list : list.toSorted()]),
  );
}

/** What a session's proofs, in order, break of the policy. */
export async function judgeSession(
  files: string[],
  policy: Policy,
  verify: FileVerifier,
  place?: Placer,
): Promise<SessionFinding[]> {
  const landmarks = new Landmarks();
  const { rules, view } = await callRulesOf(policy, landmarks, place);
  const listen = readRun(landmarks.view, view);
  /** Events are numbered through the whole session here. */
  const runs: { runId: string; earlier: number }[] = [];
  const findings: RuleFinding[] = [];
  const changed: string[] = [];
  let status: RuleFinding | undefined;
  for (const [at, file] of files.entries()) {
    const earlier = landmarks.lastSeq;
    const { verdict, proof, errors, anchors = [] } = await verify(file, listen);
    if (verdict === "failed" || !proof) throw new RunProofError(`${file} fails verification: ${errors[0]!.message}`);
    runs.push({ runId: proof.header.run_id, earlier });
    const ofRun = [...requirements({ ...policy, signers: undefined }, proof, anchors)];
    if (at === 0 && proof.context.continues && rules.length > 0)
      ofRun.push(refused("log", "cannot be decided: the start of its session is in no proof here"));
    findings.push(...ofRun.map((finding) => ({ ...finding, events: [earlier + 1] })));
    // A later run mends an earlier one's failure, unless the agent may have made it up.
    if (policy.status && proof.header.status !== policy.status)
      status = refused("status", `the run's status is ${proof.header.status}`, earlier + 1);
    else if (!runAround(proof)) status = undefined;
    // Where git's view cannot be known, the rule rests on the calls, as it does for a log that was only read.
    const seen = await changedBy(landmarks);
    if (typeof seen !== "string") changed.push(...seen);
  }
  if (status) findings.push(status);
  findings.push(
    ...rules.flatMap((rule) => rule.judge(changed)),
    ...(needsWholeLog(policy) ? landmarks.damage.or("") : []),
    ...landmarks.contradictions.or(""),
  );
  return findings
    .filter(({ outcome }) => outcome === "refused")
    .map(({ rule, message, events: [seq = landmarks.lastSeq] }) => {
      const { runId, earlier } = runs.findLast((run) => run.earlier < seq)!;
      return { rule, run_id: runId, event: seq - earlier, message };
    });
}
