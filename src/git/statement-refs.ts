// Where statements live in git. On a remote, `refs/runproof/<key's fingerprint>` is one commit, with no parent, whose
// files are that key's statements. A clone fetches them into a namespace for each remote, with no lasting refspec.
import { createHash } from "node:crypto";
import { RunProofError } from "../lib/errors.ts";
import type { Clone } from "./clone.ts";
import { entriesOf } from "./git.ts";
import { bytesOf, textOf } from "./process.ts";

const PUBLISHED = "refs/runproof";
const FETCHED = "refs/runproof-remotes";
const TRIES = 4;

/** A file of a ref. Its name is the hash of its content, so that sets merge by union. */
export type RefFile = { ref: string; name: string; blob: string; size: number };

/** A remote may be given by its address, which no ref's name could hold. */
const namespaceOf = (remote: string): string =>
  `${FETCHED}/${/^\w[\w-]*$/.test(remote) ? remote : `url.${createHash("sha256").update(remote).digest("hex").slice(0, 16)}`}`;

/** Where `fetchStatements` leaves the tip of the remote's default branch. */
export const fetchedHeadOf = (remote: string): string => `${namespaceOf(remote)}/HEAD`;

const QUIETLY = ["--quiet", "--no-recurse-submodules"];

/**
 * With `withHead`, also the default branch. Patterns, unlike names, may match nothing, as on an empty remote.
 * With `limitMs`, it is unattended.
 */
export async function fetchStatements(
  clone: Clone,
  remote: string,
  { withHead = false, limitMs }: { withHead?: boolean; limitMs?: number } = {},
): Promise<void> {
  const refspecs = [`+${PUBLISHED}/*:${namespaceOf(remote)}/keys/*`];
  if (withHead) refspecs.push(`+HEAD*:${fetchedHeadOf(remote)}*`);
  const options = ["--prune", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--refmap="];
  const args = ["fetch", ...QUIETLY, ...options, "--end-of-options", remote, ...refspecs];
  await (limitMs === undefined ? clone.git(args) : clone.gitUnattended(args, limitMs));
}

/** Each ref of statements with its commit: those fetched from these remotes, and any that were pushed to this repository. */
export async function statementRefs(clone: Clone, remotes: string[]): Promise<Map<string, string>> {
  const places = [`${PUBLISHED}/`, ...remotes.map((remote) => `${namespaceOf(remote)}/keys/`)];
  const listed = await clone.git(["for-each-ref", "--format=%(refname) %(objectname)", ...places]);
  return new Map(
    textOf(listed)
      .split("\n")
      .slice(0, -1)
      .map((line) => line.split(" ") as [string, string]),
  );
}

export async function filesIn(clone: Clone, ref: string, commit: string): Promise<RefFile[]> {
  const listed = await clone.git(["ls-tree", "-rzl", "--full-tree", commit]).catch(() => "");
  return entriesOf(listed).flatMap((entry) => {
    const [, blob, size, name] = /^\d+ blob (\w+) +(\d+)\t(.*)/s.exec(entry) ?? [];
    return blob ? { ref, name: textOf(name!), blob, size: Number(size) } : [];
  });
}

export const nameOfStatement = (bytes: Uint8Array): string =>
  `${createHash("sha256").update(bytes).digest("hex").slice(0, 32)}.sigstore.json`;

export interface SetChange {
  add?: Uint8Array[];
  /** The names of files to withdraw. */
  remove?: string[];
}

/** Changes one key's set on a remote. Another clone with that key may get there first, so it is merged and sent again. */
export async function publishStatements(
  clone: Clone,
  remote: string,
  fingerprint: string,
  change: SetChange,
): Promise<void> {
  const [theirs, ours] = [`${PUBLISHED}/${fingerprint}`, `${namespaceOf(remote)}/keys/${fingerprint}`];
  for (let tries = 1; ; tries++) {
    const known = await clone.find(ours);
    const kept = (known ? await filesIn(clone, ours, known) : []).filter(({ name }) => !change.remove?.includes(name));
    const commit = await commitOf(clone, kept, change.add ?? []);
    const lease = `--force-with-lease=${theirs}:${known ?? ""}`;
    const options = [...QUIETLY, "--no-verify", "--no-follow-tags", "--no-signed", lease];
    try {
      await clone.git(["push", ...options, "--end-of-options", remote, `${commit}:${theirs}`]);
      await clone.git(["update-ref", ours, commit]);
      return;
    } catch (error) {
      const isRace =
        error instanceof RunProofError && /stale info|cannot lock ref|failed to update ref/.test(error.message);
      if (!isRace || tries === TRIES) throw error;
      await fetchStatements(clone, remote);
    }
  }
}

/** Writes the objects, and moves no ref. */
async function commitOf(clone: Clone, kept: RefFile[], added: Uint8Array[]): Promise<string> {
  const data = (bytes: string): string => `data ${bytes.length}\n${bytes}`;
  const script = [
    `commit ${FETCHED}/draft\nmark :1`,
    `committer RunProof <> ${Math.floor(Date.now() / 1000)} +0000`,
    data("RunProof statements\n"),
    ...kept.map(({ blob, name }) => `M 100644 ${blob} ${bytesOf(JSON.stringify(name))}`),
    ...added.map(
      (bytes) => `M 100644 inline ${nameOfStatement(bytes)}\n${data(Buffer.from(bytes).toString("latin1"))}`,
    ),
    `\nget-mark :1\nreset ${FETCHED}/draft\n`,
  ];
  return (
    await clone.git(["fast-import", "--quiet"], script.join("\n").replace("statements\n\n", "statements\n"))
  ).trim();
}
