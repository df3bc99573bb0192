// A signed exception. It names changes and findings, not places in history, and so outlasts a rebase.
import type { CommitName, StatedFinding } from "../format/statement.ts";
import { now } from "../format/time.ts";
import type { Clone } from "../git/clone.ts";
import { unpushedIn } from "../git/history.ts";
import { fetchStatements } from "../git/statement-refs.ts";
import { RunProofError, reasonOf } from "../lib/errors.ts";
import { testsOf } from "../review/gate/checks.ts";
import { type CommitRecord, isSameFinding, waiverOf } from "../review/gate/commit-record.ts";
import { commandsFor } from "../review/gate/statement-findings.ts";
import { judgeCommits, judgeTip } from "../review/gate/statements.ts";
import { signed } from "../review/statements/compose.ts";
import { stateCommit } from "../review/statements/stated-commit.ts";
import { reasonToSign } from "../seal/envelope.ts";
import { Masker } from "../seal/masking/masker.ts";
import { signingKey } from "../store/own-key.ts";
import { openLocalRuns } from "./local-runs.ts";
import { openRemote, type PushTarget, type Remote, type Standing, shownAddress, standingOf } from "./remote.ts";
import type { Sending } from "./statement-files.ts";
import { state } from "./stating.ts";

export interface WaiveRequest {
  to: PushTarget;
  revisions: string[];
  base?: string;
  reason: string;
  /** The addresses of forks whose statements are to be read, besides those of the clone's remotes. */
  forks: string[];
  warn(message: string): void;
}

interface WaivedCommit extends CommitName {
  subject: string;
  /** Whether it lacks a trusted statement that went by today's rules. */
  uncovered: boolean;
  findings: StatedFinding[];
  /** What a key that is not trusted has stated against it, which the gate passes over. */
  untrustedFindings: StatedFinding[];
}

export interface Waived extends Sending {
  commits: WaivedCommit[];
  /** What this key may not waive, since it stated it. */
  left: StatedFinding[];
  /** Statements that were edited, which no waiver excuses. */
  edited: string[];
  /** The tests that the policy asks for, which no waiver excuses either. */
  hasTests: boolean;
  /** The last commit, if it ends its branch, and those tests if they have not passed on it. */
  untested?: { commit: string; tests: string[] };
}

const WHY_NOT: Record<Exclude<Standing, "trusted">, string> = {
  unlisted: "does not trust this machine's key",
  retired: "has retired this machine's key",
  revoked: "has revoked this machine's key",
  "no keys": "lists no trusted keys yet",
};

export async function waive(clone: Clone, { to, revisions, base, reason, forks, warn }: WaiveRequest): Promise<Waived> {
  const masker = new Masker(process.env);
  const publicReason = reasonToSign(reason, masker);
  const others = [...(await clone.remotes()).filter((name) => name !== to.name), ...forks];
  for (const address of others) {
    const shown = shownAddress({ name: address, address });
    await fetchStatements(clone, address).catch((error) => warn(`cannot read ${shown}: ${reasonOf(error)}`));
  }
  const [remote, signer] = [await openRemote(clone, to, { others, base }), await signingKey()];
  const { published, policy, unsent } = remote;
  const standing = standingOf(signer.publicKey, remote);
  if (standing !== "trusted")
    throw new RunProofError(
      `nothing is waived: ${base ?? "the default branch"} of ${shownAddress(to)} ${WHY_NOT[standing]}, so the gate would ignore it. Ask a teammate whose key it trusts`,
    );

  // What was written here is stated first, under any author's name, or a waiver would hide what its sessions did.
  await state(clone, remote, await openLocalRuns(clone, warn), signer, {
    tips: [],
    revisions,
    afresh: false,
    keep: true,
    anyAuthor: true,
  });
  const unpushed = await unpushedIn(clone, revisions, to.name);
  const commits: WaivedCommit[] = [];
  const left: StatedFinding[] = [];
  const edited = new Set<string>();
  let last: string | undefined;
  for await (const { credited, record } of judgeCommits(clone, revisions, published, policy)) {
    last = credited.commit.id;
    if (credited.files.length === 0) continue;
    const open = record.objections.filter((objection) => !waiverOf(objection, record, policy));
    const own = open.filter(({ signers }) => !policy.self_waive && signers.includes(signer.publicKey));
    const findings = distinct(open.filter((objection) => !own.includes(objection)));
    const uncovered = (record.statements.length === 0 || record.stale.length > 0) && record.waivers.length === 0;
    left.push(...own);
    for (const { name, intact } of record.rejected) if (!intact) edited.add(name);
    if (!uncovered && findings.length === 0) continue;
    const { id, change } = await stateCommit(clone, credited, masker, !unpushed.has(credited.commit.id));
    const { subject } = credited.commit;
    commits.push({ id, change, subject, uncovered, findings, untrustedFindings: untrustedIn(record) });
  }
  if (commits.length > 0) {
    const waiver = {
      signed_at: now(),
      reason: publicReason,
      commits: commits.map(({ id, change }) => ({ id, change })),
      findings: distinct(commits.flatMap(({ findings }) => findings)),
    };
    const ids = commits.map(({ id }) => id);
    await unsent.add(await signed(waiver, ids, signer));
  }
  const hasTests = testsOf(policy).length > 0;
  const untested =
    hasTests && last && (await lacksTests(clone, last, remote)) ? { commit: last, tests: testsOf(policy) } : undefined;
  return { commits, left: distinct(left), edited: [...edited], hasTests, untested, ...(await unsent.send()) };
}

/** The gate asks for tests only of a branch's last commit. */
async function lacksTests(clone: Clone, commit: string, { published, policy }: Remote): Promise<boolean> {
  if (await clone.git(["rev-list", "-1", "--ancestry-path", `^${commit}`, "--branches", "--remotes"])) return false;
  const findings = await judgeTip(clone, commit, published, policy, commandsFor());
  return findings.some(({ rule, outcome }) => rule === "tests" && outcome === "refused");
}

const untrustedIn = ({ rejected }: CommitRecord): StatedFinding[] =>
  distinct(rejected.flatMap(({ statement }) => statement?.sessions.flatMap(({ findings }) => findings) ?? []));

const distinct = (findings: StatedFinding[]): StatedFinding[] =>
  findings
    .filter((one, at) => findings.findIndex((other) => isSameFinding(one, other)) === at)
    .map(({ rule, run_id, event }) => ({ rule, run_id, event }));
