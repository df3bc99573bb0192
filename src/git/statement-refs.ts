// Where statements live in git. On a remote, `refs/runproof/<key's fingerprint>` is one commit, with no parent, whose
// files are that key's statements. A clone fetches them into a namespace for each remote, with no lasting refspec.
import { createHash } from "node:crypto";
import { rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { reasonOf } from "../lib/errors.ts";
import { temporaryBeside } from "../lib/files/write.ts";
import { type Clone, NoAnswerError } from "./clone.ts";
import { entriesOf } from "./git.ts";
import { bytesOf, textOf } from "./process.ts";

const PUBLISHED = "refs/runproof";
const FETCHED = "refs/runproof-remotes";
const TRIES = 8;

/** A file of a ref. Its name is the hash of its content, so that sets merge by union. */
export type RefFile = { ref: string; name: string; blob: string; size: number };

/** A remote may be given by its address, which no ref's name could hold. */
const namespaceOf = (remote: string): string =>
  `${FETCHED}/${/^\w[\w-]*$/.test(remote) ? remote : `url.${createHash("sha256").update(remote).digest("hex").slice(0, 16)}`}`;

/** Where `fetchStatements` leaves the tip of the remote's default branch. */
export const fetchedHeadOf = (remote: string): string => `${namespaceOf(remote)}/HEAD`;

/** The fingerprint that ends a ref's name. */
export const keyOfRef = (ref: string): string => ref.replace(/^refs\/(runproof|[^/]+\/[^/]+\/keys)\//, "");

const QUIETLY = ["--quiet", "--no-recurse-submodules"];

/**
 * Git leaves out only the files that a new commit's parent has, and these commits have none. So each side is told by a
 * passing file what to compare with, or every push and fetch would carry all of a key's statements again.
 */
async function withFile(lines: string[], work: (path: string) => Promise<unknown>): Promise<void> {
  // Not in the clone, whose folders an agent can point anywhere.
  const path = temporaryBeside(join(tmpdir(), "runproof"));
  writeFileSync(path, `${lines.join("\n")}\n`, { flag: "wx", mode: 0o600 });
  await work(path).finally(() => rmSync(path, { force: true }));
}

/**
 * With `withHead`, also the default branch. Patterns, unlike names, may match nothing, as on an empty remote.
 * With `limitMs`, it is unattended.
 */
export async function fetchStatements(
  clone: Clone,
  remote: string,
  { withHead = false, limitMs }: { withHead?: boolean; limitMs?: number } = {},
): Promise<void> {
  const keys = `${namespaceOf(remote)}/keys/`;
  const refspecs = [`+${PUBLISHED}/*:${keys}*`, ...(withHead ? [`+HEAD*:${fetchedHeadOf(remote)}*`] : [])];
  const options = ["--prune", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-filter", "--refmap="];
  const args = ["fetch", ...QUIETLY, ...options, "--end-of-options", remote, ...refspecs];
  const fetch = async (variables = {}): Promise<void> => void (await clone.talk(args, { limitMs, variables }));
  const listed = await clone.git(["for-each-ref", "--format=%(objecttype) %(objectname) %(parent)", keys]);
  const known = listed.match(/(?<=^commit )\w+(?= $)/gm);
  if (!known || clone.isShallow) return fetch();
  // A server compares with the files of all that a shallow client has. These commits have no history to be cut off.
  await withFile(known, (path) => fetch({ GIT_SHALLOW_FILE: path })).catch((error) =>
    /shallow/.test(reasonOf(error)) ? fetch() : Promise.reject(error),
  );
}

/** Deletes the copies of remotes' refs that `fetchStatements` made. */
export async function forgetFetched(clone: Clone): Promise<void> {
  const deletions = await clone.git(["for-each-ref", "--format=delete %(refname)", `${FETCHED}/`]);
  await clone.git(["update-ref", "--stdin"], deletions);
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
  // A ref may name something that has no files. Any other failure must not pass for an empty set.
  const listed = await clone.git(["ls-tree", "-zl", "--full-tree", commit]).catch(async (error) => {
    if (await clone.objects.read(`${commit}^{tree}`)) throw error;
    return "";
  });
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
  const lastSeen = async (): Promise<string | undefined> => (await clone.objects.read(ours))?.id;
  // What the user has set for pushes of code, such as an option that opens a merge request, is not meant for this one.
  const settings = ["push.pushOption=", "advice.graftFileDeprecated=false"];
  if ((await clone.remotes()).includes(remote)) settings.push(`remote.${remote}.mirror=false`);
  for (let tries = 1; ; tries++) {
    const known = await lastSeen();
    const kept = (known ? await filesIn(clone, ours, known) : []).filter(({ name }) => !change.remove?.includes(name));
    const commit = await commitOf(clone, kept, change.add ?? []);
    const lease = `--force-with-lease=${theirs}:${known ?? ""}`;
    const options = [...QUIETLY, "--no-verify", "--no-follow-tags", "--no-signed", lease];
    const args = ["push", ...options, "--end-of-options", remote, `${commit}:${theirs}`];
    const parent = known && (await clone.find(known));
    try {
      // A graft gives the commit a parent here only. The remote gets it as it is.
      const grafts = parent && parent !== commit ? [`${commit} ${parent}`] : [];
      await withFile(grafts, (path) => clone.talk(args, { settings, variables: { GIT_GRAFT_FILE: path } }));
      // The next fetch mends this copy, if another process is moving it now.
      await clone.git(["update-ref", ours, commit]).catch(() => {});
      return;
    } catch (error) {
      if (error instanceof NoAnswerError || tries === TRIES) throw error;
      await fetchStatements(clone, remote).catch(() => {});
      if ((await lastSeen()) === known) throw error;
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
  return (await clone.git(["fast-import", "--quiet"], script.join("\n"))).trim();
}
