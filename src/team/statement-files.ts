// The statements that a clone has fetched, and those that wait on this machine to be sent.
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { sha256 } from "#platform";
import { ifThere } from "../capture/process/processes.ts";
import { STATEMENT_SUFFIX } from "../format/bundle-start.ts";
import { fingerprintOf } from "../format/keys.ts";
import { type Bundle, MAX_STATEMENT_BYTES } from "../format/statement.ts";
import type { Clone } from "../git/clone.ts";
import {
  fetchStatements,
  filesIn,
  keyOfRef,
  nameOfStatement,
  publishStatements,
  type RefFile,
  statementRefs,
} from "../git/statement-refs.ts";
import { RunProofError, reasonOf } from "../lib/errors.ts";
import { writeAtomically } from "../lib/files/write.ts";
import { decode } from "../lib/json/bytes.ts";
import type { StatementFile } from "../review/statements/published.ts";
import { homePaths, makePrivateFolder } from "../store/folders.ts";

/** Of one ref: about 100,000 files. Whoever can push can make a ref, and a few kilobytes of git can spell gigabytes. */
const MAX_TREE_BYTES = 8 * 2 ** 20;
const MAX_REF_BYTES = 512 * 2 ** 20;
const MAX_ALL_BYTES = 4 * MAX_REF_BYTES;
const REFS_AT_ONCE = 16;

const bytesIn = (files: RefFile[]): number =>
  files.reduce((sum, { size }) => sum + (size <= MAX_STATEMENT_BYTES ? size : 0), 0);

async function listed(clone: Clone, remotes: string[]): Promise<RefFile[]> {
  const refs = [...(await statementRefs(clone, remotes))];
  const lists: RefFile[][] = [];
  while (refs.length > 0)
    lists.push(...(await Promise.all(refs.splice(0, REFS_AT_ONCE).map((ref) => withinLimits(clone, ...ref)))));
  if (bytesIn(lists.flat()) <= MAX_ALL_BYTES) return lists.flat();
  throw new RunProofError(
    "the statements hold more than 2 GiB. Delete the refs under refs/runproof/ that are no one's",
  );
}

/** A ref past the limits stands as one file that cannot be read, so that it is not taken for an empty one. */
async function withinLimits(clone: Clone, ref: string, commit: string): Promise<RefFile[]> {
  const tree = await clone.objects.read(`${commit}^{tree}`);
  const files = (tree?.bytes.length ?? 0) <= MAX_TREE_BYTES ? await filesIn(clone, ref, commit) : undefined;
  if (files && bytesIn(files) <= MAX_REF_BYTES) return files;
  return [{ ref, name: `*${STATEMENT_SUFFIX}`, blob: commit, size: Infinity }];
}

const contentOf = async (clone: Clone, { blob, size }: RefFile): Promise<Uint8Array> =>
  (size <= MAX_STATEMENT_BYTES && (await clone.objects.read(blob))?.bytes) || new Uint8Array();

/** Each is named by its key's fingerprint and its file. */
export async function fetchedStatements(clone: Clone, remotes: string[]): Promise<StatementFile[]> {
  const files = new Map((await listed(clone, remotes)).map((file) => [`${keyOfRef(file.ref)} ${file.blob}`, file]));
  return Promise.all(
    [...files.values()].map(async (file) => ({
      name: `${keyOfRef(file.ref)}/${file.name}`,
      bytes: await contentOf(clone, file),
    })),
  );
}

/** A remote's files as last fetched, by the fingerprint in the name of their ref. */
export async function filesByKey(clone: Clone, remote: string): Promise<Map<string, StatementFile[]>> {
  const sets = new Map<string, StatementFile[]>();
  for (const file of await listed(clone, [remote])) {
    const key = keyOfRef(file.ref);
    if (!sets.has(key)) sets.set(key, []);
    sets.get(key)!.push({ name: file.name, bytes: await contentOf(clone, file) });
  }
  return sets;
}

/** Undefined for a file that is no statement. */
const signerOf = ({ bytes }: StatementFile): string | undefined =>
  ifThere(() => fingerprintOf((JSON.parse(decode(bytes)) as Bundle).verificationMaterial.publicKey.hint));

/** How many files were sent, how many still wait, and why. */
export type Sending = { sent: number; waiting: number; fault?: string };

/** What is signed for one remote and has not reached it. */
export class Unsent {
  readonly #clone: Clone;
  readonly #remote: string;
  readonly #folder: string;

  /** It goes by the remote's address, so that it outlasts the clone, and no other remote gets it. */
  static async of(clone: Clone, remote: string): Promise<Unsent> {
    const url = (await clone.setting(`remote.${remote}.url`)) ?? remote;
    const address = url.includes(":") ? url : resolve(clone.top ?? clone.folder, url);
    return new Unsent(clone, remote, join(homePaths().state, "unsent", sha256(address).slice(0, 16)));
  }

  private constructor(clone: Clone, remote: string, folder: string) {
    this.#clone = clone;
    this.#remote = remote;
    this.#folder = folder;
  }

  /** Another process may be sending them meanwhile. */
  files(): StatementFile[] {
    const names = (ifThere(() => readdirSync(this.#folder)) ?? []).filter((name) => name.endsWith(".sigstore.json"));
    return names.flatMap((name) => ifThere(() => ({ name, bytes: readFileSync(join(this.#folder, name)) })) ?? []);
  }

  async add(bytes: Uint8Array): Promise<StatementFile> {
    const name = nameOfStatement(bytes);
    await writeAtomically(join(makePrivateFolder(this.#folder), name), bytes);
    return { name, bytes };
  }

  drop(name: string): void {
    rmSync(join(this.#folder, name), { force: true });
  }

  /** Keeps all that the remote has, to be sent to it again. Resolves to how many files that is. */
  async copyPublished(): Promise<number> {
    await fetchStatements(this.#clone, this.#remote);
    const files = (await fetchedStatements(this.#clone, [this.#remote])).filter(signerOf);
    for (const { bytes } of files) await this.add(bytes);
    return files.length;
  }

  /** Each goes to the ref of the key that signed it, which may have been replaced since. */
  async send(): Promise<Sending> {
    const files = this.files();
    const sending: Sending = { sent: 0, waiting: files.length };
    for (const key of new Set(files.map(signerOf))) {
      const own = files.filter((file) => signerOf(file) === key);
      try {
        if (key === undefined) throw new Error(`${join(this.#folder, own[0]!.name)} is damaged; delete it`);
        await publishStatements(this.#clone, this.#remote, key, { add: own.map(({ bytes }) => bytes) });
        for (const { name } of own) this.drop(name);
        sending.sent += own.length;
        sending.waiting -= own.length;
      } catch (error) {
        sending.fault = reasonOf(error);
      }
    }
    return sending;
  }
}
