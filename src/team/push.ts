// What happens at a push: seal, attribute, sign, send, and say what the gate will.

import { fingerprintOf } from "../format/keys.ts";
import type { Clone } from "../git/clone.ts";
import { commitsIn } from "../git/history.ts";
import { publishStatements } from "../git/statement-refs.ts";
import { reasonOf } from "../lib/errors.ts";
import { gateStatements, type StatementsResult } from "../review/gate/statements.ts";
import { signingKey } from "../store/own-key.ts";
import { openLocalRuns } from "./local-runs.ts";
import { openRemote, type Remote } from "./remote.ts";
import { type Stated, state } from "./stating.ts";

/** Past this many commits, the gate is left to CI. */
const MOST_FORESEEN = 200;

export interface PushRequest {
  /** A remote's name, or an address. */
  remote: string;
  /** The ids of the last commits of the branches that are pushed. */
  tips: string[];
  /** What names the commits to state. By default, they are those of the tips that the default branch lacks. */
  revisions?: string[];
  /** Whether to work out again the commits whose statements seem up to date. */
  afresh: boolean;
  /** Signs nothing for the remote to keep. */
  dryRun?: boolean;
  warn(message: string): void;
}

export interface Pushed extends Stated {
  remote: Remote;
  /** How many statements were sent, and why the others still wait. */
  sent: number;
  fault?: string;
  /** Whether the default branch lists this machine's key as one that may vouch. Undefined while it lists none. */
  trusted: boolean | undefined;
  /** What the gate will say of each tip. */
  verdicts: { tip: string; result: StatementsResult }[];
}

export async function push(clone: Clone, { tips, afresh, warn, dryRun, ...request }: PushRequest): Promise<Pushed> {
  const signer = await signingKey();
  const [remote, local] = await Promise.all([openRemote(clone, request.remote, tips[0]), openLocalRuns(clone, warn)]);
  const { base, published, policy, teamTrust, unsent } = remote;
  const waiting = new Set(unsent.files().map(({ name }) => name));
  const revisions = request.revisions ?? [...tips, ...(base ? [`^${base}`] : [])];
  const stated = await state(clone, remote, local, signer, { tips, revisions, afresh });
  if (dryRun) for (const { name } of unsent.files()) if (!waiting.has(name)) unsent.drop(name);

  const foresee = async (tip: string): Promise<Pushed["verdicts"]> =>
    base && stated.commits.length + stated.others.length <= MOST_FORESEEN
      ? [{ tip, result: await gateStatements(clone, { base, tip }, published, policy) }]
      : [];
  const [sending, ...verdicts] = await Promise.all([
    dryRun
      ? { sent: 0 }
      : unsent.send().then(
          (sent) => ({ sent }),
          (error) => ({ sent: 0, fault: reasonOf(error) }),
        ),
    ...tips.map(foresee),
  ]);
  const roles = teamTrust?.filter(({ key }) => key === signer.publicKey).map(({ role }) => role);
  const trusted = roles && roles.length > 0 && roles.every((role) => role === "signer");
  return { ...stated, ...sending, remote, trusted, verdicts: verdicts.flat() };
}

/** Takes back every statement and waiver of this key that names one of the commits. Resolves to how many there were. */
export async function withdraw(clone: Clone, remoteName: string, revisions: string[]): Promise<number> {
  const fingerprint = fingerprintOf((await signingKey()).publicKey);
  const { published, unsent } = await openRemote(clone, remoteName, undefined);
  const ids = (await commitsIn(clone, revisions)).map(({ id }) => id);
  const names = (await published.check("commit", ...ids)).map(({ name }) => name);
  const remove = names.flatMap((name) =>
    name.startsWith(`${fingerprint}/`) ? name.slice(fingerprint.length + 1) : [],
  );
  const waiting = names.filter((name) => !name.includes("/"));
  for (const name of waiting) unsent.drop(name);
  if (remove.length > 0) await publishStatements(clone, remoteName, fingerprint, { remove });
  return remove.length + waiting.length;
}
