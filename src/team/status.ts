// What is recorded in a clone, and what is not.
import { basename } from "node:path";
import { processes } from "../capture/process/processes.ts";
import { fingerprintOf } from "../format/keys.ts";
import type { Clone } from "../git/clone.ts";
import { commitsIn, unpushedIn } from "../git/history.ts";
import type { StatementsResult } from "../review/gate/statements.ts";
import { isStandIn } from "../store/inside.ts";
import { signingKey } from "../store/own-key.ts";
import { type ArchiveStatus, archiveStatus } from "../store/sending/archive.ts";
import { Awaited, type Stranded } from "./awaited.ts";
import { type FailedCheck, failedChecksIn } from "./failed-checks.ts";
import { hookFault } from "./hook/hook.ts";
import { gateBranch } from "./judge-branch.ts";
import { type OutdatedSession, outdatedSessions } from "./late-findings.ts";
import { type LocalRuns, openLocalRuns } from "./local-runs.ts";
import {
  openRemote,
  type PushTarget,
  type Remote,
  type Standing,
  standingOf,
  targetOf,
  unusualRemote,
} from "./remote.ts";
import { Unsent } from "./statement-files.ts";
import { unreadAgents } from "./unread-agents.ts";
import { type UnstatedBreach, unstatedBreaches } from "./unstated-breaches.ts";

type UnstatedCommit = { commit: string; subject: string; email: string; own: boolean; pushed: boolean };

export interface Status extends Pick<LocalRuns, "unread"> {
  /** What keeps the hook from running, and its remedy. */
  hookFault?: [string, string];
  /** The process id of this user's `runproof watch`. */
  watcher?: number;
  archive: ArchiveStatus["archive"];
  unsentProofs: ArchiveStatus["waiting"];
  sessions: Record<string, number>;
  /** How many runs are recorded of this repository, those with a log of their own, by `--session`, included. */
  runs: number;
  unreadAgents: ReturnType<typeof unreadAgents>;
  failedProofs: LocalRuns["faults"];
  /** Inside a shielded run the key, the proofs, the watcher and what is unsent are out of reach. */
  inside: boolean;
  fingerprint?: string;
  /** Inside a shielded run, only whether there are `no keys` is known. */
  standing?: Standing;
  remote?: Remote;
  /** The commits of this branch that the default branch lacks, and that no trusted statement or waiver covers. */
  unstated: UnstatedCommit[];
  /** What the gate would say of this branch now. */
  gate?: StatementsResult;
  failedChecks: FailedCheck[];
  /** What is checked out, and the name of the default branch. */
  names: { tip?: string; branch?: string; defaultBranch?: string };
  outdated: OutdatedSession[];
  breaches: UnstatedBreach[];
  stranded: Stranded[];
  unsent: { to: PushTarget; waiting: number }[];
}

export async function statusOf(
  clone: Clone,
  to: PushTarget | undefined,
  { offline, warn }: { offline?: boolean; warn(message: string): void },
): Promise<Status> {
  const inside = isStandIn();
  const [tip, publicKey] = [await clone.find("HEAD"), inside ? undefined : (await signingKey()).publicKey];
  const [remote, local] = await Promise.all([
    to && openRemote(clone, to, { tip, offline }),
    openLocalRuns(clone, warn),
  ]);
  const standing = !remote?.teamTrust ? "no keys" : publicKey === undefined ? undefined : standingOf(publicKey, remote);
  const base = standing === "no keys" ? undefined : remote?.base;
  const gate =
    base && tip
      ? await gateBranch(clone, { base, tip, remote: unusualRemote(remote!) }, remote!.published, remote!.policy)
      : undefined;
  const { archive, waiting: unsentProofs } = archiveStatus();
  return {
    hookFault: await hookFault(clone),
    watcher: watcher(),
    sessions: Object.fromEntries(local.sessions),
    runs: local.evidence().runsHere().length,
    unread: local.unread,
    unreadAgents: unreadAgents(clone.top),
    failedProofs: local.faults,
    fingerprint: publicKey && fingerprintOf(publicKey),
    ...{ inside, standing, remote, gate, archive, unsentProofs },
    unstated: gate ? await unstatedIn(clone, gate, [tip!, `^${base}`], remote!) : [],
    failedChecks: await failedChecksIn(gate?.findings ?? [], local),
    names: { tip, branch: await clone.branch(), defaultBranch: await clone.defaultBranch(remote?.main) },
    outdated: remote && publicKey ? await outdatedSessions(clone, remote, local, publicKey) : [],
    breaches: remote ? await unstatedBreaches(remote, local) : [],
    stranded: remote && publicKey && !offline ? await new Awaited(clone, remote, publicKey).stranded() : [],
    unsent: await unsentIn(clone, to),
  };
}

async function unstatedIn(clone: Clone, gate: StatementsResult, range: string[], { name }: Remote) {
  const uncovered = new Set(gate.commits.filter(({ record }) => record === "none").map(({ commit }) => commit));
  const unpushed = await unpushedIn(clone, range, name);
  const user = (await clone.userEmail())?.toLowerCase();
  return (await commitsIn(clone, range))
    .filter(({ id }) => uncovered.has(id))
    .map(({ id, subject, email }): UnstatedCommit => {
      const pushed = !unpushed.has(id);
      return { commit: id, subject, email, own: email.toLowerCase() === user, pushed };
    });
}

async function unsentIn(clone: Clone, chosen: PushTarget | undefined): Promise<Status["unsent"]> {
  const places = new Map(chosen ? [[chosen.address, chosen]] : []);
  for (const name of await clone.remotes()) {
    const urls = [...(await clone.settings(`remote.${name}.url`)), ...(await clone.settings(`remote.${name}.pushurl`))];
    for (const to of await Promise.all(urls.map((url) => targetOf(clone, url)))) places.set(to.address, to);
  }
  const unsent: Status["unsent"] = [];
  for (const to of places.values()) unsent.push({ to, waiting: (await Unsent.of(clone, to.address)).files().length });
  return unsent.filter(({ waiting }) => waiting > 0);
}

/** Another user's watches other logs. */
function watcher(): number | undefined {
  const isWatch = (words: string[]): boolean =>
    words.slice(0, 3).some((word, at) => /^runproof(\.js)?$/.test(basename(word)) && words[at + 1] === "watch");
  const isOurs = (pid: number): boolean => processes.environmentOf(pid).includes(`HOME=${process.env.HOME}`);
  return processes.list().find(({ pid, command }) => isWatch(command()) && isOurs(pid))?.pid;
}
