// One proof, held against a policy as it is verified.
import { readRun } from "../../model/reader.ts";
import type { EventListener, IntactProof, ProofResult } from "../../verify/result.ts";
import { describeAnchor } from "../../verify/wording.ts";
import { Activity, type CallObserver } from "./activity.ts";
import { CommandsRule, limitsRule, type PolicyRule, toolsRule } from "./conduct.ts";
import { held, quoted, type RuleFinding, refused } from "./finding.ts";
import { Landmarks } from "./landmarks.ts";
import { PathsRule } from "./paths.ts";
import type { Policy } from "./policy.ts";
import { TestCommand } from "./test-command.ts";
import { judgeTests, type TestsVerdict } from "./tests.ts";
import { TestsInLog } from "./tests-in-log.ts";

export type Verifier = (file: string, listen: EventListener) => Promise<ProofResult>;

/** Nothing in it but `verification` means anything unless the proof is `intact`. */
export interface ExaminedProof {
  file: string;
  valid: boolean;
  intact: IntactProof | undefined;
  landmarks: Landmarks;
  verification: RuleFinding[];
  /** What every run must keep to. `changed` is what git saw it change, or why that is not known. */
  conduct(changed: string[] | string): RuleFinding[];
  /** What only the last run must show: a later run can mend an earlier one's failure. */
  status: RuleFinding[];
  tests: TestsVerdict[];
}

export async function examine(file: string, policy: Policy, verify: Verifier): Promise<ExaminedProof> {
  const observers: CallObserver[] = [];
  const activity = new Activity(observers);
  const landmarks = new Landmarks();
  const tests = [policy.tests ?? []].flat().map((text) => new TestCommand(text));
  const logs = tests.map((command) => new TestsInLog(command, activity));
  const [changes, reads] = (["changes", "reads"] as const).map(
    (rule) => policy[rule] && new PathsRule(rule, policy[rule], activity, landmarks),
  );
  const rules: PolicyRule[] = [
    policy.tools && toolsRule(policy.tools),
    policy.commands && new CommandsRule(policy.commands),
    reads,
    policy.limits && limitsRule(policy.limits),
  ].filter((rule) => rule !== undefined);
  observers.push(...logs, ...rules, ...(changes ? [changes] : []));

  const result = await verify(file, readRun(landmarks.view, activity.view));
  const { valid, proof, signer, errors } = result;
  const signedBy =
    signer?.trust === "unchecked" ? "but for its signer" : `signed by ${signer?.name ?? signer?.fingerprint}`;
  const verification = valid
    ? [held("proof", `verified, ${signedBy}`)]
    : errors.map(({ message, event }) => refused("proof", message, ...(event ? [event] : [])));
  const found = { file, valid, intact: proof, landmarks, verification };
  if (!valid || !proof) return { ...found, conduct: () => [], status: [], tests: [] };
  const { status } = proof.header;
  return {
    ...found,
    conduct: (changed) => [
      ...landmarks.damage.or("every line was read"),
      ...requirements(policy, proof),
      ...(policy.ledger ? [judgeLedger(policy.ledger, result)] : []),
      ...(policy.timestamp ? [judgeTimestamp(result)] : []),
      ...rules.flatMap((rule) => rule.judge()),
      ...(changes?.judge(changed) ?? []),
    ],
    status: policy.status
      ? [(status === policy.status ? held : refused)("status", `the run's status is ${status}`, landmarks.lastSeq)]
      : [],
    tests: tests.map((command, at) => judgeTests(command, logs[at]!, landmarks, proof, activity.root)),
  };
}

function judgeLedger(
  { max_late_seconds: limit }: NonNullable<Policy["ledger"]>,
  { anchors = [] }: ProofResult,
): RuleFinding {
  const checked = anchors.filter((anchor) => anchor.checked && anchor.kind === "ledger");
  const timely = checked.find(
    ({ firstHeardAt, lateMs, endsLater }) =>
      limit === undefined || (firstHeardAt && !endsLater && lateMs <= 1000 * limit),
  );
  if (timely) return held("ledger", describeAnchor(timely));
  if (checked[0]) return refused("ledger", `not reported live within ${limit} s: ${describeAnchor(checked[0])}`);
  return refused("ledger", "it has no anchor from a trusted ledger. Record with `runproof run --ledger`");
}

function judgeTimestamp({ anchors = [] }: ProofResult): RuleFinding {
  const found = anchors.find(({ checked, kind }) => checked && kind === "rfc3161");
  return found
    ? held("timestamp", describeAnchor(found))
    : refused("timestamp", "it has none from a trusted authority. Add one with `runproof anchor --tsa`");
}

/** The rules on the proof as a whole, rather than on its events. */
function* requirements({ signers, grade, isolated }: Policy, proof: IntactProof): Iterable<RuleFinding> {
  if (signers) {
    const key = proof.identity.signer.public_key;
    yield signers.includes(key)
      ? held("signers", "the signer is listed")
      : refused("signers", `${quoted(key)} is not listed`);
  }
  if (grade)
    yield (grade === "logged" || proof.grade === grade ? held : refused)("grade", `the grade is ${proof.grade}`);
  if (isolated) {
    yield proof.isolated
      ? held("isolated", "the agent ran as another user")
      : refused("isolated", "the agent ran as the recorder's own user. Record with `runproof run --as`");
  }
}
