// One proof, held against a policy as it is verified.
import { basename } from "node:path";
import { counted } from "../../lib/counted.ts";
import type { GitSnapshot } from "../../model/events.ts";
import { readRun } from "../../model/reader.ts";
import { UNSEEN_WORDS } from "../../model/wording.ts";
import { proofName } from "../../store/store.ts";
import type { EventListener } from "../../verify/event.ts";
import { type AnchorResult, type IntactProof, type ProofResult, runAround } from "../../verify/result.ts";
import { describeAnchor, describeInside, keptAs } from "../../verify/wording.ts";
import type { CallRules } from "./call-rules.ts";
import type { SignedTrees } from "./code.ts";
import { changedBy } from "./code.ts";
import { held, isBreach, KERNEL_RULE, noted, quoted, type RuleFinding, refused } from "./finding.ts";
import type { Placer } from "./folders.ts";
import { Landmarks } from "./landmarks.ts";
import type { Policy } from "./policy.ts";

export type FileVerifier = (file: string, listen: EventListener) => Promise<ProofResult>;

/** `landmarks` means nothing unless the proof is `intact`. */
export interface ExaminedProof {
  file: string;
  valid: boolean;
  /** Its recorder was killed. But for that, it is verified. */
  killed: boolean;
  /** It was, or may have been, made inside a recorded run. It vouches for nothing, and what it admits still counts. */
  isInner?: true;
  intact: IntactProof | undefined;
  landmarks: Landmarks;
  /**
   * Whether it verifies and, if so, whether it keeps the rules that bind every run. A killed run is judged only if there
   * is a `rerun`, whose first tree shows what it changed.
   */
  conduct(trees?: SignedTrees, rerun?: ExaminedProof): Promise<RuleFinding[]>;
  /** What only the last run, and the last agent's, must show: a later one can mend an earlier one's failure. */
  status: RuleFinding[];
}

/** A recorder inside a shield has a key that nobody trusts, and an agent may end it with a kill. */
const USUAL_INSIDE = ["SIGNER_UNTRUSTED", "SIGNER_DIFFERS", "RUNNING"];

export const CALL_RULES = ["changes", "commands", "limits", "reads", "tools"] as const;

/** Loading the reader of commands takes longer than verifying a small proof, so it waits for a rule that needs it. */
export async function callRulesOf(policy: Policy, landmarks: Landmarks, place?: Placer): Promise<CallRules> {
  if (!CALL_RULES.some((rule) => policy[rule])) return { rules: [], view: () => {} };
  return (await import("./call-rules.ts")).makeCallRules(policy, landmarks, place);
}

export async function examine(file: string, policy: Policy, verify: FileVerifier): Promise<ExaminedProof> {
  const landmarks = new Landmarks();
  const { rules, view } = await callRulesOf(policy, landmarks);
  const { valid, proof, signer, errors, anchors = [] } = await verify(file, readRun(landmarks.view, view));
  const killed =
    proof?.header.status === "running" &&
    proof.context.ended_by !== undefined &&
    errors.every(({ code }) => code === "RUNNING");
  const found = { file, valid, killed, intact: proof, landmarks };
  const problems = errors.map(({ message, event }) => refused("proof", message, ...(event ? [event] : [])));
  if (signer?.retired) problems.push(refused("proof", "the key that signed it is retired"));
  if (signer?.retired) return { ...found, valid: false, killed: false, conduct: async () => problems, status: [] };
  if (proof?.inside && signer?.trust !== "trusted" && errors.every(({ code }) => USUAL_INSIDE.includes(code))) {
    // Nobody answers for it, so it need not show that it kept the policy, which an MCP server's calls seldom can.
    const breaches = async (trees?: SignedTrees): Promise<RuleFinding[]> => {
      const [changed, isFile] = [await changedBy(landmarks, trees), await trees?.fileTest(landmarks)];
      return rules.flatMap((rule) => rule.judge(changed, isFile)).filter(isBreach);
    };
    const passedOver = noted("proof", `passed over: it was ${describeInside(proof)}`);
    return { ...found, isInner: true, conduct: async (trees) => [passedOver, ...(await breaches(trees))], status: [] };
  }
  if (!proof || !(valid || killed)) return { ...found, conduct: async () => problems, status: [] };
  const signedBy =
    signer?.trust === "unchecked" ? "but for its signer" : `signed by ${signer?.name ?? signer?.fingerprint}`;
  const { status } = proof.header;
  return {
    ...found,
    ...(runAround(proof) && { isInner: true }),
    async conduct(trees, rerun) {
      if (!valid && !rerun) return problems;
      const { notUnderstood } = landmarks;
      const changed = await (rerun ? changedBefore(rerun, landmarks, proof, trees) : changedBy(landmarks, trees));
      const isFile = await trees?.fileTest(landmarks);
      return [
        held("proof", `verified, ${signedBy}`),
        ...(runAround(proof) ? [noted("proof", `it vouches for nothing: it was ${describeInside(proof)}`)] : []),
        ...(rerun
          ? [noted("proof", "its recorder was killed, so it shows only the start of a run that was made again")]
          : []),
        ...(proof.context.checks_only
          ? [held("log", "no agent ran: it holds only checks")]
          : landmarks.damage.or("every line was read")),
        ...contradictionsIn(proof, landmarks),
        ...(landmarks.end ? unseenNotes(landmarks.end, landmarks) : []),
        ...(notUnderstood > 0 ? [noted("log", `${counted(notUnderstood, "record")} not understood`)] : []),
        ...requirements(policy, proof, anchors),
        ...rules.flatMap((rule) => rule.judge(changed, isFile)),
      ];
    },
    status: policy.status
      ? [(status === policy.status ? held : refused)("status", `the run's status is ${status}`, landmarks.lastSeq)]
      : [],
  };
}

