// Turns RunProof on in a clone, and off again.
import { existsSync, readdirSync, rmSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { fingerprintOf } from "../format/keys.ts";
import type { Clone } from "../git/clone.ts";
import { forgetFetched } from "../git/statement-refs.ts";
import { UsageError } from "../lib/errors.ts";
import { STARTER } from "../review/gate/starter.ts";
import { signingKey } from "../store/own-key.ts";
import { checkedArchive, queueEarlier, setArchive } from "../store/sending/archive.ts";
import { archiveRecipient } from "../store/sending/placement.ts";
import { type Sending, sendAndTell } from "../store/sending/send.ts";
import { removeTrust } from "../store/trust-file.ts";
import { formatTrustLine, parseTrust } from "../verify/trust.ts";
import type { UnreadLog } from "./catalog.ts";
import { editFile, editsIn, restore, textIn, trackedText } from "./edits.ts";
import { installHook, removeHook } from "./hook/hook.ts";
import { launcherOf } from "./hook/launcher.ts";
import { openLocalRuns } from "./local-runs.ts";
import { type Standing, standingOf } from "./remote.ts";
import { defaultBranchOf, POLICY_PATH, pushRemoteOf, TRUST_PATH, trustAt } from "./team-files.ts";
import { WORKFLOW } from "./workflow.ts";

const WORKFLOWS = ".github/workflows";
export const WORKFLOW_PATH = `${WORKFLOWS}/runproof.yml`;

const ON_STATEMENTS = `# Each commit needs a statement by a trusted key, which the pre-push hook signs.
statements: required

# A key may waive the findings of its own sessions, as a lone maintainer must.
# self_waive: true`;

/** After the starter's heading come the rules on statements, and then its own rules, switched off. */
const POLICY = STARTER.replace(/^(?=[^#\n])/gm, "# ").replace("\n\n", `\n\n${ON_STATEMENTS}\n\n`);

const TRUST_HEADING = `# The keys that may vouch for commits: \`ed25519:KEY name\`.
# Put \`retired\` before the key of someone who has left, and \`revoked\` before one that has leaked.
`;

export interface TurnedOn {
  key: string;
  fingerprint: string;
  /** What the default branch, as last fetched, says of the key. */
  standing: Standing;
  hook: { path: string; added: boolean };
  /** The working files that it wrote or changed, from the top of the worktree. */
  written: string[];
  /** Whether the repository's own policy leaves statements out. */
  policyLacksStatements: boolean;
  /** How many sessions of each agent may concern this repository. */
  sessions: Record<string, number>;
  unread: UnreadLog[];
  /** This machine's archive, which is due this repository's earlier proofs too. */
  archive?: string;
  sent: Sending[];
}

/** `out` becomes this machine's archive. */
export async function init(clone: Clone, warn: (message: string) => void, out?: string): Promise<TurnedOn> {
  const { top } = clone;
  if (top === undefined)
    throw new UsageError("run this among a clone's working files, not in a bare repository or .git");
  const named = out === undefined ? undefined : await checkedArchive(out, warn);
  const remote = (await clone.remotes()).includes("upstream") ? "upstream" : await pushRemoteOf(clone);
  const base = remote && (await defaultBranchOf(clone, remote));
  const keys = textIn(join(top, TRUST_PATH));
  const listed = parseTrust(keys ?? "", TRUST_PATH);
  const { publicKey: key } = await signingKey();
  const standing = standingOf(key, { teamTrust: base ? await trustAt(clone, base) : undefined, policy: {} });
  const { written, ...hook } = await installHook(clone, warn);

  const write = (path: string, text: string): void => {
    editFile(clone, path, text);
    written.push(path);
  };
  // A branch that is older than the team's files gets them by merging, and copies of its own would conflict.
  const onBase = async (path: string): Promise<string | undefined> => (base ? clone.textAt(base, path) : undefined);
  const policy = textIn(join(top, POLICY_PATH)) ?? (await onBase(POLICY_PATH));
  if (policy === undefined) write(POLICY_PATH, POLICY);
  if (["unlisted", "no keys"].includes(standing) && !listed.some((entry) => entry.key === key)) {
    const line = formatTrustLine({ role: "signer", key, name: (await clone.setting("user.name")) ?? "" });
    const before = keys ?? (await onBase(TRUST_PATH)) ?? TRUST_HEADING;
    write(TRUST_PATH, `${before}${/[^\n]$/.test(before) ? "\n" : ""}${line}\n`);
  }
  if (!hasWorkflow(top) && (await onBase(WORKFLOW_PATH)) === undefined) write(WORKFLOW_PATH, WORKFLOW);

  if (named) await setArchive(named);
  const { sessions, unread, proofs } = await openLocalRuns(clone, warn);
  const archive = archiveRecipient();
  if (archive) await queueEarlier(archive, proofs);
  return {
    archive: archive?.location,
    sent: (await sendAndTell({ warn })).filter(({ sent }) => sent > 0),
    ...{ key, fingerprint: fingerprintOf(key), standing, hook, written },
    policyLacksStatements: !/^\s*statements:/m.test(policy ?? POLICY),
    sessions: Object.fromEntries(sessions),
    unread,
  };
}

function hasWorkflow(top: string): boolean {
  const folder = join(top, WORKFLOWS);
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => /\.ya?ml$/.test(name)) : [];
  const files = [...names.map((name) => `${WORKFLOWS}/${name}`), ".gitlab-ci.yml"];
  return files.some((path) => /runproof/i.test(path + textIn(join(top, path))));
}

export interface TurnedOff {
  hookRemoved: boolean;
  /** The files that are again as they were. */
  restored: string[];
  /** Those that are in git, were changed since, or serve other clones. */
  kept: string[];
}

/** The key, the proofs and all statements stay. */
export async function undo(clone: Clone): Promise<TurnedOff> {
  const shown = (path: string): string => (clone.top && path.startsWith(clone.top) ? relative(clone.top, path) : path);
  const hook = await removeHook(clone);
  const [restored, kept] = [new Set<string>(), new Set(hook.kept.map(shown))];
  for (const edit of editsIn(clone).reverse()) {
    const file = join(edit.top, edit.path);
    const [now, tracked] = [textIn(file), await trackedText(clone, edit.top, edit.path)];
    if (now === undefined || now === edit.before) continue;
    if (now === edit.after && tracked !== now) {
      restore(edit);
      restored.add(shown(file));
      continue;
    }
    const key = edit.path === TRUST_PATH ? parseTrust(edit.after).at(-1)!.key : undefined;
    if (key && !tracked.includes(key) && now.includes(`\n${key}`)) await removeTrust(key, file);
    kept.add(shown(file));
  }
  await forgetFetched(clone);
  rmSync(dirname(launcherOf(clone)), { recursive: true, force: true });
  return { hookRemoved: hook.removed, restored: [...restored], kept: [...kept] };
}
