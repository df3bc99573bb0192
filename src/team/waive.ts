// A signed exception. It names changes and findings, not places in history, and so outlasts a rebase.
import type { CommitName, StatedFinding } from "../format/statement.ts";
import { now } from "../format/time.ts";
import type { Clone } from "../git/clone.ts";
import { UsageError } from "../lib/errors.ts";
import { isSameFinding, type Objection, waiverOf } from "../review/gate/commit-record.ts";
import { judgeCommits } from "../review/gate/statements.ts";
import { signed } from "../review/statements/compose.ts";
import { stateCommit } from "../review/statements/stated-commit.ts";
import { Masker } from "../seal/masking/masker.ts";
import { signingKey } from "../store/own-key.ts";
import { push } from "./push.ts";

export interface Waived {
  commits: CommitName[];
  findings: StatedFinding[];
  /** What this key may not waive, since it stated it. */
  left: Objection[];
  /** Whether the default branch trusts this key, and why the waiver still waits to be sent. */
  trusted: boolean | undefined;
  fault?: string;
}

const LONGEST_REASON = 1000;

export async function waive(
  clone: Clone,
  remoteName: string,
  revisions: string[],
  reason: string,
  warn: (message: string) => void,
): Promise<Waived> {
  const masker = new Masker(process.env);
  const publicReason = masker.maskString(reason.trim()).text;
  if (publicReason === "" || publicReason.length > LONGEST_REASON)
    throw new UsageError(`give a --reason of at most ${LONGEST_REASON} characters`);
  // An author's own commits are stated first, or waiving their lack of a record would hide what their sessions did.
  const { remote, trusted } = await push(clone, { remote: remoteName, tips: [], revisions, afresh: false, warn });
  const { published, policy, unsent } = remote;
  const signer = await signingKey();
  const waived: Waived = { commits: [], findings: [], left: [], trusted };
  for await (const { credited, record } of judgeCommits(clone, revisions, published, policy)) {
    const open = record.objections.filter((objection) => !waiverOf(objection, record, policy));
    const left = open.filter(({ signers }) => !policy.self_waive && signers.includes(signer.publicKey));
    const lifted = open.filter((objection) => !left.includes(objection));
    const isUncovered = (record.statements.length === 0 || record.stale.length > 0) && record.waivers.length === 0;
    waived.left.push(...left.filter((one) => !waived.left.some((known) => isSameFinding(known, one))));
    if (credited.files.length === 0 || (!isUncovered && lifted.length === 0)) continue;
    const { id, change } = await stateCommit(clone, credited, masker, await clone.isOn(remoteName, credited.commit.id));
    waived.commits.push({ id, change });
    for (const { rule, run_id, event } of lifted)
      if (!waived.findings.some((known) => isSameFinding(known, { rule, run_id, event })))
        waived.findings.push({ rule, run_id, event });
  }
  if (waived.commits.length === 0) return waived;
  const { commits, findings } = waived;
  await unsent.add(
    await signed(
      { signed_at: now(), reason: publicReason, commits, findings },
      commits.map(({ id }) => id),
      signer,
    ),
  );
  return {
    ...waived,
    fault: await unsent.send().then(
      () => undefined,
      (error: Error) => error.message,
    ),
  };
}
