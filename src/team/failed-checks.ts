// A statement has only the hash of a check's command. The machine that has the proof can say more.
import { readRun } from "../model/reader.ts";
import type { RuleFinding } from "../review/gate/finding.ts";
import { Landmarks } from "../review/gate/landmarks.ts";
import type { LocalRuns } from "./local-runs.ts";
import { verifyIntact } from "./proof-runs.ts";

export interface FailedCheck {
  run: string;
  event: number;
  command: string;
  /** Its proof, if the command may be a slip and the proof holds no other work or failure. */
  dispensable?: string;
}

/** The checks of this machine that the gate refuses and cannot name. An agent in a shield is told of none. */
export async function failedChecksIn(findings: RuleFinding[], local: LocalRuns): Promise<FailedCheck[]> {
  const failures = findings.filter(({ rule, outcome, run }) => rule === "checks" && outcome === "refused" && run);
  if (failures.length === 0 || local.askedBy) return [];
  const evidence = local.evidence();
  const known = evidence.runsHere().flatMap((head) => (head.checked.length > 0 ? evidence.stated(head).checks : []));
  const found: FailedCheck[] = [];
  for (const { run, events } of failures) {
    const head = evidence.sessions.headOf(run!);
    if (!head) continue;
    const landmarks = new Landmarks();
    const { proof } = await verifyIntact(head.file, readRun(landmarks.view)).catch(() => ({ proof: undefined }));
    const { seq: event, command } = landmarks.checks.find(({ seq }) => seq === events[0]) ?? {};
    if (!proof || !event || command === undefined) continue;
    const [failure, other] = evidence.stated(head).checks.filter(({ exit_code }) => exit_code !== 0);
    // A command that has ever passed here was no slip.
    const hasPassed = known.some((check) => check.command === failure?.command && check.exit_code === 0);
    const isDispensable = proof.context.checks_only && !other && !hasPassed;
    found.push({ run: run!, event, command, dispensable: isDispensable ? head.file : undefined });
  }
  return found;
}
