// All that a clone knows of who wrote its lines: this machine's proofs, and the trusted statements.
import type { Clone } from "../git/clone.ts";
import { counted } from "../lib/counted.ts";
import { reasonOf } from "../lib/errors.ts";
import type { Evidence } from "../review/attribution/evidence.ts";
import { type RecordedEvidence, together } from "../review/attribution/recorded-evidence.ts";
import { Published } from "../review/statements/published.ts";
import { statedEvidence } from "../review/statements/stated-evidence.ts";
import type { Warn } from "../seal/seal.ts";
import { isStandIn } from "../store/inside.ts";
import { loadTrust } from "../store/verify.ts";
import type { TrustEntry } from "../verify/trust.ts";
import { refreshStatements } from "./fresh-statements.ts";
import { type LocalRuns, openLocalRuns } from "./local-runs.ts";
import { fetchedStatements } from "./statement-files.ts";
import { defaultBranchOf, TRUST_PATH, trustAt } from "./team-files.ts";

export interface Known {
  evidence: Evidence;
  recorded: RecordedEvidence;
  published: Published;
  /** The default branch's keys, under the names that everyone knows them by. */
  team: TrustEntry[];
  /** Why lines may seem unrecorded that are not. Ask last, since statements are verified only as they are needed. */
  gaps(): Promise<Gap[]>;
}

/** `more` goes on from `what` with an example or with advice, which may name this machine's files. */
type Gap = { what: string; more?: string };

/** With neither, statements are fetched when they may have changed. */
export type FetchChoice = { fetch?: boolean; offline?: boolean };

/** It seals what is new in the local logs first. */
export async function openEvidence(clone: Clone, choice: FetchChoice, warn: Warn): Promise<Known> {
  const [{ published, team }, local] = await Promise.all([
    openPublished(clone, choice, warn),
    openLocalRuns(clone, warn),
  ]);
  const recorded = local.evidence();
  const evidence = together(recorded, statedEvidence(published));
  return { evidence, recorded, published, team, gaps: () => gapsIn(local, published) };
}

/** The keys are this machine's and the default branch's. Those of the branch that is checked out are anyone's to add. */
export async function openPublished(
  clone: Clone,
  { fetch, offline }: FetchChoice,
  warn: Warn,
): Promise<Pick<Known, "published" | "team">> {
  const remotes = await clone.remotes();
  const refresh = (remote: string): Promise<void> =>
    refreshStatements(clone, remote, { always: fetch }).catch((error) =>
      warn(
        `the statements of ${remote} were not fetched (${reasonOf(error)}), so newer ones are missing. \`runproof log --fetch\` tries again`,
      ),
    );
  // Two fetches at once could both ask for a password.
  if (fetch) for (const remote of remotes) await refresh(remote);
  else if (!offline) await Promise.all(remotes.map(refresh));
  const main = await clone.mainRemote();
  const base = (main && (await defaultBranchOf(clone, main))) || (await clone.find("HEAD"));
  const [own, listed, files] = await Promise.all([
    loadTrust(),
    base && trustAt(clone, base),
    fetchedStatements(clone, remotes),
  ]);
  const team = listed || [];
  return { published: new Published(files, { trust: [...own, ...team] }), team };
}

async function gapsIn({ unread, faults }: LocalRuns, published: Published): Promise<Gap[]> {
  const rejected = await published.rejected();
  const broken = [...published.junk, ...rejected.flatMap(({ intact, name }) => (intact ? [] : name))];
  const gaps: (Gap | "" | false | undefined)[] = [
    isStandIn() && {
      what: "inside a shielded run this machine's runs are out of reach, so this goes by published statements alone",
    },
    unread[0] && {
      what: `${counted(unread.length, "log")} could not be read`,
      more: `, such as ${unread[0].log} (${unread[0].reason}). \`runproof status\` lists them`,
    },
    faults[0] && {
      what: `left out ${counted(faults.length, "proof")} that failed verification`,
      more: `, such as ${faults[0].file} (${faults[0].reason})`,
    },
    broken[0] && {
      what: `left out ${counted(broken.length, "statement")} that failed verification`,
      more: `, such as ${broken[0]}`,
    },
  ];
  const signers = rejected.flatMap(({ signer }) => signer ?? []);
  for (const { fingerprint, trust } of new Map(signers.map((signer) => [signer.publicKey, signer])).values()) {
    const count = signers.filter((signer) => signer.fingerprint === fingerprint).length;
    const what = `left out ${counted(count, "statement")} by the key ${fingerprint}, which is`;
    if (trust === "revoked") gaps.push({ what: `${what} revoked` });
    else gaps.push({ what: `${what} not trusted`, more: `. The default branch's ${TRUST_PATH} says which are` });
  }
  return gaps.filter((gap) => typeof gap === "object");
}