/** A trace that is not whole can contradict the log, but cannot bear it out. */
function contradictionsIn({ context }: IntactProof, { contradictions }: Landmarks): RuleFinding[] {
  if (!context.kernel || context.checks_only) return [];
  const found = contradictions.or("it saw nothing that contradicts the log");
  if (context.kernel === "whole") return found;
  const doubt = "the trace is not whole, so a logged command may never have run. `traced: true` refuses that";
  return [...found.filter(({ outcome }) => outcome === "refused"), noted(KERNEL_RULE, doubt)];
}

/** What a killed run changed. Its recovered proof is put in place just before the rerun begins, and is not its doing. */
async function changedBefore(rerun: ExaminedProof, killed: Landmarks, { header }: IntactProof, trees?: SignedTrees) {
  const changed = await changedBy({ ...killed, end: rerun.landmarks.start }, trees);
  return typeof changed === "string" ? changed : changed.filter((path) => basename(path) !== proofName(header));
}

/** A proof names only the folder where many ignored files were written. Those that the agent edited itself come first. */
function unseenNotes({ unseen, folder }: GitSnapshot, { edited, lastSeq }: Landmarks): RuleFinding[] {
  return Object.entries(UNSEEN_WORDS).flatMap(([kind, words]) => {
    const paths = unseen[kind] ?? [];
    if (paths.length === 0) return [];
    const isListed = (file: string): boolean =>
      paths.some((path) => (path.endsWith("/") ? file.startsWith(path) : file === path));
    const own = [...edited].map((path) => folder + path).filter(isListed);
    return { ...noted("tree", words, lastSeq), files: [...new Set([...own, ...paths])] };
  });
}

function judgeLedger(anchors: AnchorResult[], limit: number | undefined): RuleFinding {
  const checked = anchors.filter((anchor) => anchor.checked && anchor.kind === "ledger");
  const timely = checked.find(
    ({ firstHeardAt, lateMs, endsLater }) =>
      limit === undefined || (firstHeardAt && !endsLater && lateMs <= 1000 * limit),
  );
  if (timely) return held("ledger", describeAnchor(timely));
  if (checked[0]) return refused("ledger", `not reported live within ${limit} s: ${describeAnchor(checked[0])}`);
  return refused("ledger", "it has no anchor from a trusted ledger. Record with `runproof run --ledger`");
}

function* judgeKernel({ traced, commands, reads, changes }: Policy, { context }: IntactProof): Iterable<RuleFinding> {
  const { kernel, ended_by } = context;
  // A push from inside a run judges it as far as it has come.
  const isKilled = kernel === "open" && ended_by !== undefined;
  if (isKilled && (commands || reads || changes))
    yield refused("log", "cannot be decided: the trace breaks off where its recorder was killed");
  if (!traced) return;
  if (kernel === undefined) yield refused("traced", "it was not traced. Record with `runproof run --trace`");
  else if (kernel === "whole") yield held("traced", "the trace is whole");
  else if (kernel === "open" && !isKilled) yield held("traced", "the trace is whole so far");
  else yield refused("traced", "the trace is not whole");
}

/** The rules on the proof as a whole, rather than on its events. */
export function* requirements(policy: Policy, proof: IntactProof, anchors: AnchorResult[]): Iterable<RuleFinding> {
  const { signers, grade, shielded, isolated, ledger, timestamp } = policy;
  if (signers) {
    const key = proof.identity.signer.public_key;
    yield signers.includes(key)
      ? held("signers", "the signer is listed")
      : refused("signers", `${quoted(key)} is not listed`);
  }
  if (grade)
    yield (grade === "logged" || proof.grade === grade ? held : refused)("grade", `the grade is ${proof.grade}`);
  if (shielded) {
    yield (proof.shielded || proof.isolated) && !runAround(proof)
      ? held("shielded", `the agent was ${keptAs(proof)}, and could not read the key`)
      : refused("shielded", "the agent could read the signing key. Record with `runproof run`, where it can shield");
  }
  if (isolated) {
    yield proof.isolated && !runAround(proof)
      ? held("isolated", "the agent ran as another user")
      : refused("isolated", "the agent ran as the recorder's own user. Record with `runproof run --as`");
  }
  yield* judgeKernel(policy, proof);
  if (ledger) yield judgeLedger(anchors, ledger.max_late_seconds);
  if (timestamp) {
    const found = anchors.find(({ checked, kind }) => checked && kind === "rfc3161");
    yield found
      ? held("timestamp", describeAnchor(found))
      : refused("timestamp", "it has none from a trusted authority. Add one with `runproof anchor --tsa`");
  }
}
